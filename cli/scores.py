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
    """Plans come first, since their audits start the scores."""
    from db.plans import all_rules
    from db.prunings import any_recorded
    from scheduler.words import counted
    from scheduler.worker import plan_now

    with farm.database.connect() as conn:
        pruned, trained = any_recorded(conn), len(all_rules(conn))
    if trained:
        with progress_bar("Planning") as report:
            planned = plan_now(farm, report)
        if planned:
            console.print(f"The pruning plans of {counted(planned, 'scan')} are up to date.")
    if pruned:
        _rescore(farm)


def _rescore(farm: "Farm") -> None:
    from scheduler.worker import rescore_now

    with progress_bar("Scoring") as report:
        outcome = rescore_now(farm, report)
    console.print(outcome)
