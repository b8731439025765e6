"""The values in a decoded payload, in the shapes that makers' decoders give them."""

import re
from collections.abc import Iterator
from itertools import islice
from math import nan
from typing import Any, NamedTuple

from engine.errors import PomariumError
from scheduler.tables.numbers import PLAIN
from scheduler.words import printable

MAX_FIELDS = 500
SENSECAP_NAMES = {
    "4097": "Air Temperature",
    "4098": "Air Humidity",
    "4099": "Light Intensity",
    "4102": "Soil Temperature",
}
LUX = re.compile(r"light( intensity)?(_?\d+)?", re.IGNORECASE)  # Elsys and SenseCAP give lux without saying so.
PAST = re.compile(r"history|datalog", re.IGNORECASE)  # stored readings, which are not of the uplink's moment
QUOTED_NUMBER = re.compile(rf"\s*(?P<number>{PLAIN})\s*(?P<unit>[^\d\s.:,-]\D{{0,12}}\d?)?\s*")


class Field(NamedTuple):
    name: str
    unit: str
    value: float


def fields_of(payload: dict[str, Any], name: str) -> tuple[Field, ...]:
    fields = list(islice(_walk(payload, ""), MAX_FIELDS + 1))
    if len(fields) > MAX_FIELDS:
        raise PomariumError(f"{name}: a payload is past the limit of {MAX_FIELDS} values. Check the device's decoder.")
    soil_probe = any(field.name.lower() == "temp_soil" for field in fields)
    # Dragino's soil probe has a spare socket, which reads 0 when empty.
    spare = (each._replace(value=nan) if soil_probe and each[::2] == ("TempC_DS18B20", 0) else each for each in fields)
    return tuple({field.name: field for field in spare}.values())


def _walk(node: Any, path: str, unit: str = "") -> Iterator[Field]:
    if isinstance(node, list):
        for each in node:
            if isinstance(each, list) or (isinstance(each, dict) and "measurementValue" in each):
                yield from _walk(each, path)
    elif isinstance(node, dict) and "measurementValue" in node:  # SenseCAP, whose tracker gives light in per cent
        code = str(node.get("measurementId"))
        named = SENSECAP_NAMES.get(code) or str(node.get("type") or f"measurement {code}")
        yield from _walk(node["measurementValue"], named, "%" if code == "4199" else "")
    elif isinstance(node, dict) and "value" in node and path:  # Decentlab
        yield from _walk(node["value"], path, str(node.get("unit") or ""))
    elif isinstance(node, dict):
        for key, child in node.items():
            if not PAST.search(key):
                yield from _walk(child, key if path in ("", "data", "decoded", "payload") else f"{path}_{key}"[:100])
    elif found := QUOTED_NUMBER.fullmatch(str(node)[:64]):
        path = printable(path[:100])
        yield Field(path, found["unit"] or unit[:40] or ("lux" if LUX.fullmatch(path) else ""), float(found["number"]))
