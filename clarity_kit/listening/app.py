"""The web application. All but the static files lie under a participant's private link."""

import asyncio
import logging
import sqlite3
from collections.abc import Awaitable, Callable, Sequence
from functools import partial
from pathlib import Path
from typing import TypeAlias, get_args

from fastapi import FastAPI, HTTPException, Request, Response
from fastapi.responses import HTMLResponse, JSONResponse, RedirectResponse
from fastapi.staticfiles import StaticFiles
from pydantic import ValidationError

from clarity_kit.core.errors import InputError
from clarity_kit.listening.commits import GroupCommitter
from clarity_kit.listening.session import Reply, Session
from clarity_kit.listening.study import LINK_PATH, SetupSound, Study, picture_path, setup_path

logger = logging.getLogger(__name__)

MAX_BODY_BYTES = 10_000
_STATIC = Path(__file__).with_name("static")
_FILES_READ_AT_ONCE = 4

_Handler: TypeAlias = Callable[[Session, Request], Awaitable[Response]]


def create_app(studies: Sequence[Study]) -> FastAPI:
    """Return the application for some open studies. A link's token picks the study."""
    app = FastAPI(
        openapi_url=None,
        redirect_slashes=False,
        max_body_size=MAX_BODY_BYTES,
        telemetry={"tracing": False, "metrics": False, "logs": False},  # Paths hold tokens.
        exception_handlers={404: _no_link, sqlite3.Error: _unavailable, OSError: _unavailable},
    )
    app.state.committers = {study.folder: GroupCommitter(study.database) for study in studies}
    app.state.file_turns = asyncio.Semaphore(_FILES_READ_AT_ONCE)
    sessions = _sessions_by_token(studies)
    # Plain routes, since dependency injection would be the largest part of a save's cost.
    for (method, path), handler in _ROUTES.items():
        app.add_route(LINK_PATH + path, partial(_with_session, sessions, handler), [method])
    app.mount("/static", StaticFiles(directory=_STATIC))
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


async def _with_session(
    sessions: dict[str, Session], handler: _Handler, request: Request
) -> Response:
    if (session := sessions.get(request.path_params["token"])) is None:
        raise HTTPException(404)
    return await handler(session, request)


async def _save(session: Session, request: Request) -> Response:
    try:
        reply = Reply.model_validate_json(await request.body())
    except ValidationError as error:
        raise HTTPException(422, "The response is malformed.") from error
    if not session.is_complete(reply):
        raise HTTPException(422, "The answer does not fit the test.")
    committer = request.app.state.committers[session.study.folder]
    outcome = await committer.commit(partial(session.save, request.path_params["step"], reply))
    return JSONResponse(outcome, 200 if outcome["is_saved"] else 409)


async def _trial_audio(session: Session, request: Request) -> Response:
    if (path := session.audio(request.path_params["step"])) is None:
        raise HTTPException(409, "That is not the current trial.")
    return await _content(request, path, "audio/wav")


async def _page(session: Session, request: Request) -> Response:
    return await _content(request, _STATIC / "index.html", "text/html")


async def _without_the_slash(session: Session, request: Request) -> Response:
    return RedirectResponse(f"../{session.participant.token}")


async def _test(session: Session, request: Request) -> Response:
    return JSONResponse(session.presentation())


async def _position(session: Session, request: Request) -> Response:
    return JSONResponse(session.position())


async def _consent(session: Session, request: Request) -> Response:
    await request.app.state.committers[session.study.folder].commit(session.consent)
    return JSONResponse(session.position())


async def _setup_audio(session: Session, request: Request) -> Response:
    if (sound := request.path_params["sound"]) not in get_args(SetupSound):
        raise HTTPException(404)
    path = setup_path(session.study.folder, session.participant.setup, sound)
    return await _content(request, path, "audio/wav")


async def _picture(session: Session, request: Request) -> Response:
    record, index = session.study.record, request.path_params["index"]
    if not record.has_pictures or index >= len(record.labels):
        raise HTTPException(404)
    return await _content(request, picture_path(session.study.folder, index), "image/png")


_ROUTES: dict[tuple[str, str], _Handler] = {
    ("PUT", "/responses/{step:int}"): _save,
    ("GET", "/audio/{step:int}"): _trial_audio,
    ("GET", ""): _page,
    ("GET", "/"): _without_the_slash,
    ("GET", "/test"): _test,
    ("GET", "/position"): _position,
    ("PUT", "/consent"): _consent,
    ("GET", "/setup/{sound}"): _setup_audio,
    ("GET", "/pictures/{index:int}"): _picture,
}


async def _content(request: Request, path: Path, media_type: str) -> Response:
    """Send a file without the ETag and date by which it could be recognised.

    Files take turns, so that a save never waits behind everyone's downloads.
    """
    async with request.app.state.file_turns:
        return Response(await asyncio.to_thread(path.read_bytes), media_type=media_type)


async def _no_link(request: Request, error: Exception) -> Response:
    return HTMLResponse((_STATIC / "no-link.html").read_bytes(), 404)


async def _unavailable(request: Request, error: Exception) -> Response:
    logger.error("A request failed, and its page will keep trying: %s", error)
    return JSONResponse({"detail": "Try again."}, 503)
