"""The table's routes, and the server that answers them."""

import asyncio
import errno
import json
import socket
import threading
import time
from collections.abc import Awaitable, Callable
from concurrent.futures import Future
from contextlib import suppress
from importlib.resources import files
from pathlib import PurePath
from urllib.parse import parse_qsl

import uvicorn
from starlette.applications import Starlette
from starlette.exceptions import HTTPException
from starlette.middleware import Middleware
from starlette.requests import Request
from starlette.responses import HTMLResponse, JSONResponse, RedirectResponse, Response
from starlette.routing import Route

from .guard import SELF_CONTAINED, Guard
from .live_match import Json
from .room import Room

LOOPBACK = "127.0.0.1"
MAX_BODY = 8192
# The others' moves are answered after a whole number of beats, in seconds. How long an agent
# thinks could tell whether it had a choice.
BEAT = 0.3

_TYPES = {".html": "text/html", ".js": "text/javascript", ".css": "text/css"}
_TYPES |= {".svg": "image/svg+xml"}

Endpoint = Callable[[Request], Awaitable[Response]]


def _make_app(room: Room) -> Starlette:
    one_at_a_time = asyncio.Lock()

    async def ask(answer: Callable[[Json], Json], request: Json) -> Json:
        try:
            async with one_at_a_time:
                return await _in_a_thread(answer, request)
        except (ValueError, OSError, ImportError) as error:
            raise HTTPException(400, str(error)) from None
        except asyncio.CancelledError:
            raise HTTPException(503, "The server is stopping.") from None

    def api(answer: Callable[[Json], Json], beat: float = 0) -> Endpoint:
        async def endpoint(request: Request) -> Response:
            began = time.monotonic()
            told = await ask(answer, _as_json(await _body(request) or b"{}"))
            if beat:
                await asyncio.sleep(beat - (time.monotonic() - began) % beat)
            return JSONResponse(told)

        return endpoint

    async def review_page(_: Request) -> Response:
        page = room.debrief and room.debrief.page
        return HTMLResponse(page, headers=SELF_CONTAINED) if page else RedirectResponse("/", 303)

    async def again(request: Request) -> Response:
        await ask(room.again, dict(parse_qsl((await _body(request)).decode("latin-1"))))
        return RedirectResponse("/#table", 303)

    posts = {
        "/rules": api(room.rules),
        "/deal": api(room.deal),
        "/move": api(room.move),
        "/others": api(room.others, BEAT),
        "/hint": api(room.hint),
        "/rematch": api(room.rematch),
        "/review": api(room.review),
        "/again": again,
    }
    gets = {"/state": api(room.state), "/review": review_page, **_page_files()}
    routes = [Route(path, endpoint) for path, endpoint in gets.items()]
    routes += [Route(path, endpoint, methods=["POST"]) for path, endpoint in posts.items()]
    return Starlette(routes=routes, middleware=[Middleware(Guard)])


def _in_a_thread(answer: Callable[[Json], Json], request: Json) -> Awaitable[Json]:
    """In a daemon, unlike a pool's threads, so that a bot that never answers cannot bar Ctrl-C."""
    told: Future[Json] = Future()
    told.set_running_or_notify_cancel()

    def work() -> None:
        try:
            told.set_result(answer(request))
        except BaseException as error:
            told.set_exception(error)

    threading.Thread(target=work, daemon=True).start()
    return asyncio.wrap_future(told)


def _page_files() -> dict[str, Endpoint]:
    """Read now, so that no request ever leads to a file."""

    def constant(content: bytes, media_type: str) -> Endpoint:
        async def endpoint(_: Request) -> Response:
            return Response(content, media_type=media_type)

        return endpoint

    return {
        "/" + file.name.replace("index.html", ""): constant(file.read_bytes(), media_type)
        for folder in (files("maumau_agents") / "web" / name for name in ("felt", "table"))
        for file in folder.iterdir()
        if (media_type := _TYPES.get(PurePath(file.name).suffix))
    }


async def _body(request: Request) -> bytes:
    body = b""
    async for chunk in request.stream():
        body += chunk
        if len(body) > MAX_BODY:
            raise HTTPException(413, f"A request has at most {MAX_BODY} bytes.")
    return body


def _as_json(body: bytes) -> Json:
    try:
        request = json.loads(body)
    except (ValueError, RecursionError):
        request = None
    if not isinstance(request, dict):
        raise HTTPException(400, "A request must be a JSON object.")
    return request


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


def serve(room: Room, listener: socket.socket) -> None:
    """Until Ctrl-C or SIGTERM."""
    config = uvicorn.Config(
        _make_app(room),
        log_config=None,
        access_log=False,
        lifespan="off",
        ws="none",
        workers=1,
        proxy_headers=False,
        timeout_graceful_shutdown=2,
    )
    with suppress(KeyboardInterrupt):
        uvicorn.Server(config).run([listener])
