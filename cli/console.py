"""What every command prints with."""

from collections.abc import Callable, Iterator
from contextlib import contextmanager
from statistics import fmean
from typing import Any

from rich.console import Console
from rich.progress import BarColumn, Progress, TaskProgressColumn, TextColumn, TimeRemainingColumn
from rich.text import Text

from scheduler.words import counted, printable

LOG_STEPS = 100


class PlainConsole(Console):
    """A name cannot steer the terminal, and a sign that the output's encoding lacks is spelt out."""

    def render_str(self, text: str, **options: Any) -> Text:
        return super().render_str(self.safe(text), **options)

    def safe(self, text: str) -> str:
        return printable(text).encode(self.encoding, "backslashreplace").decode(self.encoding)


# File and block names may hold brackets and colons, which Rich would otherwise read as styles and emoji.
out = PlainConsole(markup=False, emoji=False, highlight=False, soft_wrap=True)
err = PlainConsole(markup=False, emoji=False, highlight=False, soft_wrap=True, stderr=True)


@contextmanager
def progress_bar(label: str) -> Iterator[Callable[[float], None]]:
    """Yields a function that takes the share done, from 0 to 1. Nothing is drawn into a pipe or a log."""
    columns = TextColumn("{task.description}", markup=False), BarColumn(), TaskProgressColumn(), TimeRemainingColumn()
    with Progress(*columns, console=err, transient=True, disable=not err.is_terminal) as progress:
        task = progress.add_task(err.safe(label), total=1)
        yield lambda share: progress.update(task, completed=share)


@contextmanager
def training_log(steps: int) -> Iterator[Callable[[int, dict[str, float]], None]]:
    """Yields a function that takes each step's losses, and prints their means now and then."""
    recent: list[dict[str, float]] = []
    with progress_bar("Training") as report:

        def log(step: int, terms: dict[str, float]) -> None:
            report(step / steps)
            recent.append(terms)
            if step % LOG_STEPS == 0:
                out.print(f"step {step}", *(f" {name} {fmean(each[name] for each in recent):.3f}" for name in terms))
                recent.clear()

        yield log


def describe_counts(trees: int, fruit: int | None) -> str:
    return f"{counted(trees, 'tree')}, " + ("fruit not counted" if fruit is None else f"{fruit:,} fruit")
