"""The tus endpoints, with the creation, expiration and termination extensions: https://tus.io/protocols."""

import base64
import re
from io import BytesIO
from typing import Any

import django_filters as filters
from django.db.models import QuerySet
from django.http import Http404, HttpRequest
from django.http.response import HttpResponseBase
from django.template.defaultfilters import filesizeformat
from django.utils.http import http_date
from drf_spectacular.types import OpenApiTypes
from drf_spectacular.utils import OpenApiParameter, extend_schema
from rest_framework import mixins, serializers
from rest_framework.exceptions import APIException, ParseError, UnsupportedMediaType
from rest_framework.request import Request
from rest_framework.response import Response

from ml.video.limits import MAX_BYTES
from webapp.core import auditing
from webapp.core.api import TeamViewSet
from webapp.core.errors import TooLarge
from webapp.tus import disk_space, services
from webapp.tus.models import Upload, get_user_uploads

VERSION = "1.0.0"
CONTENT_TYPE = "application/offset+octet-stream"
TOTAL_LENGTH = "Trocar-Total-Length"
MAX_METADATA_LENGTH = 4096
METADATA_PAIR = re.compile(r"([!-~]+)(?: ([A-Za-z0-9+/=]*))?")


class UnsupportedVersion(APIException):
    status_code = 412
    default_detail = f"The server supports version {VERSION} of tus."


class UploadSerializer(serializers.ModelSerializer):
    url = serializers.HyperlinkedIdentityField("api:upload-detail")
    expires_at = serializers.DateTimeField()

    class Meta:
        model = Upload
        fields = ["id", "url", "name", "size", "offset", "sha256", "fingerprint", "created_at", "expires_at"]


class UploadFilter(filters.FilterSet):
    sha256 = filters.CharFilter(lookup_expr="iexact")
    fingerprint = filters.CharFilter()


def _header(name: str, kind: type, description: str, required: bool = True, **options: Any) -> OpenApiParameter:
    return OpenApiParameter(name, kind, OpenApiParameter.HEADER, required, description, **options)


VERSION_HEADER = _header("Tus-Resumable", str, "The protocol's version.", required=False, enum=[VERSION])


class UploadViewSet(mixins.DestroyModelMixin, TeamViewSet):
    """Your own uploads, finished or not, until they are used or expire. HEAD and OPTIONS answer as tus 1.0 says."""

    queryset = Upload.objects.none()
    serializer_class = UploadSerializer
    filterset_class = UploadFilter
    upload: Upload | None = None  # the upload that the response headers describe

    @extend_schema(
        request=None,
        parameters=[
            VERSION_HEADER,
            _header("Upload-Length", int, "The file's size."),
            _header(TOTAL_LENGTH, int, "The size of all parts of the case, to check disk space.", required=False),
            _header("Upload-Metadata", str, "`filename`, `sha256` and `fingerprint`, in Base64.", required=False),
        ],
    )
    def create(self, request: Request) -> Response:
        """Start an upload, if the disk has space for it. Then send the file to the URL in `Location`."""
        if (size := _parse_byte_count(request, "Upload-Length")) > MAX_BYTES:
            raise TooLarge(f"A file may be at most {filesizeformat(MAX_BYTES)}.")
        total = _parse_byte_count(request, TOTAL_LENGTH) if TOTAL_LENGTH in request.headers else 0
        self.upload = services.start_upload(self.user, size, total, **_parse_metadata(request))
        response = self.respond(self.upload, 201)
        response["Location"] = request.build_absolute_uri(f"{self.upload.pk}/")
        return response

    @extend_schema(
        request={CONTENT_TYPE: OpenApiTypes.BINARY},
        parameters=[VERSION_HEADER, _header("Upload-Offset", int, "How many bytes the server has.")],
        responses={204: None},
    )
    def partial_update(self, request: Request, pk: str) -> Response:
        """Append bytes to an upload. All bytes that arrive are kept, even if the connection is lost."""
        upload = self.get_object()
        auditing.skip(request)
        if request.content_type.partition(";")[0].strip().lower() != CONTENT_TYPE:
            raise UnsupportedMediaType(request.content_type, f"Send the bytes as {CONTENT_TYPE}.")
        offset = _parse_byte_count(request, "Upload-Offset")
        if offset == upload.offset and offset + int(request.META.get("CONTENT_LENGTH") or 0) > upload.size:
            raise TooLarge("These bytes go past the end of the upload.")
        disk_space.require_remaining(upload)
        services.append(upload, offset, request.stream or BytesIO())
        return Response(status=204)

    def options(self, request: HttpRequest, *args: Any, **kwargs: Any) -> Response:
        capabilities = {"Tus-Extension": "creation,expiration,termination", "Tus-Max-Size": str(MAX_BYTES)}
        return Response(status=204, headers=capabilities)

    def get_queryset(self) -> QuerySet:
        return super().get_queryset() if getattr(self, "swagger_fake_view", False) else get_user_uploads(self.user)

    def get_object(self) -> Upload:
        """Return the upload. If its file is lost, delete the upload and raise Http404."""
        upload = super().get_object()
        if upload.is_lost:
            upload.delete()
            raise Http404
        self.upload = upload
        return upload

    def dispatch(self, request: HttpRequest, *args: Any, **kwargs: Any) -> HttpResponseBase:
        if request.method == "POST":  # for a client that cannot send PATCH or DELETE
            request.method = request.headers.get("X-HTTP-Method-Override", "POST").upper()
        return super().dispatch(request, *args, **kwargs)

    def initial(self, request: Request, *args: Any, **kwargs: Any) -> None:
        super().initial(request, *args, **kwargs)
        if request.method != "OPTIONS" and request.headers.get("Tus-Resumable", VERSION) != VERSION:
            raise UnsupportedVersion

    def finalize_response(self, request: Request, response: Response, *args: Any, **kwargs: Any) -> Response:
        self.headers |= {"Tus-Resumable": VERSION, "Tus-Version": VERSION}
        if (upload := self.upload) and upload.pk:
            self.headers["Upload-Expires"] = http_date(upload.expires_at.timestamp())
            if response.status_code < 400:
                self.headers |= {"Upload-Offset": str(upload.offset), "Upload-Length": str(upload.size)}
            if upload.metadata and request.method == "HEAD":
                self.headers["Upload-Metadata"] = upload.metadata
        return super().finalize_response(request, response, *args, **kwargs)


class _MetadataSerializer(serializers.Serializer):
    filename = serializers.CharField(source="name", max_length=255, default="upload")
    sha256 = serializers.RegexField(r"\A[0-9a-fA-F]{64}\Z", default="")
    fingerprint = serializers.CharField(max_length=255, default="")

    def validate_sha256(self, digits: str) -> str:
        return digits.lower()


def _parse_byte_count(request: Request, name: str) -> int:
    if not re.fullmatch(r"[0-9]{1,30}", text := request.headers.get(name, "")):
        raise ParseError(f"The header {name} must give a number of bytes.")
    return int(text)


def _parse_metadata(request: Request) -> dict[str, str]:
    """Return the upload's fields from Upload-Metadata. Unknown keys belong to the client, and may hold any bytes."""
    header = request.headers.get("Upload-Metadata", "")
    if len(header) > MAX_METADATA_LENGTH:
        raise ParseError(f"Upload-Metadata may have at most {MAX_METADATA_LENGTH} characters.")
    pairs = [METADATA_PAIR.fullmatch(pair.strip(" ")) for pair in header.split(",")] if header else []
    encoded = {pair[1]: pair[2] for pair in pairs if pair}
    if len(encoded) < len(pairs):
        raise ParseError("Upload-Metadata must be pairs of a key, a space and Base64, with commas and no key twice.")
    try:
        values = {key: base64.b64decode(value, validate=True) for key, value in encoded.items() if value}
        serializer = _MetadataSerializer(
            data={key: values[key].decode() for key in _MetadataSerializer().fields if key in values}
        )
    except ValueError:
        raise ParseError("Upload-Metadata has a value that is not Base64, or a name that is not UTF-8.") from None
    serializer.is_valid(raise_exception=True)
    return {**serializer.validated_data, "metadata": header}
