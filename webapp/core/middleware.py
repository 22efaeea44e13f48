"""Middleware for proxy addresses, privacy headers and malformed requests."""

from ipaddress import IPv4Address, IPv6Address, ip_address

from django.conf import settings
from django.core.exceptions import BadRequest
from django.http import HttpRequest, HttpResponse, JsonResponse
from django.utils.deprecation import MiddlewareMixin

from webapp.core.parsers import UNSTORABLE

CONTENT_POLICY = (
    "default-src 'none'; script-src 'self'; style-src 'self'; img-src 'self' data: blob:; media-src 'self'; "
    "font-src 'self'; connect-src 'self'; form-action 'self'; base-uri 'none'; frame-ancestors 'none'"
)
MAX_FORM_BYTES = 2**20


class ProxyMiddleware(MiddlewareMixin):
    """Sets REMOTE_ADDR to the last untrusted address in X-Forwarded-For. Earlier addresses may be forged."""

    def process_request(self, request: HttpRequest) -> None:
        hops = request.headers.get("X-Forwarded-For", "").split(",")
        client = _parse_address(request.META.get("REMOTE_ADDR", ""))
        while client and hops and any(client in network for network in settings.TRUSTED_PROXIES):
            if not (earlier := _parse_address(hops.pop())):
                break
            client = earlier
        request.META["REMOTE_ADDR"] = str(client) if client else None


class PrivacyMiddleware(MiddlewareMixin):
    """Stops pages from loading anything from other sites, and browsers from caching patient data."""

    def process_response(self, request: HttpRequest, response: HttpResponse) -> HttpResponse:
        response["Content-Security-Policy"] = CONTENT_POLICY
        response["Cache-Control"] = "private, no-store"
        return response


class RequestCheckMiddleware(MiddlewareMixin):
    """Refuses NUL characters in URLs, chunked bodies, and uploads to pages, which read a body before any login."""

    def process_request(self, request: HttpRequest) -> HttpResponse | None:
        if any(map(UNSTORABLE.search, [request.path, *(text for _, texts in request.GET.lists() for text in texts)])):
            raise BadRequest("The URL contains a NUL character.")
        length = request.headers.get("Content-Length", "")
        if not length and "Transfer-Encoding" in request.headers:  # Django would treat the body as empty
            return JsonResponse({"detail": "Send the body with a Content-Length, and not in chunks."}, status=411)
        if not request.path.startswith("/api/") and length.isdecimal() and int(length) > MAX_FORM_BYTES:
            return HttpResponse("This page takes no uploads.", status=413, content_type="text/plain")
        return None


def _parse_address(text: str) -> IPv4Address | IPv6Address | None:
    """Parse an IP address, or return None. Accepts a port, as some proxies add, and unwraps IPv4-mapped addresses."""
    text = text.strip()
    if text.startswith("["):
        text = text[1:].partition("]")[0]
    elif text.count(":") == 1:
        text = text.partition(":")[0]
    try:
        address = ip_address(text.partition("%")[0])
    except ValueError:
        return None
    return getattr(address, "ipv4_mapped", None) or address
