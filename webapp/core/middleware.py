"""Rules that hold for every request."""

from collections.abc import Callable
from ipaddress import IPv4Address, IPv6Address, ip_address

from django.conf import settings
from django.http import HttpRequest, HttpResponse, JsonResponse


def proxy_middleware(respond: Callable[[HttpRequest], HttpResponse]) -> Callable[[HttpRequest], HttpResponse]:
    """Each proxy adds its caller to X-Forwarded-For. What stands before the first untrusted caller may be made up."""

    def middleware(request: HttpRequest) -> HttpResponse:
        hops = request.headers.get("X-Forwarded-For", "").split(",")
        caller = _address(request.META.get("REMOTE_ADDR", ""))
        while caller and hops and any(caller in network for network in settings.TRUSTED_PROXIES):
            if not (earlier := _address(hops.pop())):
                break
            caller = earlier
        request.META["REMOTE_ADDR"] = str(caller) if caller else None
        return respond(request)

    return middleware


def _address(text: str) -> IPv4Address | IPv6Address | None:
    """Some proxies add the port, and a server that listens on `::` sees IPv4 callers as IPv6."""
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


Handler = Callable[[HttpRequest], HttpResponse]

CONTENT_POLICY = (
    "default-src 'none'; script-src 'self'; style-src 'self'; img-src 'self' data: blob:; media-src 'self'; "
    "font-src 'self'; connect-src 'self'; form-action 'self'; base-uri 'none'; frame-ancestors 'none'"
)
MOST_FORM_BYTES = 2**20


def keep_private(respond: Handler) -> Handler:
    """A page loads nothing from elsewhere, and no patient data stays in a shared computer's cache."""

    def middleware(request: HttpRequest) -> HttpResponse:
        response = respond(request)
        response["Content-Security-Policy"] = CONTENT_POLICY
        response["Cache-Control"] = "private, no-store"
        return response

    return middleware


def check_bodies(respond: Handler) -> Handler:
    """Only the API takes files, as it knows the sender before it reads a body. A page's form is read first."""

    def middleware(request: HttpRequest) -> HttpResponse:
        length = request.headers.get("Content-Length", "")
        if not length and "Transfer-Encoding" in request.headers:  # Django would take it for an empty body
            return JsonResponse({"detail": "Send the body with a Content-Length, and not in chunks."}, status=411)
        if not request.path.startswith("/api/") and length.isdecimal() and int(length) > MOST_FORM_BYTES:
            return HttpResponse("This page takes no uploads.", status=413, content_type="text/plain")
        return respond(request)

    return middleware
