"""Which of the records an export covers."""

from dataclasses import dataclass
from datetime import date

import pandas as pd
from sqlalchemy import Connection

from db import blocks
from engine.errors import PomariumError
from scheduler.crop.block_crop import BlockCrop, block_crop
from scheduler.crop.ledger import read_ledger
from scheduler.farm import Farm
from scheduler.orchard.blocks import named_block


@dataclass(frozen=True)
class Scope:
    farm: Farm
    blocks: tuple[str, ...] | None = None  # by default, all
    season: int | None = None
    day: date | None = None  # of one survey
    source: str | None = None  # for a day that has both a scan and a table

    @property
    def names(self) -> list[str] | None:
        return None if self.blocks is None else list(self.blocks)

    def block_ids(self, conn: Connection) -> list[int]:
        if self.blocks is None:
            return list(blocks.all_blocks(conn).index)
        return [named_block(conn, name) for name in self.blocks]

    def surveys(self, conn: Connection, listed: pd.DataFrame) -> pd.DataFrame:
        """Those of a `survey_list` that it covers."""
        listed = listed[listed.block_id.isin(self.block_ids(conn)) & ~listed.withdrawn]
        for column, wanted in (("season", self.season), ("day", self.day), ("source", self.source)):
            listed = listed if wanted is None else listed[listed[column] == wanted]
        return listed

    def crops(self, *, calibrated_first: bool = False) -> list[BlockCrop]:
        """For each block, by the round that best stands for its crop."""
        with self.farm.database.connect() as conn:
            ledger, found = read_ledger(conn), []
            for block_id, own in self.surveys(conn, ledger.surveys).dropna(subset="round_id").groupby("block_id"):
                rounds = ledger.rounds_of(block_id, calibrated_first=calibrated_first).index
                found.append(block_crop(conn, ledger, rounds[rounds.isin(own.round_id)][0]))
        if not found:
            raise PomariumError("No survey of fruit fits that. Import a scan, or check the block, season and date.")
        return found
