"""Fields by which a request names its team's models and datasets."""

from typing import Any

from rest_framework import serializers

from webapp.accounts.models import TeamOwned
from webapp.datasets.models import Dataset
from webapp.datasets.services import require_ready
from webapp.registry import services

MOST_NAMED = 50


class ModelField(serializers.CharField):
    """A model's id, version number or checksum, or `default`."""

    def run_validation(self, data: Any = serializers.empty) -> Any:
        reference = super().run_validation(data)
        return reference and services.find(self.context["request"].user.team, reference)


class OwnedField(serializers.UUIDField):
    """The id of something that the team owns."""

    def __init__(self, model: type[TeamOwned], **kwargs: Any) -> None:
        super().__init__(**kwargs)
        self.model = model

    def to_internal_value(self, data: Any) -> Any:
        visible = self.model.objects.restrict(self.context["request"].user)
        if not (found := visible.filter(pk=super().to_internal_value(data)).first()):
            raise serializers.ValidationError(f"The team has no {self.model._meta.verbose_name} {data}.")
        return found


class DatasetField(OwnedField):
    def __init__(self, **kwargs: Any) -> None:
        super().__init__(Dataset, **kwargs)

    def to_internal_value(self, data: Any) -> Any:
        require_ready(dataset := super().to_internal_value(data))
        return dataset


class Several(serializers.ListField):
    """A list without repeats, for which a lone value will do."""

    def __init__(self, child: serializers.Field, **kwargs: Any) -> None:
        super().__init__(child=child, **kwargs)

    def to_internal_value(self, data: Any) -> list[Any]:
        given = [value for value in (data if isinstance(data, list) else [data]) if value != ""]
        if len(given) > MOST_NAMED:
            self.fail("max_length", max_length=MOST_NAMED)
        return list(dict.fromkeys(super().to_internal_value(given)))
