"""What a heading says was measured, and in which unit."""

import re
import unicodedata
from dataclasses import dataclass

from scheduler.tables.headings import words

PAR, TEMPERATURE, HUMIDITY, ANGLE = SCORED = ("par", "air_temperature", "relative_humidity", "branch_angle")
SOME_TEMPERATURE = "temperature"  # of what, the heading does not say
UMOL = "µmol/m²/s"


def _any(pattern: str) -> re.Pattern[str]:
    return re.compile(rf"(?<![^\W\d_])(?:{pattern})(?![^\W\d_])", re.IGNORECASE)


_PER_AREA = r"(?:[ _/·⋅.*^()−\d-]*(?:m|sec|s)(?:[ ^−-]?[−-]?[12])?)"
UNITS = {  # The first that matches counts. A heading in one of the last few is never scored.
    "°F": _any(r"[°º˚*] ?f|deg(?:rees?)?[ _]?f|fahrenheit"),
    "°C": _any(r"[°º˚*o]c|° c|deg(?:rees?)?[ _]?c|celsius"),
    "K": _any(r"kelvin|(?<=[(\[])k(?=[)\]])"),
    UMOL: _any(rf"(?:[uμ]|micro)(?:mol(?:e?s)?|e|einsteins?)(?![ /]?mol){_PER_AREA}*"),
    "klux": _any("klu?x"),
    "lux": _any("lu?x"),
    "lum/ft²": _any(r"lum(?:ens?)?/ft\^?2|fc|foot.?candles?"),
    "W/m²": _any(r"w[ /_]?m[ ^−-]*2"),
    "%": re.compile(r"%|(?<![a-z])(?:percent|pct)(?![a-z])", re.IGNORECASE),
    "fraction": _any("fraction"),
    "rad": _any(r"radians?|(?<=[(\[])rad(?=[)\]])"),
    "°": _any(r"deg(?:rees?)?|°"),
    "other": _any(r"mv|volts?|[kh]pa|mbar|mm(?:/h)?|k?g/m\^?3|m3/m3|m?mol|ppm|k?ohms?|[um]s/cm|raw"),
}
LIGHT_UNITS = ("klux", "lux", "lum/ft²")
FITTING_UNITS = {
    PAR: ("", UMOL, "W/m²", *LIGHT_UNITS),
    SOME_TEMPERATURE: ("", "°C", "°F", "K", "°"),
    HUMIDITY: ("", "%", "fraction"),
    ANGLE: ("", "°", "rad"),
}
NAMES = {
    PAR: _any(r"par(?:in|avg)?|ppfd?|quantum|photosynthetic[a-z]*(?:[ _]active[ _]radiation)?"),
    HUMIDITY: _any(r"rh(?:avg|mean|out)?|(?:rel)?hum(?:i|id[a-zéy]+|edad)?|umid[a-zà]+|[a-z]*feuchte?(?:igkeit)?|湿度"),
    SOME_TEMPERATURE: _any(r"(?:air|luft|soil|boden|p)?temp(?:[cf]|[eé]rat[a-z]+)?|tair|airt[cf]?|tsoil|温度"),
    ANGLE: _any(r"angle|(?:branch|limb)[ _](?:tilt|inclination)"),
}
SHORT_TEMPERATURE = _any(r"t[acf]?|tavg|tmean")
SHORT_HUMIDITY = _any("hr|rf|ur|rv")
LIGHT = _any(r"light(?: intensity)?|illum[a-z]*|ill|lumin[a-z]+")
AIR = _any(r"air(?:t[cf]?|temp[a-z]*)?|tair|ta|out(?:side|door)?|ambient|canopy|luft[a-z]*|aire|aria|ar|sht")
PLACES = {
    "soil": _any(r"soil[a-z]*|tsoil|ground|substrate|boden[a-z]*|suelo|suolo|sol|solo|terreno"),
    "water": _any(r"water|wasser[a-z]*|agua|eau"),
    "leaf": _any("leaf|blatt[a-z]*"),
    "logger": _any(r"logger temp[a-z]*|ptemp[a-z]*|panel|internal|board|cpu|mcu|batt[a-z]*|enclosure|body|chip"),
    "indoor": _any(r"(?:inside|indoors?|int|interior|innen[a-z]*)(?!.*canopy)|^in(?= (?:temp|hum))|in$"),
    "surface": _any("surface|ir|target|fruit|bud|trunk|stem"),
    "probe": _any("ds"),
}
DERIVED = _any(
    r"max[a-z]*|min(?:imum)?(?<!\d min)(?<!\dmin)|tm[xn]|std[a-z]*|sd|tot(?:al)?|sum|dli|integral|accumulated|range|"
    r"dew[a-z]*|dp|td|taupunkt|roc[ií]o|ros[ée]e|bulb|chill|index|heat|thw|thsw|feels|apparent|gdd|days|abs[a-z]*|"
    r"specific|diff[a-z]*|delta|flags?|qc|status|alarm|error|offset|threshold|mult[a-z]*|reflected|"
    r"wind|sun(?= angle)|solar(?= angle)|zenith|azimuth|(?<=angle )[xyz]"
)
EXTREME = re.compile(r"(hi|high|lo|low) ", re.IGNORECASE)  # but "PAR low" is a height in the canopy
FILLER = _any(
    r"avg|average|mean|smp|rel|relative|air|branch|limb|den|sht ?\d*|sensor$|sensor(?= \d)|value|in|[cf]$|[cf](?= sht)"
)


@dataclass(frozen=True)
class Meaning:
    quantity: str
    unit: str  # a key of UNITS, or "" if none is stated
    label: str  # what is left to tell this probe from others: the "3" of "PAR_Avg(3)"


def unit_in(text: str) -> str:
    text = unicodedata.normalize("NFKC", text)
    return next((unit for unit, pattern in UNITS.items() if pattern.search(text)), "")


def meaning_of(heading: str, under: str = "") -> Meaning:
    """`under` is what the file says below the heading: its unit, and whether it is a mean, a maximum or a total."""
    heading = re.sub(r"(?<=[^\W\d_])(?=[°˚])", " ", unicodedata.normalize("NFKC", heading))
    unit = unit_in(under) or unit_in(heading)
    text = re.sub(r"\bin +\x00|\x00", " ", UNITS[unit].sub("\x00", heading)) if unit else heading
    text = " ".join(re.sub(r"(?<=[a-z]{2})(?=[A-Z])|[_()\[\],:]", " ", text).split()).strip("- ")
    quantity, named = _quantity(text, unit)
    if quantity == SOME_TEMPERATURE and unit in ("", "°"):
        letter = re.search(r"(?:\b|temp|\bt|airt)([cf])\b", f"{text} {under}", re.IGNORECASE)
        unit = f"°{letter[1].upper()}" if letter else ""
    if named is LIGHT and not unit and "light" not in text.lower():
        unit = "lux"
    if heading.startswith("RH Relative"):  # METER's name for a share of one
        unit = "fraction"
    label = " ".join(FILLER.sub(" ", " ".join(named.sub(" ", text).split()) if named else text).split()).strip("-./ ")
    place = next((place for place, pattern in PLACES.items() if pattern.search(text)), None)
    derived = DERIVED.search(text) or re.search(r"(?i)\b(max|min|tot|std|tmx|tmn)\b", under)
    if not quantity or derived or (quantity != PAR and EXTREME.match(text)):
        return Meaning(other_name(text), unit, "")
    if place and quantity in (SOME_TEMPERATURE, HUMIDITY):
        return Meaning(f"{place}_{'humidity' if quantity == HUMIDITY else quantity}", unit, label)
    return Meaning(TEMPERATURE if quantity == SOME_TEMPERATURE and AIR.search(text) else quantity, unit, label)


def other_name(text: str) -> str:
    """A name for what is kept but not scored."""
    name = re.sub(r"^ch \d+ ", "", words(text)).replace("%", "").strip().replace(" ", "_")[:60] or "value"
    return f"other_{name}" if name in (*SCORED, SOME_TEMPERATURE) else name


def _quantity(text: str, unit: str) -> tuple[str, re.Pattern[str] | None]:
    """The quantity, and the pattern of the word that names it."""
    named = [
        *NAMES.items(),
        (SOME_TEMPERATURE, SHORT_TEMPERATURE),
        *[(HUMIDITY, SHORT_HUMIDITY)] * (unit == "%" or text in ("HR", "UR")),
        *[(PAR, LIGHT)] * (unit != "W/m²"),
    ]
    for quantity, pattern in named:
        if pattern.search(text) and unit in FITTING_UNITS[quantity]:
            return quantity, pattern
    return PAR if unit in (UMOL, *LIGHT_UNITS) else SOME_TEMPERATURE if unit in ("°C", "°F") else "", None
