"""The tables. Times are UTC. Importing this package puts every one of them in `Base.metadata`."""

from db.models import accounts, captures, crop, learning, orchard, photos, plans, prunings, sensors, sources, system
from db.models.base import Base

__all__ = [
    "Base",
    "accounts",
    "captures",
    "crop",
    "learning",
    "orchard",
    "photos",
    "plans",
    "prunings",
    "sensors",
    "sources",
    "system",
]
