"""The browser table: its routes, and the server that answers them on loopback."""

import asyncio
import errno
import json
import mimetypes
import socket
import time
from collections.abc import Callable
from contextlib import closing, suppress
from functools import partial
from pathlib import Path
from typing import TypeVar
from urllib.parse import parse_qsl, quote

import anyio
import uvicorn
from starlette.applications import Starlette
from starlette.exceptions import HTTPException
from starlette.middleware import Middleware
from starlette.requests import Request
from starlette.responses import HTMLResponse, RedirectResponse, Response
from starlette.routing import Mount, Route
from starlette.staticfiles import StaticFiles

from maumau_env._util.text import printable

from ...analysis.review import TableLinks
from ...reporting import render
from .api import TableApi
from .lobby import Json
from .security import SELF_CONTAINED, SecurityMiddleware

__all__ = ["LOOPBACK", "TableApi", "address_of", "listen", "serve"]

LOOPBACK = "127.0.0.1"
MAX_BODY = 8192
# An opponent's moves are answered after a whole number of beats, in seconds. How long an agent
# thinks could tell whether it had a choice.
BEAT = 0.3

_WEB = Path(__file__).parents[2] / "web"
T = TypeVar("T")


def address_of(match_id: str) -> str:
    return f"/matches/{quote(match_id)}/"


def _make_app(api: TableApi) -> Starlette:
    async def review(request: Request) -> Response:
        if result := api.finished_review(request.path_params):
            page = await _in_thread(result.to_html, TableLinks(back="./", retry="retry"))
            return HTMLResponse(page, headers=SELF_CONTAINED)
        return await _page("wait", request)

    async def retry(request: Request) -> Response:
        form = dict(parse_qsl((await _body(request)).decode("latin-1")))
        try:
            match = await _in_thread(api.retry, form | request.path_params)
        except HTTPException:  # The match's own page says what is wrong with it.
            match = request.path_params
        return RedirectResponse(address_of(match["id"]), 303)

    def post(prefix: str, answer: Callable[[Json], Json]) -> Route:
        endpoint = partial(_answer, answer, BEAT if answer == api.others else 0)
        return Route(f"{prefix}/{answer.__name__}", endpoint, methods=["POST"])

    mimetypes.add_type("text/javascript", ".js")  # The registry of Windows may say otherwise.
    of_table = api.lobby.offer, api.lobby.choose, api.deal, api.matches, api.tally
    of_match = api.status, api.move, api.others, api.hint, api.rematch, api.review
    routes = [
        Route("/", partial(_page, "lobby")),
        Route("/matches/{id}/", partial(_page, "match")),
        Route("/matches/{id}/review", review),
        Route("/matches/{id}/retry", retry, methods=["POST"]),
        *(post("/api", answer) for answer in of_table),
        *(post("/api/matches/{id}", answer) for answer in of_match),
        *(Mount(f"/{name}", StaticFiles(directory=_WEB / name)) for name in ("felt", "table")),
    ]
    return Starlette(routes=routes, middleware=[Middleware(SecurityMiddleware)])


async def _page(name: str, _: Request) -> Response:
    return HTMLResponse(render(f"table/{name}.html", name=name))


async def _answer(answer: Callable[[Json], Json], beat: float, request: Request) -> Response:
    began, fields = time.monotonic(), None
    with suppress(ValueError, RecursionError):
        fields = json.loads(await _body(request))
    if not isinstance(fields, dict):
        raise HTTPException(400, "A request must be a JSON object.")
    reply = await _in_thread(answer, fields | request.path_params)
    if beat:
        await anyio.sleep(beat - (time.monotonic() - began) % beat)
    return Response(json.dumps(reply), media_type="application/json")


async def _in_thread(work: Callable[..., T], argument: object) -> T:
    try:
        return await anyio.to_thread.run_sync(work, argument, abandon_on_cancel=True)
    except (ValueError, OSError, ImportError) as error:
        raise HTTPException(400, printable(str(error))) from None
    except asyncio.CancelledError:
        raise HTTPException(503, "The server is stopping.") from None


async def _body(request: Request) -> bytes:
    body = b""
    async for chunk in request.stream():
        body += chunk
        if len(body) > MAX_BODY:
            raise HTTPException(413, f"A request has at most {MAX_BODY} bytes.")
    return body


def listen(port: int, or_any: bool) -> socket.socket:
    if not 0 <= port < 2**16:
        raise ValueError(f"--port must be from 0 to 65535, not {port}.")
    try:
        return socket.create_server((LOOPBACK, port))
    except OSError as error:
        if error.errno != errno.EADDRINUSE:
            raise
        if not or_any:
            raise ValueError(f"Port {port} is in use. Choose another with --port.") from None
        return socket.create_server((LOOPBACK, 0))


def serve(api: TableApi, listener: socket.socket) -> None:
    """Until Ctrl-C or SIGTERM."""
    config = uvicorn.Config(
        _make_app(api),
        log_config=None,
        access_log=False,
        lifespan="off",
        ws="none",
        workers=1,
        proxy_headers=False,
        timeout_graceful_shutdown=2,
    )
    with suppress(KeyboardInterrupt), closing(api):
        uvicorn.Server(config).run([listener])
