"""Reads the headers of the protocol."""

import base64
import re

from rest_framework import serializers
from rest_framework.exceptions import ParseError
from rest_framework.request import Request

MOST_METADATA = 4096  # characters
PAIR = re.compile(r"([!-~]+)(?: ([A-Za-z0-9+/=]*))?")


class _About(serializers.Serializer):
    filename = serializers.CharField(source="name", max_length=255, default="upload")
    sha256 = serializers.RegexField(r"\A[0-9a-fA-F]{64}\Z", default="")
    fingerprint = serializers.CharField(max_length=255, default="")

    def validate_sha256(self, digits: str) -> str:
        return digits.lower()


def number(request: Request, name: str) -> int:
    if not re.fullmatch(r"[0-9]{1,30}", text := request.headers.get(name, "")):
        raise ParseError(f"The header {name} must give a number of bytes.")
    return int(text)


def metadata(request: Request) -> dict[str, str]:
    """The fields of an upload that Upload-Metadata gives. Other keys are the client's own, and may hold any bytes."""
    header = request.headers.get("Upload-Metadata", "")
    if len(header) > MOST_METADATA:
        raise ParseError(f"Upload-Metadata may have at most {MOST_METADATA} characters.")
    pairs = [PAIR.fullmatch(pair.strip(" ")) for pair in header.split(",")] if header else []
    encoded = {pair[1]: pair[2] for pair in pairs if pair}
    if len(encoded) < len(pairs):
        raise ParseError("Upload-Metadata must be pairs of a key, a space and Base64, with commas and no key twice.")
    try:
        values = {key: base64.b64decode(value, validate=True) for key, value in encoded.items() if value}
        about = _About(data={key: values[key].decode() for key in _About().fields if key in values})
    except ValueError:
        raise ParseError("Upload-Metadata has a value that is not Base64, or a name that is not UTF-8.") from None
    about.is_valid(raise_exception=True)
    return {**about.validated_data, "metadata": header}
