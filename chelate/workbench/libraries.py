"""The page's JavaScript libraries and icons, served from NiceGUI's package, which ships them."""

from importlib.metadata import distribution
from pathlib import Path

from starlette.responses import FileResponse
from starlette.routing import BaseRoute, Mount, Route
from starlette.staticfiles import StaticFiles


def library_routes() -> list[BaseRoute]:
    package = Path(str(distribution("nicegui").locate_file("nicegui")))
    (katex,) = package.glob("elements/mermaid/dist/katex-*.js")
    return [
        Route("/lib/katex.js", lambda _: FileResponse(katex)),
        Mount("/lib/codemirror", StaticFiles(directory=package / "elements/codemirror/dist")),
        Mount("/lib", StaticFiles(directory=package / "static")),
    ]
