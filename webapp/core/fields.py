"""Serializer fields that several apps use."""

from typing import Any

from rest_framework import serializers

MAX_ITEMS = 50


class OwnedField(serializers.UUIDField):
    """The id of something that the team owns, or that is shared with it."""

    def __init__(self, model: Any, **kwargs: Any) -> None:
        super().__init__(**kwargs)
        self.model = model

    def to_internal_value(self, data: Any) -> Any:
        visible = self.model.objects.usable(self.context["request"].user)
        if not (row := visible.filter(pk=super().to_internal_value(data)).first()):
            raise serializers.ValidationError(f"The team has no {self.model._meta.verbose_name} {data}.")
        return row


class Several(serializers.ListField):
    """A list field that drops duplicates, and also accepts a single value."""

    max_length: int

    def __init__(self, child: serializers.Field, most: int = MAX_ITEMS, **kwargs: Any) -> None:
        super().__init__(child=child, max_length=most, **kwargs)

    def to_internal_value(self, data: Any) -> list[Any]:
        values = [value for value in (data if isinstance(data, list) else [data]) if value != ""]
        if len(values) > self.max_length:
            self.fail("max_length", max_length=self.max_length)
        return list(dict.fromkeys(super().to_internal_value(values)))
