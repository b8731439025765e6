import os
import sys
from pathlib import Path
from types import SimpleNamespace

import pytest
from hypothesis import settings

from cli.main import main
from engine.haenet.weights import load_model
from engine.orchard.segment import segment_scan
from engine.simulate.row import RowPlan
from engine.simulate.truth import Visit, simulate
from scheduler.farm import own_farm

os.environ["TRITON_INTERPRET"] = "1"  # Kernels run on the CPU here; `make gpu-check` runs them on a GPU.
settings.register_profile("quick", max_examples=20, deadline=None, derandomize=True, database=None)
settings.load_profile("quick")


@pytest.fixture(autouse=True)
def farm(tmp_path, monkeypatch):
    """An empty farm, which commands find too. No test can touch the user's own."""
    monkeypatch.setenv("POMARIUM_DATA", str(tmp_path / "farm"))
    for name in (
        "POMARIUM_DATABASE_URL",
        "POMARIUM_BACKEND",
        "POMARIUM_ADMIN_PASSWORD_FILE",
        "POMARIUM_HOST_NAMES",
        "POMARIUM_INBOX",
        "POMARIUM_MQTT_URL",
        "POMARIUM_WEBHOOK_TOKEN",
    ):
        monkeypatch.delenv(name, raising=False)
    return own_farm()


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
