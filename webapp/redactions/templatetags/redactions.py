from typing import Any

from django.template import Library, RequestContext

from webapp.redactions.services import is_unchecked, unfinished_job

register = Library()


@register.inclusion_tag("redactions/notes.html", takes_context=True)
def redaction_notes(context: RequestContext) -> dict[str, Any]:
    """Render the notices that a case's images are being redrawn, or that its text was never checked."""
    shown = context["shown"]
    return {
        "case": context["case"],
        "user": context["user"],
        "is_withheld": shown.pictures_withheld,
        "job": unfinished_job(shown) if shown.pictures_withheld else None,
        "is_unchecked": any(not job.pictures_withheld and is_unchecked(job) for job, _ in context["analyses"]),
    }
