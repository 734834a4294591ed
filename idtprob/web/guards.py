"""Keeps other programs and other web pages out of an interview."""

from __future__ import annotations

import secrets
from typing import Any

from flask import Flask, Response, abort, g, request

LOOPBACK = "127.0.0.1"

_HEADERS = {
    "Cache-Control": "no-store",
    "Cross-Origin-Opener-Policy": "same-origin",
    "Cross-Origin-Resource-Policy": "same-origin",
    "Referrer-Policy": "no-referrer",
    "X-Content-Type-Options": "nosniff",
}
_CLOSED = "default-src 'none'; base-uri 'none'; frame-ancestors 'none'; img-src data:"
REPORT_POLICY = f"{_CLOSED}; form-action 'none'; style-src 'unsafe-inline'"
"""A report has its own style and charts, and no script."""


def guard(app: Flask, port: int, token: str) -> None:
    """Refuse each request without the token, or from elsewhere, and put the token in each link.

    The token is never a cookie, since browsers send those to every port of a host.
    """
    # Browsers leave the default port out.
    hosts = {f"{name}:{port}".removesuffix(":80") for name in (LOOPBACK, "localhost")}

    @app.before_request
    def admit() -> None:
        g.nonce = secrets.token_urlsafe()
        host = request.headers.get("Host")
        if host not in hosts or not _from_own_page(host):
            abort(403)
        if not secrets.compare_digest(request.args.get("token", "").encode(), token.encode()):
            abort(403)
        g.admitted = True

    @app.url_defaults
    def add_token(endpoint: str, values: dict[str, Any]) -> None:
        # A page of refusal must not give the token away, even by a slip in its template.
        if g.get("admitted"):
            values["token"] = token

    @app.after_request
    def restrict(response: Response) -> Response:
        own = f"'nonce-{g.nonce}'"
        response.headers.update(_HEADERS)
        response.headers.setdefault(
            "Content-Security-Policy",
            f"{_CLOSED}; form-action 'self'; connect-src 'self'; style-src {own}; script-src {own}",
        )
        return response


def _from_own_page(host: str) -> bool:
    origin = request.headers.get("Origin")
    # With no referrer, a browser posts a plain form from the origin "null", even to its own site.
    if origin == "null":
        return request.headers.get("Sec-Fetch-Site") == "same-origin"
    return origin in (None, f"http://{host}")
