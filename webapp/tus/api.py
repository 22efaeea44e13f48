"""The protocol's core, with its creation, expiration and termination extensions: https://tus.io/protocols."""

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
from rest_framework.exceptions import APIException, UnsupportedMediaType
from rest_framework.request import Request
from rest_framework.response import Response

from ml.video.limits import MAX_BYTES
from webapp.core import trail
from webapp.core.api import TeamViewSet
from webapp.core.errors import TooLarge
from webapp.tus import headers, room, services
from webapp.tus.models import Upload, uploads_of

VERSION = "1.0.0"
BYTES = "application/offset+octet-stream"
TOTAL_LENGTH = "Trocar-Total-Length"


class OtherVersion(APIException):
    status_code = 412
    default_detail = f"The server speaks version {VERSION} of tus."


class UploadSerializer(serializers.ModelSerializer):
    url = serializers.HyperlinkedIdentityField("api:upload-detail")
    expires_at = serializers.DateTimeField()

    class Meta:
        model = Upload
        fields = ["id", "url", "name", "size", "offset", "sha256", "fingerprint", "created_at", "expires_at"]


class UploadFilter(filters.FilterSet):
    sha256 = filters.CharFilter(lookup_expr="iexact")
    fingerprint = filters.CharFilter()


def _header(name: str, kind: type, about: str, required: bool = True, **more: Any) -> OpenApiParameter:
    return OpenApiParameter(name, kind, OpenApiParameter.HEADER, required, about, **more)


SPEAKS = _header("Tus-Resumable", str, "The protocol's version.", required=False, enum=[VERSION])


class UploadViewSet(mixins.DestroyModelMixin, TeamViewSet):
    """Your own uploads, finished or not, until they are used or expire. HEAD and OPTIONS answer as tus 1.0 says."""

    queryset = Upload.objects.none()
    serializer_class = UploadSerializer
    filterset_class = UploadFilter
    upload: Upload | None = None  # whose state the answer's headers give

    @extend_schema(
        request=None,
        parameters=[
            SPEAKS,
            _header("Upload-Length", int, "The file's size."),
            _header(
                TOTAL_LENGTH, int, "The bytes to be sent for all parts of the case, to check room.", required=False
            ),
            _header("Upload-Metadata", str, "`filename`, `sha256` and `fingerprint`, in Base64.", required=False),
        ],
    )
    def create(self, request: Request) -> Response:
        """Starts an upload, if the disk has room for it. Send its bytes to the `Location`."""
        if (size := headers.number(request, "Upload-Length")) > MAX_BYTES:
            raise TooLarge(f"A file may be at most {filesizeformat(MAX_BYTES)}.")
        total = headers.number(request, TOTAL_LENGTH) if TOTAL_LENGTH in request.headers else 0
        self.upload = services.start(self.user, size, total, **headers.metadata(request))
        response = self.answer(self.upload, 201)
        response["Location"] = request.build_absolute_uri(f"{self.upload.pk}/")
        return response

    @extend_schema(
        request={BYTES: OpenApiTypes.BINARY},
        parameters=[SPEAKS, _header("Upload-Offset", int, "How many bytes the server has.")],
        responses={204: None},
    )
    def partial_update(self, request: Request, pk: str) -> Response:
        """Adds bytes. All that arrive are kept, also if the connection is lost."""
        upload = self.get_object()
        trail.skip(request)
        if request.content_type.partition(";")[0].strip().lower() != BYTES:
            raise UnsupportedMediaType(request.content_type, f"Send the bytes as {BYTES}.")
        offset = headers.number(request, "Upload-Offset")
        if offset == upload.offset and offset + int(request.META.get("CONTENT_LENGTH") or 0) > upload.size:
            raise TooLarge("These bytes go past the end of the upload.")
        room.require_rest(upload)
        services.append(upload, offset, request.stream or BytesIO())
        return Response(status=204)

    def options(self, request: HttpRequest, *args: Any, **kwargs: Any) -> Response:
        abilities = {"Tus-Extension": "creation,expiration,termination", "Tus-Max-Size": str(MAX_BYTES)}
        return Response(status=204, headers=abilities)

    def get_queryset(self) -> QuerySet:
        return super().get_queryset() if getattr(self, "swagger_fake_view", False) else uploads_of(self.user)

    def get_object(self) -> Upload:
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
            raise OtherVersion

    def finalize_response(self, request: Request, response: Response, *args: Any, **kwargs: Any) -> Response:
        self.headers |= {"Tus-Resumable": VERSION, "Tus-Version": VERSION}
        if (upload := self.upload) and upload.pk:
            self.headers["Upload-Expires"] = http_date(upload.expires_at.timestamp())
            if response.status_code < 400:
                self.headers |= {"Upload-Offset": str(upload.offset), "Upload-Length": str(upload.size)}
            if upload.metadata and request.method == "HEAD":
                self.headers["Upload-Metadata"] = upload.metadata
        return super().finalize_response(request, response, *args, **kwargs)
