"""Serving studies until the process is stopped."""

import ipaddress
import logging
import socket
from collections.abc import Sequence
from contextlib import ExitStack, suppress
from typing import get_args

from clarity_kit.core.errors import InputError, import_extra
from clarity_kit.data.files import PathLike, as_paths
from clarity_kit.listening.study import (
    LINKS_FILE,
    SetupSound,
    Study,
    audio_path,
    open_study,
    setup_path,
)

logger = logging.getLogger(__name__)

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


def serve_studies(
    folders: PathLike | Sequence[PathLike], *, host: str = "127.0.0.1", port: int = 8000
) -> None:
    """Serve studies until interrupted. Port 0 picks a free one.

    Requests are never logged, since their paths hold the participants' tokens.
    """
    uvicorn = import_extra("uvicorn", extra="listen")
    import_extra("fastapi", extra="listen")
    from clarity_kit.listening.app import create_app

    with ExitStack() as stack:
        studies = [stack.enter_context(open_study(folder)) for folder in as_paths(folders)]
        for study in studies:
            _check_audio(study)
        config = uvicorn.Config(
            create_app(studies),
            log_level="warning",
            access_log=False,
            headers=list(_HEADERS.items()),
            server_header=False,
            proxy_headers=False,
            ws="none",
            timeout_graceful_shutdown=5,
        )
        listener = stack.enter_context(_listen(host, port))
        _announce(listener)
        with suppress(KeyboardInterrupt):
            uvicorn.Server(config).run([listener])


def _check_audio(study: Study) -> None:
    needed = [audio_path(study.folder, audio) for audio in study.database.audio_files()] + [
        setup_path(study.folder, participant.setup, sound)
        for participant in study.database.participants()
        for sound in get_args(SetupSound)
    ]
    if missing := [path for path in needed if not path.is_file()]:
        raise InputError(
            f"{study.folder} lacks {len(missing)} of its audio files, such as {missing[0]}. "
            "Copy the whole folder again."
        )


def _listen(host: str, port: int) -> socket.socket:
    family = socket.AF_INET6 if ":" in host else socket.AF_INET
    try:
        listener = socket.create_server((host, port), family=family, backlog=2048)
    except OSError as error:
        raise InputError(
            f"Cannot listen on {host}, port {port}: {error.strerror}. "
            "Choose another --host or --port."
        ) from error
    # Connections inherit this. Without it, each reply waits 40 ms for a delayed ACK.
    listener.setsockopt(socket.IPPROTO_TCP, socket.TCP_NODELAY, 1)
    return listener


def _announce(listener: socket.socket) -> None:
    host, port = listener.getsockname()[:2]
    logger.info(
        "Serving at http://%s:%d (Ctrl-C stops it). "
        "A participant's link is that address followed by their path in %s.",
        f"[{host}]" if ":" in host else host,
        port,
        LINKS_FILE,
    )
    if not ipaddress.ip_address(host).is_loopback:
        logger.warning(
            "Other machines can reach this address, and plain HTTP shows links and answers to "
            "the network. For a real study, serve on loopback behind an HTTPS proxy."
        )
