from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path
from typing import Any

from rest_framework import serializers

from webapp.core.api import Form
from webapp.core.parsers import path_of
from webapp.tus.models import Upload, uploads_of
from webapp.tus.services import lent


class UploadField(serializers.UUIDField):
    """The id of a finished upload of one's own."""

    def to_internal_value(self, data: Any) -> Any:
        uploads = uploads_of(self.context["request"].user)
        upload: Upload | None = uploads.filter(pk=super().to_internal_value(data)).first()
        if not upload or upload.is_lost:
            raise serializers.ValidationError(f"You have no upload {data}. It may have expired, or been used.")
        if not upload.is_whole:
            raise serializers.ValidationError(f"{upload.name}: only {upload.offset} of {upload.size} bytes have come.")
        return upload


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
