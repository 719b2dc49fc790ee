"""The console's files. They are public: all that it shows comes from the API, under the visitor's credential."""

import hashlib
from collections.abc import Mapping
from functools import cache
from http import HTTPStatus
from pathlib import Path
from typing import NamedTuple

from litestar import Response, get

from lorelog_server.errors import NotFound
from lorelog_server.http.handlers import Http

FOLDER = Path(__file__).parent.parent / "console"
_MEDIA_TYPES = {".html": "text/html", ".js": "text/javascript", ".css": "text/css", ".svg": "image/svg+xml"}
# Trusted Types without any policy: the browser refuses to parse a string as markup.
_POLICY = (
    "default-src 'none'; script-src 'self'; style-src 'self'; img-src 'self'; connect-src 'self'; base-uri 'none'; "
    "form-action 'none'; frame-ancestors 'none'; require-trusted-types-for 'script'; trusted-types 'none'"
)
_HEADERS = {
    "content-security-policy": _POLICY,
    "cross-origin-opener-policy": "same-origin",
    "referrer-policy": "no-referrer",
    "x-content-type-options": "nosniff",
    "cache-control": "no-cache",  # so that an upgrade never mixes old and new modules
}


class _File(NamedTuple):
    content: bytes
    media_type: str
    etag: str


@get("/console")
async def console_page(request: Http) -> Response[bytes]:
    # The page's links are relative, so that it works under a proxy's prefix. A final slash would shift them.
    if request.scope["raw_path"].endswith(b"/"):
        return Response(b"", status_code=HTTPStatus.PERMANENT_REDIRECT, headers={"location": "../console"})
    return _serve(_read(FOLDER / "index.html"), request)


@get("/console/{name:path}")
async def console_file(request: Http) -> Response[bytes]:
    if (file := _assets().get(request.path_params["name"].removeprefix("/"))) is None:
        raise NotFound("The console has no such file.")
    return _serve(file, request)


def _serve(file: _File, request: Http) -> Response[bytes]:
    headers = _HEADERS | {"etag": file.etag}
    if request.headers.get("if-none-match") == file.etag:
        return Response(b"", status_code=HTTPStatus.NOT_MODIFIED, headers=headers)
    return Response(file.content, media_type=file.media_type, headers=headers)


@cache
def _assets() -> Mapping[str, _File]:
    """Requests only look names up here, so none reaches the file system."""
    paths = (path for path in FOLDER.rglob("*") if path.suffix in _MEDIA_TYPES.keys() - {".html"})
    return {path.relative_to(FOLDER).as_posix(): _read(path) for path in paths}


@cache
def _read(path: Path) -> _File:
    content = path.read_bytes()
    return _File(content, _MEDIA_TYPES[path.suffix], f'"{hashlib.sha256(content).hexdigest()[:32]}"')


ROUTES = [console_page, console_file]
