"""How the pages write figures. A figure that was not measured is a dash, never 0."""

from django.template import Library

from ml.analysis.report.types import Gap, Span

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
def length_s(span: Span | Gap) -> float:
    return span.end_s - span.start_s


@register.filter
def share_of(seconds: float, duration_s: float) -> str:
    """A length on a timeline, as SVG takes it."""
    return f"{seconds / (duration_s or 1):.3%}"
