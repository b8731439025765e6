"""What needs a person, each with the page that puts it right."""

from collections import defaultdict
from collections.abc import Iterator
from dataclasses import dataclass, field

import pandas as pd

from dashboard import data
from dashboard.wording import plain
from db import sensors
from db.models.system import Status
from scheduler.crop.block_crop import BlockCrop
from scheduler.crop.ledger import RECOUNTED
from scheduler.crop.summary import Caveat, Step, caveats
from scheduler.farm import Farm
from scheduler.scores.cases import lacking
from scheduler.scores.listing import needing_attention
from scheduler.sensors.health import sensor_states
from scheduler.words import counted, some_of

OVERLOADED = 0.05  # of a block's fruit is over its trees' targets


@dataclass(frozen=True)
class Item:
    words: str  # Markdown
    page: str
    icon: str
    address: dict[str, str] = field(default_factory=dict)


def needs_attention(farm: Farm, season: int | None, crops: list[BlockCrop]) -> list[Item]:
    """The most pressing first."""
    return [
        *_files(farm),
        *_thinning(crops),
        *_prunings(farm),
        *_sensors(farm),
        *_estimates(crops),
        *_blocks(farm, season, crops),
    ]


def _files(farm: Farm) -> Iterator[Item]:
    if failed := (data.unfinished_jobs(farm).status == Status.FAILED).sum():
        yield Item(f"**{counted(failed, 'file')} failed.** See why.", "scans", "error")
    if waiting := len(data.pulse(farm)[2]):
        yield Item(f"**{counted(waiting, 'file')} to be placed,** and in no total until then.", "review", "help")


def _thinning(crops: list[BlockCrop]) -> Iterator[Item]:
    for found in crops:
        over, visit = found.trees.remove, found.round
        if (
            over.sum() > OVERLOADED * found.trees.fruit.sum()
            and pd.isna(visit.harvest_kg)
            and not _thinned_since(found)
        ):
            words = f"**{plain(found.block['name'])}: {counted((over > 0).sum(), 'tree')} over target,**"
            yield Item(f"{words} by {over.sum():,.0f} fruit.", "crop", "content_cut", _address(found, Step.THINNING))


def _thinned_since(found: BlockCrop) -> bool:
    return pd.notna(found.round.thinned) and found.round["last"] < found.round.thinned <= pd.Timestamp.now().date()


def _prunings(farm: Farm) -> Iterator[Item]:
    """Those of the latest season: nothing can be done about older ones."""
    listed = data.all_prunings(farm, data.score_pulse(farm))
    listed, blocks = listed[listed.season == listed.season.max()], data.all_blocks(farm)
    for verdict, own in needing_attention(listed).groupby("verdict", sort=False):
        words = f"**{counted(len(own), 'pruning')}: {verdict}.** In {plain(some_of(list(own.block.unique()), 2))}."
        one = len(own) == 1
        yield Item(words, "pruning" if one else "scores", "content_cut", {"pruning": str(own.index[0])} if one else {})
    for block_id, need in lacking(blocks[blocks.index.isin(listed.block_id.unique())]).items():
        words = f"**{plain(blocks.name[block_id])}: prunings are not scored** until you give {need}."
        yield Item(words, "blocks", "warning", {"block": str(block_id)})


def _sensors(farm: Farm) -> Iterator[Item]:
    for state, own in sensor_states(farm).groupby("state").sensor.unique().items():
        words = f"**{counted(len(own), 'sensor')} {state}:** {plain(some_of(list(own), 3))}."
        yield Item(words, "sensors", "sensors_off", {"part": "coverage"})
    channels, placed = data.ask(farm, sensors.channels), data.ask(farm, sensors.placements)
    if loose := channels.sensor_id[~channels.sensor_id.isin(placed.sensor_id)].nunique():
        yield Item(f"**{counted(loose, 'sensor')} with no place.** Say where each hangs.", "sensors", "wrong_location")


def _estimates(crops: list[BlockCrop]) -> Iterator[Item]:
    """Blocks that lack the same thing share a line, which leads to the first of them."""
    alike = defaultdict[Caveat, list[BlockCrop]](list)
    for found in crops:
        for each in caveats(found):
            alike[each].append(found)
    for each, own in alike.items():
        names = plain(some_of([found.block["name"] for found in own], 2))
        yield Item(f"**{names}: {each.label}.** {each.advice}", "crop", "warning", _address(own[0], each.step))


def _blocks(farm: Farm, season: int | None, crops: list[BlockCrop]) -> Iterator[Item]:
    ledger = data.ledger(farm)
    for found in crops:
        if (newest := ledger.rounds_of(found.block.name, season).index[0]) != found.round.name:
            words = f"**{plain(found.block['name'])}: a newer survey has no hand counts,** so the earlier one is shown."
            yield Item(words, "crop", "edit_note", _address(found, Step.HAND_COUNTS) | {"survey": str(newest)})
    if len(bare := ledger.blocks.name.drop([found.block.name for found in crops])):
        words = f"**{plain(some_of(bare.tolist(), 2))}: no survey of fruit{f' for {season}' * bool(season)}.**"
        yield Item(
            f"{words} See what to scan.", "crop", "route", {"block": str(bare.index[0]), "tab": str(Step.SAMPLE)}
        )
    hand = ledger.hand_counts
    recent = pd.to_datetime(hand.day) >= pd.Timestamp((season or 1900) - 1, 12, 1)
    for block_id, own in hand[recent & hand.unused.notna() & (hand.unused != RECOUNTED)].groupby("block_id"):
        words = f"**{plain(ledger.blocks.name[block_id])}: {counted(len(own), 'hand count')} not used,**"
        address = {"block": str(block_id), "tab": str(Step.HAND_COUNTS)}
        yield Item(f"{words} since {own.unused.iloc[0]}.", "crop", "edit_note", address)
    if doubts := sum(found.trees.doubtful.sum() for found in crops):
        yield Item(f"**{counted(doubts, 'tree')} with doubtful figures.** Accept or correct them.", "review", "flag")


def _address(found: BlockCrop, step: Step) -> dict[str, str]:
    return {"block": str(found.block.name), "survey": str(found.round.name), "tab": str(step)}
