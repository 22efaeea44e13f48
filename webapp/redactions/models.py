from collections.abc import Iterable

from django.db import models

from ml.analysis.report.types import Redaction, Report
from ml.redaction.edits import apply_edits


class EditQuerySet(models.QuerySet["Edit"]):
    def manual(self) -> tuple[Redaction, ...]:
        """Return the redactions that users added."""
        return tuple(edit.redaction for edit in self.filter(kind="manual"))

    def restored(self) -> tuple[Redaction, ...]:
        """Return the automatic redactions that users removed."""
        return tuple(edit.redaction for edit in self.exclude(kind="manual"))

    def apply_to(self, found: Iterable[Redaction]) -> list[Redaction]:
        """Return the redactions that an analysis found, plus the manual ones and minus the restored ones."""
        return apply_edits(found, self.manual(), self.restored())

    def redactions_of(self, report: Report) -> list[Redaction] | None:
        """Return the report's redactions with these edits applied, or None if its text was never checked."""
        return None if report.redactions is None else self.apply_to(report.redactions)


class Edit(models.Model):
    """A manual redaction, or an automatic one that a user restored. It applies to every analysis of the case."""

    case = models.ForeignKey("cases.Case", models.CASCADE, related_name="redaction_edits")
    kind = models.CharField(max_length=16)
    start_s = models.FloatField()
    end_s = models.FloatField()
    box = models.JSONField(null=True)

    objects = EditQuerySet.as_manager()

    class Meta:
        ordering = ["pk"]

    @property
    def redaction(self) -> Redaction:
        """This row as the `Redaction` that the analysis code uses."""
        return Redaction.model_validate(self, from_attributes=True)
