"""The wheel, built and installed outside the checkout. Only its dependencies come from this environment."""

import os
import shutil
import subprocess
import sys
import zipfile
from pathlib import Path

import laspy
import numpy as np
import pandas as pd
import pytest

from tests.engine.files import write_las

ROOT = Path(__file__).parents[1]
PACKAGES = ("cli", "dashboard", "db", "engine", "scheduler")
NOT_SOURCE = shutil.ignore_patterns("__pycache__", ".*")
USE = f"""
import sys
from importlib.metadata import distributions
from pathlib import Path

(wheel,) = distributions(name="pomarium", path=[site := sys.argv[1]])
commands = "import counts.csv", "export trees --out stored.csv", "segment ground.las --out . --units m --up z"
for command in commands:
    sys.argv[1:] = command.split()
    try:
        wheel.entry_points["pomarium"].load()()
    except SystemExit as ended:
        assert not ended.code

from engine.dfsnet.weights import load_sparse_model
from engine.orchard.judge import Source, load_judge
from engine.scoring.evaluator.weights import load_evaluator
from engine.snapshot.finder import load_finder
from engine.trim.scheme.weights import load_scheme
from engine.trim.weights import load_segmenter

load_sparse_model(), load_evaluator(), load_finder(), load_scheme(), load_segmenter(), [*map(load_judge, Source)]
ours = [module for name, module in sys.modules.items() if name.partition(".")[0] in {PACKAGES}]
assert all(Path(module.__file__).is_relative_to(site) for module in ours), "Some code came from the checkout."
"""


def pip(*arguments):
    offline = ["--quiet", "--no-deps", "--no-index", "--no-cache-dir", "--disable-pip-version-check"]
    subprocess.run([sys.executable, "-m", "pip", *arguments, *offline], check=True)


@pytest.fixture
def source(tmp_path):
    """A copy, since a build leaves files behind that would go into the next."""
    for package in PACKAGES:
        shutil.copytree(ROOT / package, tmp_path / "source" / package, symlinks=True, ignore=NOT_SOURCE)
    for name in ("pyproject.toml", "README.md", "LICENSE"):
        shutil.copy(ROOT / name, tmp_path / "source")
    return tmp_path / "source"


def test_the_wheel_holds_every_file_and_runs_by_itself(source, tmp_path):
    files = {path.relative_to(source).as_posix() for path in source.glob("*/**/*") if path.is_file()}
    assert not [path for path in source.rglob("*") if path.is_symlink()]  # Git on Windows makes no links.
    (tmp_path / "counts.csv").write_text("block,tree,date,fruit_count\nNorth,1-1,2025-08-20,95\n")
    write_las(tmp_path / "ground.las", np.random.default_rng(0).uniform(0, (0.3, 0.3, 0.02), (4000, 3)))

    pip("wheel", source, "--no-build-isolation", "--wheel-dir", tmp_path)
    (wheel,) = tmp_path.glob("*.whl")
    pip("install", wheel, "--no-compile", "--target", site := tmp_path / "site")
    own = os.environ | {"PYTHONPATH": str(site), "POMARIUM_BACKEND": "torch"}  # numba would compile afresh.
    subprocess.run([sys.executable, "-c", USE, site], check=True, cwd=tmp_path, env=own)

    with zipfile.ZipFile(wheel) as archive:
        assert {name for name in archive.namelist() if ".dist-info/" not in name} == files
    assert pd.read_csv(tmp_path / "stored.csv").fruit_count.tolist() == [95]
    assert len(laspy.read(tmp_path / "labelled.laz")["part"]) == 4000
