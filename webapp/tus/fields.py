from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path
from typing import Any

from rest_framework import serializers

from webapp.core.api import InputSerializer
from webapp.core.parsers import get_temporary_path
from webapp.tus.models import Upload, get_user_uploads
from webapp.tus.services import link_file


class UploadField(serializers.UUIDField):
    """The id of one of the user's own finished uploads."""

    def to_internal_value(self, data: Any) -> Any:
        uploads = get_user_uploads(self.context["request"].user)
        upload: Upload | None = uploads.filter(pk=super().to_internal_value(data)).first()
        if not upload or upload.is_lost:
            raise serializers.ValidationError(f"You have no upload {data}. It may have expired, or been used.")
        if not upload.is_complete:
            raise serializers.ValidationError(f"{upload.name}: only {upload.offset} of {upload.size} bytes arrived.")
        return upload


class ZipInputSerializer(InputSerializer):
    """A request body with a zip file, sent either in the form or as a finished upload."""

    file_field: str

    upload = UploadField(required=False, help_text="A finished upload, in place of a file in the form.")

    def validate(self, attrs: dict[str, Any]) -> dict[str, Any]:
        data = super().validate(attrs)
        files = [data.pop(name) for name in (self.file_field, "upload") if name in data]
        if len(files) != 1:
            raise serializers.ValidationError({self.file_field: ["Send a file here, or an upload's id as `upload`."]})
        return data | {"zip": files[0]}  # for `consume_file`


@contextmanager
def consume_file(file: Any) -> Iterator[tuple[Path, str]]:
    """Yield the path and original name of a form file or an Upload. An Upload is deleted if the block succeeds."""
    if isinstance(file, Upload):
        with link_file(file) as path:
            yield path, file.name
        file.delete()
    else:
        yield get_temporary_path(file), file.name
