"""One sensor's stays, and how word of another fits in among them without rewriting the past."""

from dataclasses import dataclass, field, replace
from datetime import date, timedelta

from engine.errors import PomariumError
from engine.scoring.names import Role

DAY = timedelta(1)


@dataclass(frozen=True)
class Stay:
    block_id: int
    tree_id: int | None
    role: str
    first_day: date | None
    last_day: date | None
    where: str = field(default="", compare=False)  # in words

    @property
    def place(self) -> tuple[int, int | None, str]:
        return self.block_id, self.tree_id, self.role

    @property
    def start(self) -> date:
        return self.first_day or date.min

    @property
    def end(self) -> date:
        return self.last_day or date.max

    def overlaps(self, other: "Stay") -> bool:
        return self.start <= other.end and other.start <= self.end

    def excludes(self, other: "Stay") -> bool:
        """A station or a control tree can serve several blocks, and one logger can watch a canopy and its limb."""
        roles = {self.role, other.role}
        if self.place == other.place:
            return True
        if roles == {Role.CANOPY, Role.LIMB}:
            return self.place[:2] != other.place[:2]
        return not (roles == {Role.REFERENCE} or (roles == {Role.CONTROL} and self.block_id != other.block_id))

    def __str__(self) -> str:
        days = (f" {word} {day}" for word, day in (("from", self.first_day), ("to", self.last_day)) if day)
        return self.where + "".join(days)


def with_stay(stays: list[Stay], new: Stay, today: date | None) -> list[Stay]:
    """An undated move counts from `today`, which is None if the new stay is known to be over."""
    same = [each for each in stays if each.place == new.place and each.overlaps(new)]
    if same:
        known = same[-1] if new.first_day is None or new.last_day else same[0]
        first_day = min(known.first_day, new.first_day) if known.first_day and new.first_day else known.first_day
        longer = replace(known, first_day=first_day, last_day=new.last_day or known.last_day)
        return checked([longer if each is known else each for each in stays])
    rivals = [each for each in stays if each.excludes(new)]
    if rivals and today and new.first_day is None and new.last_day is None:
        new = replace(new, first_day=today)
        stays = [each for each in stays if not (each in rivals and each.first_day == today)]
    later = [each.start for each in rivals if each.start > new.start]
    if later and new.last_day is None:
        new = replace(new, last_day=min(later) - DAY)
    left = (
        replace(each, last_day=new.start - DAY)
        if each in rivals and each.last_day is None and each.start < new.start
        else each
        for each in stays
    )
    return checked([*left, new])


def checked(stays: list[Stay]) -> list[Stay]:
    """In order."""
    stays = sorted(stays, key=lambda each: each.start)
    for at, one in enumerate(stays):
        for other in stays[at + 1 :]:
            if one.overlaps(other) and one.excludes(other):
                raise PomariumError(
                    f"it cannot be both in {one} and in {other}. Give `from` and `to` days that do not overlap, "
                    "or correct its places on the Sensors page."
                )
    return stays
