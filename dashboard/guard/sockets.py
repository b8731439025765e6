"""End an open page when its login does."""

import time
from collections.abc import Awaitable, Callable
from contextlib import suppress

from anyio import move_on_after
from sqlalchemy.exc import SQLAlchemyError
from starlette.types import Message, Receive, Send
from streamlit.proto.AuthRedirect_pb2 import AuthRedirect
from streamlit.proto.ForwardMsg_pb2 import ForwardMsg

from dashboard.guard.sign_in import LOGIN
from scheduler.access.acting import Actor

IDLE_CHECK_S, AT_ONCE_S = 2, 0.001


class WatchedSocket:
    """The login is looked up again before each message from the browser is passed on, and while it sends none."""

    def __init__(self, receive: Receive, send: Send, who: Actor, who_now: Callable[[], Awaitable[Actor | None]]):
        self._receive, self._send, self.who, self.who_now = receive, send, who, who_now
        self.ended, self.checked_s = False, 0.0

    async def receive(self) -> Message:
        while True:
            message, asked_s = None, time.monotonic()
            with move_on_after(IDLE_CHECK_S):
                message = await self._receive()
            if message and message["type"] != "websocket.receive":
                return message
            # Messages that piled up during one check share it, or a busy server would fall ever further behind.
            if message and time.monotonic() < min(asked_s + AT_ONCE_S, self.checked_s + IDLE_CHECK_S / 2):
                return message
            try:
                if await self.who_now() != self.who:
                    return await self._end(to_sign_in=True)
            except SQLAlchemyError:  # The browser connects again by itself, once the database is back.
                return await self._end(to_sign_in=False)
            self.checked_s = time.monotonic()
            if message:
                return message

    async def send(self, message: Message) -> None:
        with suppress(OSError):  # The browser has left, and `receive` will say so after what it had still sent.
            if not self.ended:
                await self._send(message)

    async def _end(self, *, to_sign_in: bool) -> Message:
        if to_sign_in:
            leave = ForwardMsg(auth_redirect=AuthRedirect(url=LOGIN))
            await self.send({"type": "websocket.send", "bytes": leave.SerializeToString()})
        self.ended = True
        with suppress(OSError):
            await self._send({"type": "websocket.close", "code": 1008})
        return {"type": "websocket.disconnect", "code": 1008}
