"""The filters and tags of every template. A figure that was not measured is a dash, never 0."""

from datetime import datetime

from django.template import Library, RequestContext
from django.urls import reverse
from django.utils.dateformat import format as format_date
from django.utils.html import format_html

register = Library()
MISSING = "–"


@register.filter
def clock(seconds: float | None) -> str:
    if seconds is None:
        return MISSING
    minutes, second = divmod(int(seconds), 60)
    hour, minute = divmod(minutes, 60)
    return f"{hour}:{minute:02}:{second:02}" if hour else f"{minute}:{second:02}"


@register.filter
def percent(share: float | None) -> str:
    return MISSING if share is None else f"{share * 100:.1f}\N{NO-BREAK SPACE}%"


@register.filter
def when(moment: datetime | None) -> str:
    """The browser rewrites it in its own time zone."""
    if moment is None:
        return MISSING
    return format_html('<time datetime="{}">{}</time>', moment.isoformat(), format_date(moment, "j M Y, H:i e"))


@register.simple_tag
def icon(name: str) -> str:
    """One of parts/icons.html."""
    return format_html('<svg class="icon" aria-hidden="true"><use href="#icon-{}"/></svg>', name)


@register.simple_tag(takes_context=True)
def nav_link(context: RequestContext, page: str, label: str, symbol: str, *also_under: str) -> str:
    """A link that is marked on its own page, on those below it, and on those below `also_under`."""
    href, path = reverse(page), context.request.path
    current = path.startswith(also_under) or (path == href if href == "/" else path.startswith(href))
    return format_html('<a href="{}"{}>{}{}</a>', href, " aria-current=true" if current else "", icon(symbol), label)
