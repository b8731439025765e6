"""The entry point. Commands import the engine only when they run, so that `--help` answers at once."""

import atexit
import gc
import sys

import typer

from cli import (
    backups,
    inspect,
    learn,
    pictures,
    prune,
    records,
    scores,
    segment,
    serve,
    simulate,
    train,
    users,
    weights,
)
from cli.console import err
from engine.errors import PomariumError
from scheduler.access.hiding import hide_secrets, without_secrets

app = typer.Typer(
    help="""Fruit on each tree, from 3D scans of an orchard.

    \b
    pomarium demo                            look round a simulated orchard
    pomarium import row1.laz --block North   count a scan and store it
    pomarium serve                           open your own dashboard
    pomarium segment row1.laz --out results  count a scan into CSV files
    """,
    no_args_is_help=True,
    add_completion=False,
    rich_markup_mode=None,
    pretty_exceptions_enable=False,
)
app.command()(serve.demo)
app.command()(serve.serve)
app.command("import")(records.import_files)
app.command()(records.export)
app.command()(records.recount)
app.command()(weights.weights)
app.command()(scores.rescore)
app.command()(learn.learn)
app.command()(learn.roll_back)
app.command()(backups.backup)
app.command()(backups.restore)
app.command()(inspect.inspect)
app.command()(segment.segment)
app.command()(prune.prune)
app.command()(pictures.prepare)
app.command()(simulate.simulate)
app.command()(train.train)
app.command()(train.evaluate)
app.add_typer(users.app, name="user")
app.callback()(users.record_command)


def _skip_last_collection() -> None:
    if "triton" not in sys.modules:  # It would list what is left as leaks.
        gc.freeze()


def main() -> None:
    # The libraries make a million lasting objects. Searching them for garbage would add a second to every command.
    gc.set_threshold(50_000)
    atexit.register(_skip_last_collection)
    hide_secrets()
    try:
        app()
    except PomariumError as error:
        err.print(without_secrets(str(error)))
        sys.exit(1)
    except OSError as error:  # such as a full disk, or a folder that may not be written to
        err.print(f"{error.filename or 'pomarium'}: {error.strerror or error}.")
        sys.exit(1)
    except Exception as error:
        from db.outages import outage

        if not (cause := outage(error)):
            raise
        err.print(f"pomarium: {cause}. Nothing is half stored; run this again once that is put right.")
        sys.exit(1)
