from typing import Any

from rest_framework import serializers

from webapp.tus.models import Upload, uploads_of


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
