"""Kill each kind of work at random moments, and check that nothing is lost, half stored, doubled or left behind.

After each kill the farm must hold what it held before the work or after it, and all that was acknowledged. The work is
then run again, and must give what an undisturbed run gives. With --small-disk, that disk fills up in place of a kill.
"""

import argparse
import os
import random
import select
import shutil
import signal
import time
import traceback
from collections import Counter
from collections.abc import Callable, Iterator
from contextlib import ExitStack, contextmanager, nullcontext, suppress
from itertools import count, cycle, islice
from pathlib import Path
from tempfile import TemporaryDirectory

import pandas as pd

from benchmarks import kill_cases as cases
from benchmarks.postgres import Postgres, running_postgres
from db import jobs
from db.outages import outage
from engine.errors import PomariumError
from scheduler.farm import Farm

Work = Callable[[Farm, cases.Acknowledge], None]


class Bench:
    """Each trial has a copy of one farm, and forks from this process, which has paid for the imports."""

    def __init__(self, folder: Path, server: Postgres | None, seed: int = 0) -> None:
        self.folder, self.server, self.rng, self.numbers = folder, server, random.Random(seed), count()
        self.base = Farm(folder / "base", server.create() if server else None)
        cases.prepare(self.base)
        self.before = cases.holdings(self.base)
        self.base.close()
        self.after: dict[Work, tuple[dict[str, object], list[str], int]] = {}
        self.lasts_s: dict[Work, float] = {}

    @contextmanager
    def trial(self, work: Work) -> Iterator[Farm]:
        url = self.server.create(self.base.database_url or "") if self.server else None
        farm = Farm(shutil.copytree(self.base.folder, self.folder / f"trial{next(self.numbers)}"), url)
        try:
            with cases.next_version(self.folder) if work is cases.migrate else nullcontext():
                yield farm
        finally:
            farm.close()
            shutil.rmtree(farm.folder)
            if self.server and url:
                self.server.drop(url)

    def learn(self, work: Work) -> None:
        """What an undisturbed run gives."""
        if work not in self.after:
            with self.trial(work) as farm:
                start_s = time.monotonic()
                work(farm, lambda: None)
                self.lasts_s[work] = time.monotonic() - start_s
                self.after[work] = cases.holdings(farm), cases.files_left(farm), cases.check_backups(farm)
            assert self.after[work][0] != self.before or self.after[work][2], "The work does nothing."

    def kill(self, work: Work) -> str:
        """Until a kill lands before the work is over."""
        self.learn(work)
        while True:
            with self.trial(work) as farm:
                killed, acknowledged, took_s = _run_for(self.rng.uniform(0, self.lasts_s[work]), work, farm)
                # The span creeps up until some runs end within it, so that their last moments are hit too.
                self.lasts_s[work] = 1.05 * self.lasts_s[work] if killed else took_s
                if killed:
                    return self.check(work, farm, acknowledged)

    def fill(self, work: Work) -> str:
        self.learn(work)
        with self.trial(work) as farm:
            acknowledged, spare = count(), int(2 ** self.rng.uniform(15, 21.5))
            (filler := self.folder / "filler").write_bytes(bytes(shutil.disk_usage(self.folder).free - spare))
            try:
                work(farm, acknowledged.__next__)
                ending = "had room"
            except Exception as error:
                told = outage(error) or (str(error) if isinstance(error, PomariumError) else "")
                assert "full" in told or "space" in told, traceback.format_exc()
                ending = None
            finally:
                filler.unlink()
            farm.close()
            found = self.check(work, farm, next(acknowledged))
            return ending or found

    def check(self, work: Work, farm: Farm, acknowledged: int) -> str:
        (after, files, backups), now = self.after[work], cases.holdings(farm)
        cases.check_backups(farm)
        with farm.database.connect() as conn:
            queued = jobs.open_of_kind(conn, "count_scan")
        assert queued or not any(farm.folder.glob("tiles/*")), "Tiles are left that no job will take up."
        if work is cases.take_uplinks:
            gained = {now[name][0] - self.before[name][0] for name in ("uplinks", "readings", "portions")}
            assert gained in ({acknowledged}, {acknowledged + 1}), f"{acknowledged} acknowledged, {gained} stored"
            found = "done" if now == after else "not begun" if gained == {0} else "to go on"
        elif queued or (work is cases.rescore and now not in (self.before, after)):
            own = ("files",) if queued else ("scores", "standings")  # A re-score stores its prunings in batches.
            assert all(now[name] == self.before[name] for name in now if name not in own), _unlike(now, self.before)
            assert not queued or now["files"] == after["files"], "A queued scan has lost its file."
            found = "to go on"
        else:
            assert now in (self.before, after), f"Half stored: {_unlike(now, self.before)}"
            done = cases.check_backups(farm) > 0 if after == self.before else now == after
            found = "done" if done else "not begun"
        work(farm, lambda: None)
        now, left = cases.holdings(farm), cases.files_left(farm)
        assert now == after, f"Run again, it gives {_unlike(now, after)}"
        assert left == files, f"Left or lost: {set(left) ^ set(files)}"
        assert cases.check_backups(farm) >= backups, "A backup is missing."
        return found


def _unlike(one: dict[str, object], other: dict[str, object]) -> dict[str, object]:
    return {name: (one[name], other[name]) for name in one if one[name] != other[name]}


def _run_for(delay_s: float, work: Work, farm: Farm) -> tuple[bool, int, float]:
    """Whether it was killed, how many acknowledgements it had given, and how long it ran."""
    (heard, told), (ended, alive), start_s = os.pipe(), os.pipe(), time.monotonic()
    if not (child := os.fork()):
        try:
            work(farm, lambda: os.write(told, b"."))
            os._exit(0)
        finally:
            traceback.print_exc()
            os._exit(1)
    os.close(told)
    os.close(alive)
    select.select([ended], [], [], delay_s)
    with suppress(ProcessLookupError):
        os.kill(child, signal.SIGKILL)
    code = os.waitstatus_to_exitcode(os.waitpid(child, 0)[1])
    os.close(ended)
    assert code in (0, -signal.SIGKILL), "The work failed by itself."
    with os.fdopen(heard, "rb") as file:
        return code != 0, len(file.read()), time.monotonic() - start_s


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--kills", type=int, default=200, help="on each database")
    parser.add_argument("--database", choices=("sqlite", "postgresql"))
    parser.add_argument("--small-disk", type=Path, help="an empty folder on a disk of its own, of about 600 MB")
    parser.add_argument("--seed", type=int, default=0)
    given, faults = parser.parse_args(), 0
    for database in (
        ["sqlite"] if given.small_disk else [given.database] if given.database else ["sqlite", "postgresql"]
    ):
        with ExitStack() as stack:
            folder = Path(stack.enter_context(TemporaryDirectory(dir=given.small_disk)))
            bench = Bench(folder, stack.enter_context(running_postgres()) if database != "sqlite" else None, given.seed)
            found = Counter[tuple[str, str]]()
            for work in islice(cycle(cases.CASES), given.kills):
                try:
                    found[work.__name__, (bench.fill if given.small_disk else bench.kill)(work)] += 1
                except Exception:
                    print(work.__name__, traceback.format_exc(), flush=True)
                    found[work.__name__, "FAULT"] += 1
                    faults += 1
        print(f"{database}: what the farm held after each\n{pd.Series(found).unstack(fill_value=0)}", flush=True)
    print(f"{faults} faults, in {sum(os.times()[:4]) / 60:.1f} core-minutes.")
    raise SystemExit(faults > 0)


if __name__ == "__main__":
    main()
