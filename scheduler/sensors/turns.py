"""Let many requests share one slow call."""

import asyncio
import time
from collections.abc import Awaitable, Callable
from typing import Generic, TypeVar

Item = TypeVar("Item")
Answer = TypeVar("Answer")


class Turns(Generic[Item, Answer]):
    """Whatever is asked during one call shares the next, so no answer is older than its question."""

    def __init__(
        self, call: Callable[[list[Item]], Awaitable[Answer]], rest_s: Callable[[int], float] = lambda items: 0
    ) -> None:
        self.waiting: list[Item] = []
        self._call, self._one_call = call, asyncio.Lock()
        self._rest_s, self._rested_at = rest_s, 0.0

    async def ask(self, item: Item) -> tuple[Answer, int]:
        """With the item's place among those that shared the call."""
        if not (place := len(self.waiting)):
            self._next = asyncio.create_task(self._take_turn())
        self.waiting.append(item)
        return await asyncio.shield(self._next), place

    async def _take_turn(self) -> Answer:
        async with self._one_call:
            await asyncio.sleep(self._rested_at - time.monotonic())
            items, self.waiting = self.waiting, []
            answer = await self._call(items)
            self._rested_at = time.monotonic() + self._rest_s(len(items))
            return answer
