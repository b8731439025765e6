"""pomarium rescore"""

from typing import TYPE_CHECKING

from cli.console import out as console
from cli.console import progress_bar

if TYPE_CHECKING:
    from scheduler.farm import Farm


def rescore() -> None:
    """Bring the pruning scores up to date, as `serve` does every hour."""
    from scheduler.farm import own_farm

    _rescore(own_farm())


def rescore_after_import(farm: "Farm") -> None:
    from db.prunings import any_recorded

    with farm.database.connect() as conn:
        pruned = any_recorded(conn)
    if pruned:
        _rescore(farm)


def _rescore(farm: "Farm") -> None:
    from scheduler.worker import rescore_now

    with progress_bar("Scoring") as report:
        outcome = rescore_now(farm, report)
    console.print(outcome)
