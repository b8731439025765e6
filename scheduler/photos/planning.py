"""A stored photo's plan, by its block's present rules."""

from dataclasses import dataclass

import pandas as pd
from sqlalchemy import Connection

from db import audits, plans
from engine.errors import PomariumError
from engine.pruning.rules import Rules
from engine.trim.found import Found
from engine.trim.plans import PhotoPlan, plan_photo
from scheduler.farm import Farm
from scheduler.learning.versions import in_use, stored_scheme
from scheduler.photos.intake import branches_file
from scheduler.plans.book import block_rules, pruning_year
from scheduler.words import counted


@dataclass(frozen=True, eq=False)
class Planned:
    found: Found
    plan: PhotoPlan | None  # None while its block has no training system
    notes: list[str]
    spent: float = 0.0  # the share of its wood that the tree had lost that year


def plan_stored(farm: Farm, photo: pd.Series) -> Planned:
    found = Found.load(branches_file(farm, photo.sha256))
    with farm.database.connect() as conn:
        if (rules := block_rules(conn).get(photo.block_id)) is None:
            return Planned(found, None, [])
        spent, version = _removed_that_year(conn, photo, rules), in_use(conn)
    scheme = stored_scheme(farm, version) if version else None
    notes = [f"This tree was pruned earlier in the year, and {spent:.0%} counts against its limit."] * (spent > 0)
    trunk_mm = next((float(mm) for mm in (photo.trunk_diameter_mm, photo.scanned_trunk_mm) if mm > 0), None)
    try:
        plan = plan_photo(found, rules, trunk_mm, spent, scheme, photo.kept or ())
    except PomariumError as error:  # The diameter cannot be this tree's.
        plan, notes = plan_photo(found, rules, None, spent, scheme, photo.kept or ()), [*notes, str(error)]
    if departures := len(plan.plan.departures):
        notes.append(f"What this farm's plans have learned changes {counted(departures, 'limb')} here.")
    return Planned(found, plan, notes, spent)


def _removed_that_year(conn: Connection, photo: pd.Series, rules: Rules) -> float:
    """As for a scan, a pruning of unknown share is taken to have used up the year's limit."""
    southern = bool(plans.all_rules(conn).lat[photo.block_id] < 0)
    own = audits.prunings_of(conn, [] if pd.isna(photo.tree_id) else [photo.tree_id])
    own = own[own.tree_id.notna() | own.block_id.isin([photo.block_id])].sort_values("tree_id", na_position="first")
    year = pruning_year(photo.day, southern)
    past = {
        x.day: x.removed_share for x in own.itertuples() if x.day < photo.day and pruning_year(x.day, southern) == year
    }
    shares = pd.Series(past.values(), dtype=float)
    return float(max(shares.sum(), shares.isna().any() * rules["most_removed"] / 100))
