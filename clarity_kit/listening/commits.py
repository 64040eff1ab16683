"""Group commit: responses that arrive together share one wait for the disk."""

import asyncio
from collections.abc import Callable
from typing import Any, TypeVar

from clarity_kit.listening.database import Database

T = TypeVar("T")


class GroupCommitter:
    """Runs changes to a database on the event loop, one transaction for each turn of it."""

    def __init__(self, database: Database) -> None:
        self._database = database
        self._waiting: list[tuple[Callable[[], Any], asyncio.Future[Any]]] = []

    async def commit(self, change: Callable[[], T]) -> T:
        """Return the result of `change` once it is on the disk. On an error, nothing is kept."""
        loop = asyncio.get_running_loop()
        if not self._waiting:
            loop.call_soon(self._commit_waiting)
        result: asyncio.Future[T] = loop.create_future()
        self._waiting.append((change, result))
        return await result

    def _commit_waiting(self) -> None:
        group = [(change, result) for change, result in self._waiting if not result.cancelled()]
        self._waiting = []
        try:
            with self._database.transaction():
                values = [change() for change, _ in group]
        except Exception as error:
            for _, result in group:
                result.set_exception(error)
        else:
            for (_, result), value in zip(group, values, strict=True):
                result.set_result(value)
