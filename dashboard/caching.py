"""A cache that many open pages can miss at once, as they all do when a scan has been counted."""

from collections.abc import Callable
from functools import cache, lru_cache, partial, wraps
from threading import Lock
from typing import Any, TypeVar, cast

Function = TypeVar("Function", bound=Callable[..., Any])


def shared(most: int) -> Callable[[Function], Function]:
    """Like `lru_cache`, but the first to ask works out the answer, and the rest wait for it."""

    def decorate(function: Function) -> Function:
        @lru_cache(most)
        def slot(*args: Any) -> tuple[Any, Callable[[], Any]]:
            return Lock(), cache(partial(function, *args))

        @wraps(function)
        def answer(*args: Any) -> Any:
            turn, work_out = slot(*args)
            with turn:
                return work_out()

        return cast(Function, answer)

    return decorate
