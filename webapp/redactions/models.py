from collections.abc import Iterable
from typing import Self

from django.db import models

from ml.analysis.report.types import Redaction, Report
from ml.redaction.edits import apply_edits


class EditQuerySet(models.QuerySet["Edit"]):
    def manual(self) -> tuple[Redaction, ...]:
        return tuple(edit.redaction for edit in self.filter(kind="manual"))

    def restored(self) -> tuple[Redaction, ...]:
        return tuple(edit.redaction for edit in self.exclude(kind="manual"))

    def apply_to(self, found: Iterable[Redaction]) -> list[Redaction]:
        """Returns all that must be hidden, given what an analysis found."""
        return apply_edits(found, self.manual(), self.restored())

    def redactions_of(self, report: Report) -> list[Redaction] | None:
        """Returns all that must be hidden now, or None if the analysis did not check for text."""
        return None if report.redactions is None else self.apply_to(report.redactions)


class Edit(models.Model):
    """A manual redaction or, with any other kind, an automatic one that a user restored.

    It belongs to the case, so it holds for every analysis, also later ones.
    """

    case = models.ForeignKey("cases.Case", models.CASCADE, related_name="redaction_edits")
    kind = models.CharField(max_length=16)
    start_s = models.FloatField()
    end_s = models.FloatField()
    box = models.JSONField(null=True)

    objects = EditQuerySet.as_manager()

    class Meta:
        ordering = ["pk"]

    @classmethod
    def of(cls, case: models.Model, redaction: Redaction) -> Self:
        return cls(case=case, **redaction.model_dump())

    @property
    def redaction(self) -> Redaction:
        return Redaction.model_validate(
            {"kind": self.kind, "start_s": self.start_s, "end_s": self.end_s, "box": self.box}
        )
