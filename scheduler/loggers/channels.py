"""Settle what a logger's columns measure, and which probe each belongs to, from all its headings together."""

import re
from collections import Counter
from collections.abc import Iterable, Mapping
from dataclasses import dataclass, replace

from engine.errors import PomariumError
from scheduler.loggers.quantities import HUMIDITY, PLACES, SOME_TEMPERATURE, TEMPERATURE, meaning_of, unit_in
from scheduler.tables.headings import squeezed
from scheduler.words import one_line

IGNORE = "ignore"
LONGEST_SENSOR, LONGEST_HEADING = 200, 500  # characters
MAX_VARIABLES = 2000
SERIALS = re.compile(r"\((?:LGR S/N|SEN S/N|LBL|S/N).*\)|\(\)|\([A-Z]+-[\w-]+ \d+:[\d-]+\)", re.IGNORECASE)  # HOBO's
OF_SOIL = re.compile(r"(water_content|moisture|vwc|ec)(_|$)")


@dataclass(frozen=True)
class Channel:
    column: str  # the heading
    key: str  # the heading made distinct, as a mapping names it
    index: int | None  # the column's place, from 0
    quantity: str
    unit: str
    label: str  # tells its probe from the logger's others
    suffix: str = ""  # the label, where the sensor's name needs it
    note: str = ""


def channel(column: str, key: str, index: int | None = None, under: str = "", port: str = "") -> Channel:
    column, under = column[:LONGEST_HEADING], under[:LONGEST_HEADING]
    given = re.search(r"LBL: *([^,)]*)", column, re.IGNORECASE)
    place = next((name for name in ("soil", "water", "leaf") if given and PLACES[name].search(given[1])), "")
    meaning = meaning_of(f"{SERIALS.sub('', column)} {place}", under)
    probe = re.search(r"(?:SEN S/N: *|\([A-Z]+-[\w-]+ \d+:)(\w+)", column, re.IGNORECASE)
    label = one_line(probe[1] if probe else port or meaning.label)
    return Channel(column, key, index, meaning.quantity, meaning.unit, label[:LONGEST_SENSOR])


def check_mapping(mapping: Mapping[str, str], keys: Iterable[str], name: str) -> None:
    known = {squeezed(key) for key in keys}
    for heading, choice in mapping.items():
        if squeezed(heading) not in known:
            raise PomariumError(f'{name}: no column is headed "{heading}". `pomarium inspect` lists the columns.')
        quantity, _, unit = choice.partition(" ")
        if not re.fullmatch(r"[a-z][a-z\d_]{0,59}", quantity) or (unit and not unit_in(unit)):
            raise PomariumError(f'{name}: "{choice}" is not a quantity. Use one such as air_temperature, or ignore.')


def settle(channels: list[Channel], mapping: Mapping[str, str]) -> list[Channel]:
    """The same channels in the same order, with the user's choices applied and no temperature left open.

    Names are given before ignored channels are dropped, so that ignoring one does not rename another.
    """
    choices = {squeezed(heading): choice.partition(" ") for heading, choice in mapping.items()}
    partners = _partners(channels)
    air_known = bool(partners) or any(each.quantity == TEMPERATURE for each in channels)
    soil_probe = any(OF_SOIL.match(each.quantity) for each in channels)
    soil_probe &= not any(each.quantity == "soil_temperature" for each in channels)
    settled, ignored = [], set()
    for at, each in enumerate(channels):
        quantity, _, unit = choices.get(squeezed(each.key), ("", "", ""))
        if quantity == IGNORE:
            ignored.add(at)
        if quantity not in ("", IGNORE):
            each = replace(each, quantity=quantity, unit=unit_in(unit) or each.unit)
        elif each.quantity == SOME_TEMPERATURE:
            each = _place_temperature(each, at in partners.values(), air_known, soil_probe)
        settled.append(replace(each, label=channels[partners[at]].label) if at in partners else each)
    return [replace(each, quantity=IGNORE) if at in ignored else each for at, each in enumerate(_named(settled))]


def _partners(channels: list[Channel]) -> dict[int, int]:
    """For each humidity, the temperature from the same probe: it has the same label, or else stands beside it."""
    humid = [at for at, each in enumerate(channels) if each.quantity == HUMIDITY]
    free = [at for at, each in enumerate(channels) if each.quantity in (TEMPERATURE, SOME_TEMPERATURE)]
    labels = [re.sub(r"^ch ?\d+$", "", each.label.casefold()) for each in channels]  # A probe has two channels.
    partners = {}
    for at in humid:
        alike = [other for other in free if labels[other] == labels[at] or len(humid) == len(free) == 1]
        if len(humid) == 1 and not labels[at]:  # It goes with the temperature that is said to be the air's.
            alike = [other for other in free if channels[other].quantity == TEMPERATURE][:1] or alike
        if alike:
            partners[at] = min(alike, key=lambda other: abs(other - at))
            free.remove(partners[at])
    return partners


def _place_temperature(each: Channel, paired: bool, air_known: bool, soil_probe: bool) -> Channel:
    if paired:
        quantity, why = TEMPERATURE, "it comes with a humidity"
    elif soil_probe:
        quantity, why = "soil_temperature", "it has no humidity, and the logger measures the soil"
    elif air_known:
        quantity, why = "other_temperature", "another column is the air's"
    else:
        quantity, why = TEMPERATURE, "nothing suggests otherwise"
    return replace(each, quantity=quantity, note=f'"{each.key}" is read as {quantity.replace("_", " ")}, since {why}.')


def _named(channels: list[Channel]) -> list[Channel]:
    """Probes of which a logger has several get a suffix: their labels if those differ, or else 1, 2, 3."""
    counts = Counter(each.quantity for each in channels)
    labels = Counter((each.quantity, each.label) for each in channels)
    clashing = {quantity for (quantity, _), count in labels.items() if count > 1}
    several_airs = max(counts[TEMPERATURE], counts[HUMIDITY]) > 1
    seen: Counter[str] = Counter()
    named = []
    for each in channels:
        seen[each.quantity] += 1
        several = several_airs if each.quantity in (TEMPERATURE, HUMIDITY) else counts[each.quantity] > 1
        label = str(seen[each.quantity]) if each.quantity in clashing else each.label
        named.append(replace(each, suffix=label if several else ""))
    return named
