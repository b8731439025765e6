"""What the soak test sends: people who browse, over Streamlit's own protocol, and a network server's deliveries."""

import asyncio
import json
import random
import re
import time
from collections import Counter, defaultdict
from contextlib import closing
from dataclasses import dataclass, field
from datetime import UTC, datetime
from typing import Any
from urllib.parse import urlencode

from streamlit.proto.BackMsg_pb2 import BackMsg
from streamlit.proto.ForwardMsg_pb2 import ForwardMsg
from websockets.asyncio.client import ClientConnection, connect

HOST, PASSWORD = "127.0.0.1", "only for the soak test"
READING_S, PATIENCE_S = (3, 13), 60
DEVICES, CONNECTIONS = 200, 32
PAYLOAD = {"temperature": 20, "humidity": 55}


@dataclass
class Tally:
    page_s: defaultdict[str, list[float]] = field(default_factory=lambda: defaultdict(list))
    delivery_s: list[float] = field(default_factory=list)  # of those acknowledged, from when each was due
    due: int = 0
    sent: int = 0
    errors: Counter[str] = field(default_factory=Counter)


class Line:
    """A kept-alive HTTP connection. A full client would take a good part of the CPU that is being measured."""

    def __init__(self, port: int, header: str = "Accept: */*") -> None:
        self.port, self.header = port, header
        self.streams: tuple[asyncio.StreamReader, asyncio.StreamWriter] | None = None

    async def ask(self, path: str, body: bytes = b"") -> tuple[int, str]:
        """The status, and the headers."""
        if self.streams is None or self.streams[0].at_eof():
            self.streams = await asyncio.open_connection(HOST, self.port)
        reader, writer = self.streams
        head = f"{'POST' if body else 'GET'} {path} HTTP/1.1\r\nHost: {HOST}\r\nAccept-Encoding: gzip\r\n{self.header}"
        writer.write(f"{head}\r\nContent-Length: {len(body)}\r\n\r\n".encode() + body)
        answer = (await reader.readuntil(b"\r\n\r\n")).decode("latin-1")
        await reader.readexactly(int(answer.partition("content-length: ")[2].split()[0]))
        return int(answer.split()[1]), answer

    def close(self) -> None:
        if self.streams:
            self.streams[1].close()


class Visitor:
    """Like a browser, it fetches each map's layers, and reruns the parts of a page that refresh themselves."""

    def __init__(self, port: int, name: str, tally: Tally) -> None:
        self.port, self.name, self.tally = port, name, tally
        self.state: dict[str, str] = {}
        self.layers: list[str] = []
        self.timers: dict[str, asyncio.Task[None]] = {}
        self.shown = asyncio.Event()

    async def sign_in(self) -> None:
        with closing(Line(self.port)) as line:
            _, head = await line.ask("/login", urlencode({"name": self.name, "password": PASSWORD}).encode())
        self.cookie = re.findall(r"pomarium_login=[^;]+", head)[0]

    async def browse(self, addresses: list[str], until_s: float) -> None:
        rng, url = random.Random(self.name), f"ws://{HOST}:{self.port}/_stcore/stream"
        options: dict[str, Any] = {
            "additional_headers": {"Cookie": self.cookie},
            "max_size": None,
            "ping_interval": None,
        }
        async with connect(url, proxy=None, open_timeout=PATIENCE_S, **options) as socket, asyncio.TaskGroup() as group:
            listener, wait_s = group.create_task(self._listen(socket)), rng.uniform(0, sum(READING_S) / 2)
            while time.monotonic() + wait_s < until_s:
                await asyncio.sleep(wait_s)
                others = [each for each in addresses if each.partition("?")[0] != self.state.get("page_name")]
                await asyncio.wait_for(self._open(socket, rng.choice(others)), PATIENCE_S)
                wait_s = rng.uniform(*READING_S)
            await asyncio.sleep(until_s - time.monotonic())
            self._stop_timers()
            listener.cancel()

    async def _open(self, socket: ClientConnection, address: str) -> None:
        self._stop_timers()
        self.shown.clear()
        (name, _, query), start_s = address.partition("?"), time.monotonic()
        self.state = {"page_name": name, "query_string": query}
        await socket.send(BackMsg(rerun_script=self.state).SerializeToString())  # type: ignore[arg-type]
        await self.shown.wait()
        with closing(Line(self.port, f"Cookie: {self.cookie}")) as line:
            for layer in list(self.layers):
                if (status := (await line.ask(layer))[0]) != 200:
                    self.tally.errors[f"{layer} answered {status}"] += 1
        self.tally.page_s[address].append(time.monotonic() - start_s)

    async def _listen(self, socket: ClientConnection) -> None:
        while True:
            message = ForwardMsg.FromString(await socket.recv(decode=False))
            kind, element = message.WhichOneof("type"), message.delta.new_element
            if kind == "navigation":  # Each full run begins with it, the last page's too.
                self._stop_timers()
                self.layers, running = [], message.navigation.page_script_hash
                names = {page.page_script_hash: page.url_pathname for page in message.navigation.app_pages}
                if names[running] == self.state["page_name"]:
                    self.state["page_script_hash"] = running
            elif kind == "auto_rerun" and message.auto_rerun.fragment_id not in self.timers:
                part = message.auto_rerun
                self.timers[part.fragment_id] = asyncio.create_task(self._tick(socket, part.fragment_id, part.interval))
            elif kind == "script_finished" and message.script_finished == ForwardMsg.FINISHED_SUCCESSFULLY:
                if "page_script_hash" in self.state:
                    self.shown.set()
            elif element.HasField("exception"):
                self.tally.errors[f"/{self.state['page_name']} showed {element.exception.type}"] += 1
            elif element.HasField("deck_gl_json_chart"):
                self.layers += re.findall(r'"(/layers/[^"]+)"', element.deck_gl_json_chart.json)

    async def _tick(self, socket: ClientConnection, fragment_id: str, every_s: float) -> None:
        while True:
            await asyncio.sleep(every_s)
            state = self.state | {"fragment_id": fragment_id, "is_auto_rerun": True}
            await socket.send(BackMsg(rerun_script=state).SerializeToString())  # type: ignore[arg-type]

    def _stop_timers(self) -> None:
        while self.timers:
            self.timers.popitem()[1].cancel()


async def deliver(port: int, token: str, a_second: int, until_s: float, tally: Tally) -> None:
    """Each is due at its own moment, however slow the answers. What is not sent by the end is missed, not made up."""
    start_s, first = time.monotonic(), int(time.time()) - 86_400 // 2
    tally.due = round((until_s - start_s) * a_second)
    numbers = iter(range(tally.due))

    async def send_some() -> None:
        with closing(Line(port, f"Authorization: Bearer {token}")) as line:
            for number in numbers:
                await asyncio.sleep((due_s := start_s + number / a_second) - time.monotonic())
                if time.monotonic() > until_s + 2:
                    return
                moment = datetime.fromtimestamp(first + number // DEVICES, UTC).isoformat()
                event = {"deviceInfo": {"deviceName": f"live-{number % DEVICES}"}, "time": moment, "object": PAYLOAD}
                tally.sent += 1
                status, _ = await asyncio.wait_for(line.ask("/uplinks", json.dumps(event).encode()), PATIENCE_S)
                if status == 200:
                    tally.delivery_s.append(time.monotonic() - due_s)
                else:
                    tally.errors[f"The webhook answered {status}"] += 1

    await asyncio.gather(*(send_some() for _ in range(CONNECTIONS)))
