"""Serves the web page's files, which need no key. Every call that the page makes does."""

from pathlib import Path

from starlette.requests import Request
from starlette.responses import FileResponse, Response
from starlette.routing import Route

_FOLDER = Path(__file__).parents[1] / "web"
_HEADERS = {
    # Should a document's text ever reach the page as markup, it could neither run nor call out.
    "Content-Security-Policy": "default-src 'self'; frame-ancestors 'none'; base-uri 'none'; "
    "form-action 'none'; require-trusted-types-for 'script'",
    "X-Content-Type-Options": "nosniff",
    "Cache-Control": "no-cache",
}


def page_routes() -> list[Route]:
    def route(url: str, path: Path) -> Route:
        async def send(request: Request) -> Response:
            return FileResponse(path, headers=_HEADERS)

        return Route(url, send)

    files = [route(f"/web/{path.name}", path) for path in sorted(_FOLDER.iterdir())]
    return [route("/", _FOLDER / "index.html"), *files]
