"""100 participants at once on one server, over loopback: is anything lost, and how slow is a save?

Each participant does what the page does: fetch a 15 s excerpt, wait, save six ratings, and repeat
any request that fails. The excerpts are synthetic noise, of CAD1's size. The clients run on the
server's machine, and their own delays count against it.
"""

import asyncio
import json
import random
import re
import subprocess
import sys
import tempfile
import time
from collections.abc import Awaitable, Callable
from dataclasses import dataclass, field, replace
from pathlib import Path

import numpy as np

from benchmarks.timing import command_cost, print_table
from clarity_kit.core.listener import Audiogram, Listener
from clarity_kit.data.audio import write_audio
from clarity_kit.data.listeners import write_listeners
from clarity_kit.data.tables import read_table
from clarity_kit.listening.definition import MUSIC_RATINGS, RatingsTest, load_test
from clarity_kit.listening.results import read_responses

PARTICIPANTS = 100
SYSTEMS, SONGS, LISTENERS = 4, 4, 6
EXCERPT_SECONDS, SAMPLE_RATE = 15, 32_000
WAIT_SECONDS = (1, 2)
KILL_AFTER_SECONDS = 10
LIMIT_SECONDS = 120
HOST = "127.0.0.1"
TEST = load_test(MUSIC_RATINGS, RatingsTest)
COLUMNS = [scale.column for scale in TEST.scales]


class Server:
    """`listen serve`, which keeps its port over a restart."""

    def __init__(self, study: Path) -> None:
        self.study, self.port = study, 0
        self.start()

    def start(self) -> None:
        command = ["listen", "serve", str(self.study), "--port", str(self.port)]
        self.process = subprocess.Popen(
            [sys.executable, "-m", "clarity_kit", *command], stderr=subprocess.PIPE, text=True
        )
        self.port = int(re.search(rf"{HOST}:(\d+)", self.process.stderr.readline())[1])

    def kill(self) -> None:
        self.process.kill()
        self.process.communicate()


@dataclass
class Client:
    """One participant, on a connection that is kept open as a browser's is."""

    name: str
    path: str
    port: int
    acknowledged: list[list[int]] = field(default_factory=list)
    save_seconds: list[float] = field(default_factory=list)
    streams: tuple[asyncio.StreamReader, asyncio.StreamWriter] | None = None

    async def take_part(self, wait: Callable[[random.Random], Awaitable[object]]) -> None:
        chance = random.Random(self.name)
        await self.request("PUT", "consent")
        for step in range(TEST.practice_trials + SYSTEMS * SONGS):
            await self.request("GET", f"audio/{step}")
            await wait(chance)
            values = [chance.randint(0, 100) for _ in COLUMNS]
            reply = {"plays": 1, "seconds": 1, "visit": "a", "headphones": "both ears"}
            reply["answer"] = dict(zip(COLUMNS, values, strict=True))
            started = time.perf_counter()
            await self.request("PUT", f"responses/{step}", json.dumps(reply))
            self.save_seconds.append(time.perf_counter() - started)
            self.acknowledged.append(values)
        self.streams[1].close()

    async def request(self, method: str, path: str, body: str = "") -> None:
        while True:
            try:
                return await self._attempt(method, path, body)
            except (ConnectionError, asyncio.IncompleteReadError):
                self.streams = None
                await asyncio.sleep(0.2)

    async def _attempt(self, method: str, path: str, body: str) -> None:
        self.streams = self.streams or await asyncio.open_connection(HOST, self.port, limit=2**22)
        reader, writer = self.streams
        writer.write(
            f"{method} {self.path}/{path} HTTP/1.1\r\nHost: {HOST}\r\n"
            f"Content-Type: application/json\r\nContent-Length: {len(body)}\r\n\r\n{body}".encode()
        )
        head = await reader.readuntil(b"\r\n\r\n")
        if not head.startswith(b"HTTP/1.1 200"):
            raise RuntimeError(f"{method} {path}: {head.decode()}")
        unread = int(re.search(rb"content-length: (\d+)", head)[1])
        while unread:
            unread -= len(await reader.readexactly(min(unread, 2**18)))


async def each_at_their_own_pace(clients: list[Client], server: Server) -> None:
    async def wait(chance: random.Random) -> None:
        await asyncio.sleep(chance.uniform(*WAIT_SECONDS))

    await asyncio.gather(*(client.take_part(wait) for client in clients))


async def all_in_the_same_instant(clients: list[Client], server: Server) -> None:
    everyone = asyncio.Barrier(len(clients))
    await asyncio.gather(*(client.take_part(lambda _: everyone.wait()) for client in clients))


async def with_the_server_killed(clients: list[Client], server: Server) -> None:
    async def crash() -> None:
        await asyncio.sleep(KILL_AFTER_SECONDS)
        server.kill()
        await asyncio.to_thread(server.start)

    await asyncio.gather(each_at_their_own_pace(clients, server), crash())


SCENARIOS = {
    "Each saves every 1 to 2 s": each_at_their_own_pace,
    "All save in the same instant": all_in_the_same_instant,
    "Every 1 to 2 s, with kill -9 and a restart (times include the outage)": with_the_server_killed,
}


def write_inputs(root: Path) -> list[object]:
    """Write data, submissions and a panel, and return the arguments of `listen create`."""
    ears = [Audiogram([500, 4000], [20 + at / 2, 40 + at / 2]) for at in range(PARTICIPANTS)]
    panel = [Listener(f"P{at}", ear, ear) for at, ear in enumerate(ears)]
    step = PARTICIPANTS // LISTENERS
    listeners = [replace(panel[at * step], name=f"L{at}") for at in range(LISTENERS)]
    write_listeners(root / "panel.json", panel)
    write_listeners(root / "data/listeners.json", listeners)
    noise = np.random.default_rng(0).uniform(-0.3, 0.3, (2, EXCERPT_SECONDS * SAMPLE_RATE))
    systems = [root / f"system{at}" for at in range(SYSTEMS)]
    for song in (f"song{at}" for at in range(SONGS)):
        write_audio(root / "data" / song / "mixture.wav", noise, sample_rate=SAMPLE_RATE)
        for system, name in ((system, each.name) for system in systems for each in listeners):
            path = system / name / song / f"{name}_{song}_remix.flac"
            write_audio(path, noise, sample_rate=SAMPLE_RATE)
    return [*systems, "--data", root / "data", "--participants", root / "panel.json", "--jobs", 1]


def run_scenario(study: Path, scenario: Callable[..., Awaitable[None]]) -> list[object]:
    links, server = read_table(study / "links.csv").cells, Server(study)
    clients = [Client(name, path, server.port) for name, path in links.itertuples(index=False)]
    try:
        asyncio.run(asyncio.wait_for(scenario(clients, server), LIMIT_SECONDS))
    finally:
        server.kill()
    sent = {
        (client.name, trial, *values)
        for client in clients
        for trial, values in enumerate(client.acknowledged[TEST.practice_trials :], start=1)
    }
    kept = list(
        read_responses(study)[["participant_id", "trial", *COLUMNS]].itertuples(False, None)
    )
    lost, extra = len(sent - set(kept)), len(kept) - len(sent & set(kept))
    save_ms = 1000 * np.concatenate([client.save_seconds for client in clients])
    return [len(sent), lost, extra, *np.percentile(save_ms, [50, 95, 100]).round(1).tolist()]


def main() -> None:
    with tempfile.TemporaryDirectory() as folder:
        arguments, rows = write_inputs(Path(folder)), []
        for index, (title, scenario) in enumerate(SCENARIOS.items()):
            study = Path(folder, f"study{index}")
            create = command_cost("listen", "create", *arguments, "--out", study)
            rows.append([title, *run_scenario(study, scenario)])
        export = command_cost("listen", "export", study, "--out", Path(folder, "ratings.csv"))
    print_table(
        f"{PARTICIPANTS} participants at once",
        ["Load", "Responses", "Lost or changed", "Extra", "Median, ms", "95%, ms", "Slowest, ms"],
        rows,
    )
    commands = {
        f"listen create, {SYSTEMS * SONGS * LISTENERS} excerpts of {EXCERPT_SECONDS} s": create,
        f"listen export, {PARTICIPANTS * SYSTEMS * SONGS} responses": export,
    }
    print_table(
        "Commands, with one worker",
        ["Command", "CPU, s", "Peak memory, MB"],
        [[name, f"{c.cpu_seconds:.1f}", f"{c.peak_mb:.0f}"] for name, c in commands.items()],
    )


if __name__ == "__main__":
    main()
