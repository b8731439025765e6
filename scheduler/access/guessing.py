"""Slow down the guessing of passwords. It is the guesser who waits, and never the account."""

import ipaddress
import time
from collections.abc import Callable

FREE_TRIES, LONGEST_WAIT_S, REMEMBERED_S = 5, 60, 3600


class Guesses:
    """After a guesser's free tries, each wrong one doubles its wait."""

    def __init__(self, clock: Callable[[], float] = time.monotonic) -> None:
        self.clock = clock
        self.tried_s: dict[str, list[float]] = {}

    def begin(self, guesser: str) -> float:
        """The seconds still to wait. With none, the try counts as wrong from now, so that a burst gains nothing."""
        now_s = self.clock()
        tries = [at_s for at_s in self.tried_s.get(guesser, []) if now_s - at_s < REMEMBERED_S]
        if len(tries) >= FREE_TRIES:
            wait_s = tries[-1] + min(2 ** (len(tries) - FREE_TRIES + 1), LONGEST_WAIT_S) - now_s
            if wait_s > 0:
                return wait_s
        self.tried_s = {key: each for key, each in self.tried_s.items() if each and now_s - each[-1] < REMEMBERED_S}
        self.tried_s[guesser] = [*tries, now_s]
        return 0

    def forgive(self, guesser: str) -> None:
        """Only the try that was right, or one account's password would buy more guesses at another's."""
        del self.tried_s.get(guesser, [])[-1:]


def network_of(address: str) -> str:
    """One IPv6 subscriber has a whole /64 to choose from."""
    try:
        parsed = ipaddress.IPv6Address(address)
    except ValueError:
        return address
    return str(parsed.ipv4_mapped or ipaddress.IPv6Network((int(parsed), 64), strict=False))
