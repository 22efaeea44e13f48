"""Finds a user's own address behind a proxy, for the lockout and the audit log."""

from collections.abc import Callable
from ipaddress import IPv4Address, IPv6Address, ip_address

from django.conf import settings
from django.http import HttpRequest, HttpResponse


def look_behind(respond: Callable[[HttpRequest], HttpResponse]) -> Callable[[HttpRequest], HttpResponse]:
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
