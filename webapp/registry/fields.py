"""Fields by which a request names models and datasets."""

from typing import Any

from rest_framework import serializers

from webapp.core.fields import OwnedField
from webapp.datasets.models import Dataset
from webapp.datasets.services import require_ready
from webapp.registry import services


class ModelField(serializers.CharField):
    """A model's id, version number or checksum, or `default`."""

    def run_validation(self, data: Any = serializers.empty) -> Any:
        reference = super().run_validation(data)
        return reference and services.find(self.context["request"].user.team, reference)


class DatasetField(OwnedField):
    def __init__(self, **kwargs: Any) -> None:
        super().__init__(Dataset, **kwargs)

    def to_internal_value(self, data: Any) -> Any:
        require_ready(dataset := super().to_internal_value(data))
        return dataset
