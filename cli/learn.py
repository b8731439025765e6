"""pomarium learn and pomarium roll-back"""

from typing import TYPE_CHECKING, Annotated

from typer import BadParameter, Option

from cli.console import out as console
from cli.console import progress_bar
from cli.scores import update_plans

if TYPE_CHECKING:
    from scheduler.farm import Farm


def learn(
    only_list: Annotated[bool, Option("--list", help="Only show the versions.")] = False,
    pause: Annotated[bool, Option("--pause", help="Stop learning, and keep the version in use.")] = False,
    resume: Annotated[bool, Option("--resume", help="Learn again after a pause or a roll-back.")] = False,
) -> None:
    """Learn from your marks, audits and scores now, as `serve` does every week."""
    from scheduler.farm import own_farm
    from scheduler.learning.asking import last_round, learn_soon
    from scheduler.learning.versions import set_paused
    from scheduler.worker import see_through

    if only_list + pause + resume > 1:
        raise BadParameter("Give only one of --list, --pause and --resume.")
    farm = own_farm()
    if pause or resume:
        set_paused(farm, pause)
    if not (only_list or pause):
        with progress_bar("Learning") as report:
            see_through(farm, learn_soon(farm), report)
        with farm.database.connect() as conn:
            console.print("\n".join(last_round(conn)[1]))
        update_plans(farm)
    _show_versions(farm, every=only_list)


def roll_back(
    to: Annotated[
        int | None, Option(min=0, help="A version, or 0 for the rules alone. Default: the one before.")
    ] = None,
) -> None:
    """Undo what the plans have learned, and pause learning."""
    from scheduler.farm import own_farm
    from scheduler.learning import versions

    console.print(versions.roll_back(farm := own_farm(), to))
    update_plans(farm)


def _show_versions(farm: "Farm", *, every: bool) -> None:
    from db.learning import versions
    from scheduler.learning.versions import in_use, is_paused, named
    from scheduler.words import day_text

    with farm.database.connect() as conn:
        for version in versions(conn).itertuples() if every else ():
            console.print(f"Version {version.Index}, {day_text(version.made_at)}\n{version.note}\n")
        console.print(f"Plans follow {named(in_use(conn))}." + " Learning is paused." * is_paused(conn))
