"""LoRaWAN uplinks from The Things Stack and ChirpStack, live or saved."""

import hashlib
import json
from collections.abc import Iterator, Mapping, Sequence
from contextlib import suppress
from dataclasses import dataclass
from datetime import UTC, datetime
from functools import lru_cache
from typing import Any

import numpy as np
import pandas as pd

from engine.errors import PomariumError
from scheduler.loggers.channels import LONGEST_SENSOR, MAX_VARIABLES, Channel, channel, check_mapping, settle
from scheduler.loggers.payloads import Field, fields_of
from scheduler.loggers.readings import Readings, gather, rows_of
from scheduler.loggers.values import Recorded, without_codes
from scheduler.unpacking import json_documents
from scheduler.words import one_line

MAX_MESSAGE_BYTES = 256 << 10
MAX_CLOCK_GAP_S = 60
EARLIEST_S = 1_420_070_400  # 2015, when LoRaWAN began; a clock that was never set gives 1970, 1980 or 2000
LATEST_S = 7_258_118_400  # 2200
NOT_AN_UPLINK = "Send the JSON that The Things Stack or ChirpStack makes, not Protobuf."


@dataclass(frozen=True)
class Server:
    """Where a network server puts things, as dotted paths, best first."""

    name: str
    device: tuple[str, ...]
    uplink: tuple[str, ...]  # Only an uplink has one of these. A counter of zero is left out, so none is relied on.
    time: tuple[str, ...]
    payload: tuple[str, ...]
    frame: tuple[str, ...]  # what two deliveries of one uplink share


SERVERS = (
    Server(
        "The Things Stack",
        device=("end_device_ids.device_id", "end_device_ids.dev_eui"),
        uplink=("uplink_message",),
        time=("received_at", "uplink_message.received_at"),
        payload=("uplink_message.decoded_payload", "uplink_message.normalized_payload.0"),
        frame=("uplink_message.f_cnt", "uplink_message.frm_payload"),
    ),
    Server(
        "ChirpStack",
        device=("deviceInfo.deviceName", "deviceInfo.devEui", "deviceName", "devEUI"),
        uplink=("fPort", "data", "object", "objectJSON", "fCnt", "rxInfo"),
        time=("time", "publishedAt"),
        payload=("object", "objectJSON"),
        frame=("fCnt", "data"),
    ),
)


@dataclass(frozen=True)
class Uplink:
    id: str  # the same for every delivery of one uplink
    server: str
    device: str
    time: int | None  # UTC seconds; None if the server gave no sound time, and then there are no rows
    fields: tuple[Field, ...] | None  # None unless a decoder had turned its bytes into values


def read_uplink(message: bytes) -> Uplink | None:
    """None for a join, a status report or any other event that is not an uplink."""
    name = "The message"
    if len(message) > MAX_MESSAGE_BYTES:
        raise PomariumError(f"{name} is past the limit of {MAX_MESSAGE_BYTES >> 10} kB. Send one uplink at a time.")
    documents = list(_documents(message.decode("utf-8-sig", "replace"), name))
    if len(documents) != 1:
        raise PomariumError(f"{name} does not hold exactly one event. {NOT_AN_UPLINK}")
    return _event(documents[0], name)


def uplink_rows(uplinks: Sequence[Uplink]) -> pd.DataFrame:
    """As in Readings. Many uplinks take little longer than one."""
    return rows_of(_recorded(uplinks, {}))


def read_saved_uplinks(text: str, name: str, mapping: Mapping[str, str]) -> Readings:
    """One event, a list of them, or one on each line."""
    found = [_event(document, name) for document in _documents(text, name)]
    events = list({event.id: event for event in found if event}.values())
    if len(keys := {field.name for event in events for field in event.fields or ()}) > MAX_VARIABLES:
        raise PomariumError(f"{name}: it is past the limit of {MAX_VARIABLES:,} quantities. Check the decoders.")
    check_mapping(mapping, keys, name)
    left_out = {
        "Events that are not uplinks": found.count(None),
        "Repeated uplinks": len(found) - found.count(None) - len(events),
        "Uplinks with no decoded payload": sum(event.fields is None for event in events),
        "Uplinks with no time from the network server": sum(event.time is None for event in events),
    }
    notes = [f"{what}, left out: {count:,}." for what, count in left_out.items() if count]
    return gather(_recorded(events, mapping), notes, events[0].server if events else "uplinks")


def _documents(text: str, name: str) -> Iterator[Any]:
    for document in json_documents(text, name, NOT_AN_UPLINK):
        yield from document if isinstance(document, list) else [document]


def _first(document: Any, *paths: str) -> Any:
    for path in paths:
        found = document
        for step in path.split("."):
            if isinstance(found, list):
                found = {"0": found[0]} if found else {}
            found = found.get(step) if isinstance(found, dict) else None
        if found not in (None, ""):
            return found
    return None


def _event(document: Any, name: str) -> Uplink | None:
    # The Things Stack wraps an event in "result" in its storage, and in "data" in its console.
    for event in (document, _first(document, "result"), _first(document, "data")):
        for server in SERVERS:
            if not isinstance(device := _first(event, *server.device), str):
                continue
            if _first(event, *server.uplink) is None or _first(event, "queueItemId", "fCntDown", "error") is not None:
                return None
            device, time = one_line(device)[:LONGEST_SENSOR], _time(event, server)
            payload = _first(event, *server.payload)
            if isinstance(payload, str):  # ChirpStack 3 sends JSON inside JSON.
                payload = next(_documents(payload, name), None)
            frame = json.dumps(
                [device, time, *(_first(event, path) or 0 for path in server.frame), payload], sort_keys=True
            )
            fields = fields_of(payload, name) if isinstance(payload, dict) and payload else None
            return Uplink(hashlib.sha256(frame.encode()).hexdigest()[:32], server.name, device, time, fields)
    raise PomariumError(f"{name}: this is not an event from a LoRaWAN device. {NOT_AN_UPLINK}")


def _time(event: Any, server: Server) -> int | None:
    """ChirpStack's own time may be a gateway's, so it is checked against the moment that the server got the frame."""
    stated = next(filter(None, (_seconds(_first(event, path)) for path in server.time)), None)
    received = _seconds(_first(event, "rxInfo.0.nsTime"))
    return received if received and abs((stated or 0) - received) > MAX_CLOCK_GAP_S else stated


def _seconds(text: Any) -> int | None:
    with suppress(TypeError, ValueError, OverflowError):
        moment = datetime.fromisoformat(text)
        seconds = int(moment.replace(tzinfo=moment.tzinfo or UTC).timestamp())
        return seconds if EARLIEST_S <= seconds < LATEST_S else None
    return None


def _recorded(events: Sequence[Uplink], mapping: Mapping[str, str]) -> list[Recorded]:
    """Each uplink is settled by its own fields alone, so that it reads the same live as from a file."""
    choices = tuple(mapping.items())
    cells: dict[Channel, list[tuple[str, int, float]]] = {}
    for event in events:
        if event.fields and event.time:
            layout = tuple((field.name, field.unit) for field in event.fields)
            for each, field in zip(_channels(layout, choices), event.fields, strict=True):
                cells.setdefault(each, []).append((event.device, event.time, field.value))
    found = []
    for each, rows in cells.items():
        devices, times, values = zip(*rows, strict=True)
        found += without_codes([Recorded(each, pd.Categorical(devices), np.array(times, np.int64), np.array(values))])
    return found


@lru_cache(256)
def _channels(layout: tuple[tuple[str, str], ...], choices: tuple[tuple[str, str], ...]) -> list[Channel]:
    return settle([channel(key, key, under=unit) for key, unit in layout], dict(choices))
