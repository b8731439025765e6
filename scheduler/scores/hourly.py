"""Hourly means, from their cache where it is still good and from the readings where it is not."""

from collections import defaultdict
from collections.abc import Iterable
from typing import Any

import numpy as np
from sqlalchemy import Connection

from db import hourly
from engine.arrays import Floats
from engine.scoring.cleaning import dense, hour_start_s, hourly_means

RUN_HOURS = 32 * 24
CHANNELS_A_QUERY = 32  # At a reading a minute, that is 1.5 million rows.
NOTHING = np.empty(0)


class HourlyMeans:
    """Of some channels at one longitude, each over some solar hours. `fresh` holds rows for the cache."""

    def __init__(self, conn: Connection, longitude: float, wanted: Iterable[tuple[int, str, range]]) -> None:
        self.fresh: list[dict[str, Any]] = []
        self._longitude = longitude
        self._runs: dict[tuple[int, int], Floats] = {}
        self._quantities: dict[int, str] = {}
        ends: dict[int, dict[int, int]] = defaultdict(dict)
        for channel, quantity, hours in wanted:
            self._quantities[channel] = quantity
            for start in _run_starts(hours):
                ends[start][channel] = max(ends[start].get(channel, start), min(hours.stop, start + RUN_HOURS))
        for start, own in ends.items():
            self._load(conn, start, own)

    def over(self, channel: int, hours: range) -> Floats:
        pieces = [self._runs[channel, at][max(hours.start - at, 0) : hours.stop - at] for at in _run_starts(hours)]
        return np.concatenate(pieces or [NOTHING])

    def _load(self, conn: Connection, start: int, ends: dict[int, int]) -> None:
        start_s = int(hour_start_s(start, self._longitude))
        cached, lacking = hourly.cached(conn, ends, start_s), defaultdict(list)
        for channel, end in ends.items():
            until_s, means = cached.get(channel, (start_s, b""))
            good = max(until_s - start_s, 0) // 3600
            self._runs[channel, start] = np.frombuffer(means, "<f8", good)
            if start + good < end:
                lacking[range(start + good, end)].append(channel)
        for hours, channels in lacking.items():
            for at in range(0, len(channels), CHANNELS_A_QUERY):
                self._extend(conn, start, start_s, channels[at : at + CHANNELS_A_QUERY], hours)

    def _extend(self, conn: Connection, start: int, start_s: int, channels: list[int], hours: range) -> None:
        first_s, end_s = (start_s + 3600 * (hour - start) for hour in (hours.start, hours.stop))
        ids, time_s, value = hourly.readings_between(conn, channels, first_s, end_s)
        for channel in channels:
            own = slice(*ids.searchsorted([channel, channel + 1]))
            more = dense(*hourly_means(time_s[own], value[own], self._quantities[channel], self._longitude), hours)
            means = self._runs[channel, start] = np.concatenate([self._runs[channel, start], more], dtype="<f8")
            self.fresh.append(
                {"channel_id": channel, "start_s": start_s, "good_until_s": end_s, "means": means.tobytes()}
            )


def _run_starts(hours: range) -> range:
    return range(hours.start - hours.start % RUN_HOURS, hours.stop, RUN_HOURS) if hours else range(0)
