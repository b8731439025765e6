"""Choose the tests that CI repeats on PostgreSQL: cheap ones that between them run every query in db/.

Run the folders that use the database with `pytest -p tests.storage.choosing --database postgresql`.
"""

import ast
import sys
import time
from pathlib import Path

import pytest
from sqlalchemy import Engine, event

ROOT = Path(__file__).parents[2]
REPEATED = Path(__file__).with_name("repeated.txt")
running, reached, cost_s = set(), {}, {}


def queries():
    """Every public function that takes a connection, less those that use the driver alone, which no event shows."""
    return {
        f"{path.stem}.{node.name}"
        for path in (ROOT / "db").glob("*.py")
        for node in ast.parse(path.read_text()).body
        if isinstance(node, ast.FunctionDef) and node.name[0] != "_" and path.stem != "connect"
        if "conn" in [each.arg for each in node.args.posonlyargs + node.args.args]
    } - {"dumping.dump", "dumping.load", "bulk.target_of"}


@event.listens_for(Engine, "before_cursor_execute")
def note(conn, *_):
    frame = sys._getframe()
    while conn.dialect.name == "postgresql" and (frame := frame.f_back):
        if (module := frame.f_globals.get("__name__", "")).startswith("db."):
            running.add(f"{module[3:]}.{frame.f_code.co_qualname.partition('.')[0]}")


@pytest.hookimpl(wrapper=True)
def pytest_runtest_protocol(item):
    running.clear()
    start_s = time.process_time()
    result = yield
    name = item.nodeid.partition("[")[0]
    reached[name] = reached.get(name, set()) | running
    cost_s[name] = cost_s.get(name, 0) + time.process_time() - start_s + 0.3  # the server's share
    return result


def pytest_terminal_summary(terminalreporter, exitstatus):
    left = queries() - set().union(*(found for name, found in reached.items() if name.startswith("tests/storage/")))
    chosen = []
    while left & reached[best := max(reached, key=lambda name: len(left & reached[name]) / cost_s[name])]:
        chosen.append(best)
        left -= reached[best]
    REPEATED.write_text("".join(f"{name}\n" for name in sorted(chosen)))
    terminalreporter.write_line(
        f"With tests/storage, {len(chosen)} tests ({sum(map(cost_s.get, chosen)):.0f} s) run "
        f"{len(queries()) - len(left)} of {len(queries())} queries. Not run: {', '.join(sorted(left)) or 'none'}."
    )
