"""The web application. All but the static files lie under a participant's private link."""

import asyncio
import logging
import sqlite3
from collections.abc import Sequence
from functools import partial
from pathlib import Path
from typing import Annotated

import fastapi
from fastapi import APIRouter, Depends, FastAPI, HTTPException, Request, Response
from fastapi.exceptions import RequestValidationError
from fastapi.responses import HTMLResponse, JSONResponse, RedirectResponse
from fastapi.staticfiles import StaticFiles
from starlette.datastructures import MutableHeaders
from starlette.types import ASGIApp, Message, Receive, Scope, Send

from clarity_kit.core.errors import InputError
from clarity_kit.listening.commits import GroupCommitter
from clarity_kit.listening.session import Reply, Session
from clarity_kit.listening.study import LINK_PATH, SetupSound, Study, picture_path, setup_path

logger = logging.getLogger(__name__)

MAX_BODY_BYTES = 10_000
_STATIC = Path(__file__).with_name("static")
_HEADERS = {
    "Cache-Control": "no-store",
    "Content-Security-Policy": (
        "default-src 'self'; img-src 'self' data:; base-uri 'none'; form-action 'none'; "
        "frame-ancestors 'none'"
    ),
    "Referrer-Policy": "no-referrer",
    "X-Content-Type-Options": "nosniff",
    "X-Robots-Tag": "noindex",
}

_router = APIRouter(prefix=LINK_PATH)


def create_app(studies: Sequence[Study]) -> FastAPI:
    """Return the application for some open studies. A link's token picks the study."""
    app = FastAPI(openapi_url=None, redirect_slashes=False)
    app.state.sessions = _sessions_by_token(studies)
    app.state.committers = {study.folder: GroupCommitter(study.database) for study in studies}
    app.include_router(_router)
    app.mount("/static", StaticFiles(directory=_STATIC))
    app.add_exception_handler(404, _no_such_link)
    app.add_exception_handler(RequestValidationError, _malformed)
    app.add_exception_handler(sqlite3.Error, _unavailable)
    app.add_exception_handler(OSError, _unavailable)
    app.add_middleware(_Guard)
    return app


def _sessions_by_token(studies: Sequence[Study]) -> dict[str, Session]:
    sessions: dict[str, Session] = {}
    for study in studies:
        for participant in study.database.participants():
            if other := sessions.get(participant.token):
                raise InputError(
                    f"{other.study.folder} and {study.folder} are the same study. Serve only one."
                )
            sessions[participant.token] = Session(study, participant)
    return sessions


async def _session(token: str, request: Request) -> Session:
    if token not in request.app.state.sessions:
        raise HTTPException(404)
    return request.app.state.sessions[token]


_Session = Annotated[Session, Depends(_session)]
_Step = Annotated[int, fastapi.Path(ge=0, lt=2**31)]


@_router.put("/responses/{step}")
async def _save(session: _Session, step: _Step, reply: Reply, request: Request) -> Response:
    if not session.is_complete(reply):
        raise HTTPException(422, "The answer does not fit the test.")
    committer = request.app.state.committers[session.study.folder]
    outcome = await committer.commit(partial(session.save, step, reply))
    return JSONResponse(outcome, 200 if outcome["is_saved"] else 409)


@_router.get("/audio/{step}")
async def _trial_audio(session: _Session, step: _Step) -> Response:
    if (path := session.audio(step)) is None:
        raise HTTPException(409, "That is not the current trial.")
    return await _content(path, "audio/wav")


@_router.get("", dependencies=[Depends(_session)])
async def _page() -> Response:
    return await _content(_STATIC / "index.html", "text/html")


@_router.get("/")
async def _page_with_a_stray_slash(session: _Session) -> Response:
    return RedirectResponse(f"../{session.participant.token}")


@_router.get("/test")
async def _test(session: _Session) -> Response:
    return JSONResponse(session.presentation())


@_router.get("/position")
async def _position(session: _Session) -> Response:
    return JSONResponse(session.position())


@_router.put("/consent")
async def _consent(session: _Session, request: Request) -> Response:
    await request.app.state.committers[session.study.folder].commit(session.consent)
    return JSONResponse(session.position())


@_router.get("/setup/{sound}")
async def _setup_audio(session: _Session, sound: SetupSound) -> Response:
    path = setup_path(session.study.folder, session.participant.setup, sound)
    return await _content(path, "audio/wav")


@_router.get("/pictures/{index}")
async def _picture(session: _Session, index: int) -> Response:
    record = session.study.record
    if not (record.has_pictures and 0 <= index < len(record.labels)):
        raise HTTPException(404)
    return await _content(picture_path(session.study.folder, index), "image/png")


async def _content(path: Path, media_type: str) -> Response:
    """Send a file without the ETag and date by which it could be recognised."""
    return Response(await asyncio.to_thread(path.read_bytes), media_type=media_type)


async def _no_such_link(request: Request, error: Exception) -> Response:
    return HTMLResponse((_STATIC / "no-link.html").read_bytes(), 404)


async def _malformed(request: Request, error: Exception) -> Response:
    return JSONResponse({"detail": "The request is malformed."}, 422)


async def _unavailable(request: Request, error: Exception) -> Response:
    logger.error("A request failed, and its page will keep trying: %s", error)
    return JSONResponse({"detail": "Try again."}, 503)


class _Guard:
    """Adds the privacy headers to every response, and refuses a body larger than any reply."""

    def __init__(self, app: ASGIApp) -> None:
        self._app = app

    async def __call__(self, scope: Scope, receive: Receive, send: Send) -> None:
        received_bytes = 0

        async def receive_within_limit() -> Message:
            nonlocal received_bytes
            message = await receive()
            received_bytes += len(message.get("body", b""))
            if received_bytes > MAX_BODY_BYTES:
                raise HTTPException(413)
            return message

        async def send_with_headers(message: Message) -> None:
            if message["type"] == "http.response.start":
                MutableHeaders(scope=message).update(_HEADERS)
            await send(message)

        await self._app(scope, receive_within_limit, send_with_headers)
