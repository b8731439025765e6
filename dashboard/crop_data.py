"""What the pages read of the crop, cached like the rest by the blocks' revisions."""

import pandas as pd

from dashboard import data
from dashboard.caching import shared
from scheduler.crop.block_crop import BlockCrop, block_crop
from scheduler.farm import Farm
from scheduler.orchard.yields import View


def crop_of(farm: Farm, round_id: int) -> BlockCrop:
    return _crop_of(farm, data.revisions(farm, [data.ledger(farm).rounds.block_id[round_id]]), round_id)


@shared(most=32)
def _crop_of(farm: Farm, at: data.Revisions, round_id: int) -> BlockCrop:
    return data.ask(farm, block_crop, data.ledger(farm), round_id)


def season_crops(farm: Farm, season: int) -> list[BlockCrop]:
    """The best word on each block."""
    return _season_crops(farm, data.revisions(farm), season)


@shared(most=6)
def _season_crops(farm: Farm, at: data.Revisions, season: int) -> list[BlockCrop]:
    ledger, trees = data.ledger(farm), data.figures(farm, at, View(season))
    best = (ledger.rounds_of(block_id, season, calibrated_first=True).index[:1] for block_id, _ in at)
    return [data.ask(farm, block_crop, ledger, round_id, trees) for ids in best for round_id in ids]


def seasons(farm: Farm) -> list[int]:
    """The latest with a crop comes first."""
    rounds = data.ledger(farm).rounds
    ranked = pd.DataFrame({"crop": rounds["rank"] == 2, "season": rounds.season}).sort_values(["crop", "season"])
    return ranked.season[::-1].drop_duplicates().tolist()


def warm_up(farm: Farm) -> None:
    """Read what the map and the Overview show, before anyone asks for it."""
    data.warm_up(farm)
    for season in seasons(farm)[:1]:
        season_crops(farm, season)
