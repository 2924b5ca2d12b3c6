"""Serves the web page's files, which need no key. Every call that the page makes does."""

from pathlib import Path

from starlette.requests import Request
from starlette.responses import FileResponse, Response
from starlette.routing import Route

_FOLDER = Path(__file__).parents[1] / "web"
_HEADERS = {
    # Should a document's text ever reach the page as markup, it could neither run nor call out.
    "Content-Security-Policy": "default-src 'self'; img-src 'self' blob:; "
    "frame-ancestors 'none'; base-uri 'none'; form-action 'none'; object-src 'none'; "
    "frame-src 'none'; require-trusted-types-for 'script'",
    "X-Content-Type-Options": "nosniff",
    "Cache-Control": "no-cache",
}
# It decodes scans with WebAssembly. A worker has its own policy, and cannot reach the page.
_PDF_WORKER = {"Content-Security-Policy": "default-src 'self' 'wasm-unsafe-eval'"}


def page_routes() -> list[Route]:
    def route(url: str, path: Path) -> Route:
        async def send(request: Request) -> Response:
            response = FileResponse(path, headers=_headers(path), stat_result=path.stat())
            if request.headers.get("if-none-match") == response.headers["etag"]:
                return Response(status_code=304, headers=_headers(path))
            return response

        return Route(url, send)

    paths = sorted(filter(Path.is_file, _FOLDER.rglob("*")))
    files = [route(f"/web/{path.relative_to(_FOLDER).as_posix()}", path) for path in paths]
    return [route("/", _FOLDER / "index.html"), *files]


def _headers(path: Path) -> dict[str, str]:
    return _HEADERS | (_PDF_WORKER if path.name == "pdf.worker.js" else {})
