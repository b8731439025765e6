"""Drop a page's timed refresh that crosses a move to another page.

Streamlit would queue it behind the move, run it as the old page, and leave the browser blank.
"""

import time
from dataclasses import dataclass

from starlette.types import ASGIApp, Message, Receive, Scope, Send
from streamlit.proto.BackMsg_pb2 import BackMsg
from streamlit.proto.ForwardMsg_pb2 import ForwardMsg

LONGEST_RUN_S = 10  # A run that Streamlit declines is never reported as finished.
LARGEST_NOTICE_BYTES = 20_000  # Anything larger is a table or a picture, and not worth parsing.


@dataclass
class Visit:
    page: str | None = None
    busy_until_s: float = 0

    def note_sent(self, message: ForwardMsg) -> None:
        if message.HasField("navigation"):
            self.page = message.navigation.page_script_hash
        elif message.HasField("script_finished") and message.script_finished != ForwardMsg.FINISHED_EARLY_FOR_RERUN:
            self.busy_until_s = 0

    def lets_in(self, message: BackMsg) -> bool:
        if message.rerun_script.is_auto_rerun:
            return message.rerun_script.page_script_hash == self.page and time.monotonic() > self.busy_until_s
        if message.HasField("rerun_script"):
            self.busy_until_s = time.monotonic() + LONGEST_RUN_S
        return True


class TimelyRefreshes:
    def __init__(self, app: ASGIApp) -> None:
        self.app = app

    async def __call__(self, scope: Scope, receive: Receive, send: Send) -> None:
        visit = Visit()

        async def timely() -> Message:
            while (content := (message := await receive()).get("bytes")) and not visit.lets_in(
                BackMsg.FromString(content)
            ):
                pass
            return message

        async def noted(message: Message) -> None:
            if 0 < len(content := message.get("bytes") or b"") <= LARGEST_NOTICE_BYTES:
                visit.note_sent(ForwardMsg.FromString(content))
            await send(message)

        await self.app(scope, *((timely, noted) if scope["type"] == "websocket" else (receive, send)))
