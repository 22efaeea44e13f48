"""Fields by which a request names models and datasets, or brings one."""

from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path
from typing import Any

from rest_framework import serializers

from webapp.accounts.models import TeamOwned
from webapp.api import Form
from webapp.datasets.models import Dataset
from webapp.datasets.services import require_ready
from webapp.registry import services
from webapp.tus.fields import UploadField
from webapp.tus.models import Upload
from webapp.tus.services import lent
from webapp.uploads import path_of

MOST_NAMED = 50


class ModelField(serializers.CharField):
    """A model's id, version number or checksum, or `default`."""

    def run_validation(self, data: Any = serializers.empty) -> Any:
        reference = super().run_validation(data)
        return reference and services.find(self.context["request"].user.team, reference)


class OwnedField(serializers.UUIDField):
    """The id of something that the team owns, or that is shared with it."""

    def __init__(self, model: type[TeamOwned], **kwargs: Any) -> None:
        super().__init__(**kwargs)
        self.model = model

    def to_internal_value(self, data: Any) -> Any:
        visible = self.model.objects.usable(self.context["request"].user)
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

    def __init__(self, child: serializers.Field, most: int = MOST_NAMED, **kwargs: Any) -> None:
        super().__init__(child=child, max_length=most, **kwargs)
        self.most = most

    def to_internal_value(self, data: Any) -> list[Any]:
        given = [value for value in (data if isinstance(data, list) else [data]) if value != ""]
        if len(given) > self.most:
            self.fail("max_length", max_length=self.most)
        return list(dict.fromkeys(super().to_internal_value(given)))


class ZipForm(Form):
    """Gives its file as `zip`, for `taking`."""

    file_field: str

    upload = UploadField(required=False, help_text="A finished upload, in place of a file in the form.")

    def validate(self, attrs: dict[str, Any]) -> dict[str, Any]:
        given = super().validate(attrs)
        files = [given.pop(name) for name in (self.file_field, "upload") if name in given]
        if len(files) != 1:
            raise serializers.ValidationError({self.file_field: ["Send a file here, or an upload's id as `upload`."]})
        return given | {"zip": files[0]}


@contextmanager
def taking(file: Any) -> Iterator[tuple[Path, str]]:
    """Yields its path and the user's name for it. An upload is used up, unless the block fails."""
    if isinstance(file, Upload):
        with lent(file) as path:
            yield path, file.name
        file.delete()
    else:
        yield path_of(file), file.name
