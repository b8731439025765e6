"""pomarium rescore"""

from typing import TYPE_CHECKING

from cli.console import out as console
from cli.console import progress_bar
from scheduler.words import counted

if TYPE_CHECKING:
    from scheduler.farm import Farm


def rescore() -> None:
    """Bring the pruning plans and scores up to date, as `serve` does every hour."""
    from scheduler.farm import own_farm

    update_plans(farm := own_farm())
    _rescore(farm)


def trained_blocks(farm: "Farm") -> object:
    """Different after any change to a block that has a training system."""
    from db.plans import trained

    with farm.database.connect() as conn:
        return trained(conn)


def rescore_after_import(farm: "Farm", trained_before: object) -> None:
    """Plans come first, since their audits start the scores."""
    from db.prunings import any_recorded

    if trained_blocks(farm) != trained_before:
        update_plans(farm)
    with farm.database.connect() as conn:
        pruned = any_recorded(conn)
    if pruned:
        _rescore(farm)


def update_plans(farm: "Farm") -> None:
    from scheduler.worker import plan_now

    with progress_bar("Planning") as report:
        planned = plan_now(farm, report)
    if planned:
        console.print(f"The pruning plans of {counted(planned, 'scan')} are up to date.")


def _rescore(farm: "Farm") -> None:
    from scheduler.worker import rescore_now

    with progress_bar("Scoring") as report:
        outcome = rescore_now(farm, report)
    console.print(outcome)
