"""Choices that hold for the whole farm."""

from dataclasses import dataclass, fields

from db import settings
from db.connect import writing
from scheduler.farm import Farm


@dataclass(frozen=True)
class Settings:
    us_units: bool = False
    satellite: bool = False  # Each tile that is asked for tells its server where the farm is.
    rescore_minutes: int = 60


def read_settings(farm: Farm) -> Settings:
    with farm.database.connect() as conn:
        stored = settings.all_settings(conn)
    return Settings(**{each.name: stored[each.name] for each in fields(Settings) if each.name in stored})


def change_setting(farm: Farm, name: str, value: bool | int) -> None:
    with writing(farm.database) as conn:
        settings.put(conn, name, value)
