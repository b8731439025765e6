import os
import shutil
import sys
from contextlib import ExitStack
from pathlib import Path
from types import SimpleNamespace

import pytest
from hypothesis import HealthCheck, settings

from benchmarks.postgres import programs, running_postgres
from cli.main import main
from engine.haenet.weights import load_model
from engine.orchard.segment import segment_scan
from engine.simulate.row import RowPlan
from engine.simulate.truth import Visit, simulate
from scheduler.backups.restoring import restore
from scheduler.backups.saving import save_backup
from scheduler.farm import Farm

os.environ["TRITON_INTERPRET"] = "1"  # Kernels run on the CPU here; `make gpu-check` runs them on a GPU.
settings.register_profile(
    "quick",
    max_examples=20,
    deadline=None,
    derandomize=True,
    database=None,
    suppress_health_check=[HealthCheck.function_scoped_fixture],
)
settings.load_profile("quick")


DATABASES = "sqlite", "postgresql"
REPEATED = set((Path(__file__).parent / "storage" / "repeated.txt").read_text().split())


def pytest_addoption(parser):
    parser.addoption("--database", choices=DATABASES, help="Run every test on this one.")


def pytest_configure(config):
    config.addinivalue_line("markers", "both: run it on SQLite and on PostgreSQL")


def pytest_generate_tests(metafunc):
    test = metafunc.definition
    if test.get_closest_marker("both") or test.nodeid in REPEATED:
        chosen = metafunc.config.getoption("database")
        metafunc.parametrize("database", [chosen] if chosen else DATABASES, indirect=True)


@pytest.fixture
def database(request):
    return getattr(request, "param", request.config.getoption("database") or "sqlite")


@pytest.fixture(scope="session")
def postgres():
    if programs() is None:
        pytest.skip("PostgreSQL is not installed.")
    with running_postgres() as server:
        yield server


@pytest.fixture
def new_farm(request, database, tmp_path_factory):
    """Makes an empty farm, by default on the test's kind of database."""
    with ExitStack() as made:

        def make(database=database, folder=None):
            url = None
            if database == "postgresql":
                url = (server := request.getfixturevalue("postgres")).create()
                made.callback(server.drop, url)
            made.callback((farm := Farm(folder or tmp_path_factory.mktemp("farm"), url)).close)
            return farm

        yield make


@pytest.fixture(autouse=True)
def farm(tmp_path, monkeypatch, new_farm):
    """An empty farm, which commands find too. No test can touch the user's own."""
    farm = new_farm(folder=tmp_path / "farm")
    monkeypatch.setenv("POMARIUM_DATA", str(farm.folder))
    monkeypatch.setenv("POMARIUM_DATABASE_URL", farm.database_url or "")
    monkeypatch.delenv("POMARIUM_BACKUPS", raising=False)
    for name in (
        "POMARIUM_BACKEND",
        "POMARIUM_CLUSTER",
        "POMARIUM_ADMIN_PASSWORD_FILE",
        "POMARIUM_HOST_NAMES",
        "POMARIUM_INBOX",
        "POMARIUM_MQTT_URL",
        "POMARIUM_WEBHOOK_TOKEN",
    ):
        monkeypatch.delenv(name, raising=False)
    return farm


@pytest.fixture
def copy_in(farm, tmp_path):
    """Gives the test's farm the records of a closed SQLite farm's folder."""

    def copy(folder):
        if farm.database_url is None:
            shutil.copytree(folder, farm.folder)
        else:
            save_backup(source := Farm(folder), tmp_path / "copied.zip")
            source.close()
            restore(farm, tmp_path / "copied.zip")

    return copy


@pytest.fixture(autouse=True)
def own_main(monkeypatch):
    """AppTest leaves its script as __main__, which a worker that a later test spawns would run."""
    monkeypatch.setitem(sys.modules, "__main__", sys.modules["__main__"])


@pytest.fixture
def pomarium(monkeypatch, capsys):
    """Run the command in this process."""

    def run(*arguments):
        monkeypatch.setattr(sys, "argv", ["pomarium", *map(str, arguments)])
        with pytest.raises(SystemExit) as ended:
            main()
        out, err = capsys.readouterr()
        return SimpleNamespace(code=ended.value.code, out=out, err=err)

    return run


@pytest.fixture(scope="session")
def real_data():
    """Real scans, which judge the product and are no part of it."""
    folder = Path(os.environ.get("POMARIUM_REAL_DATA", Path(__file__).parents[2] / "shared" / "data"))
    if not folder.is_dir():
        pytest.skip("The real scans are not here.")
    return folder


@pytest.fixture(scope="session")
def model():
    return load_model(device="cpu")


@pytest.fixture(scope="session")
def row():
    """Three young spindles under a laser, in UTM coordinates."""
    place = {"heading_deg": 20, "origin_m": (358_123.456, 5_610_987.654, 180.0), "epsg": 32632}
    return simulate(Visit(RowPlan(trees=3, size=0.7), seed=900_001, spacing_m=0.006, **place))


@pytest.fixture(scope="session")
def row_file(row, tmp_path_factory):
    path = tmp_path_factory.mktemp("scans") / "row.laz"
    row.save(path)
    return path


@pytest.fixture(scope="session")
def found(row, model):
    return segment_scan(row.truth.scan, model)
