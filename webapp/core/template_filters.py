"""Filters and tags for all templates. A value that was not measured is shown as a dash, never as 0."""

from datetime import datetime

from django.template import Library, RequestContext
from django.urls import reverse
from django.utils.dateformat import format as format_date
from django.utils.html import format_html

register = Library()
MISSING = "–"


@register.filter
def clock(seconds: float | None) -> str:
    """Format seconds as M:SS or H:MM:SS."""
    if seconds is None:
        return MISSING
    minutes, second = divmod(int(seconds), 60)
    hour, minute = divmod(minutes, 60)
    return f"{hour}:{minute:02}:{second:02}" if hour else f"{minute}:{second:02}"


@register.filter
def percent(fraction: float | None) -> str:
    return MISSING if fraction is None else f"{fraction * 100:.1f}\N{NO-BREAK SPACE}%"


@register.filter
def when(time: datetime | None) -> str:
    """Render a `<time>` element, which the browser converts to its own time zone."""
    if time is None:
        return MISSING
    return format_html('<time datetime="{}">{}</time>', time.isoformat(), format_date(time, "j M Y, H:i e"))


@register.simple_tag
def icon(name: str) -> str:
    """Render an icon from parts/icons.html."""
    return format_html('<svg class="icon" aria-hidden="true"><use href="#icon-{}"/></svg>', name)


@register.simple_tag(takes_context=True)
def nav_link(context: RequestContext, page: str, label: str, symbol: str, *also_under: str) -> str:
    """Render a navigation link, marked as current on its own page and on pages below it or below `also_under`."""
    href, path = reverse(page), context.request.path
    current = path.startswith(also_under) or (path == href if href == "/" else path.startswith(href))
    return format_html('<a href="{}"{}>{}{}</a>', href, " aria-current=true" if current else "", icon(symbol), label)
