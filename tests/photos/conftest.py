import numpy as np
import pytest
from PIL import Image

from engine.simulate.photos.layers import render_tree
from engine.simulate.photos.scenes import Library
from engine.trim.examples import simulated


@pytest.fixture(scope="session")
def library():
    return Library.render(1, 900_001)


@pytest.fixture(scope="session")
def example(library):
    """A bare tree that the shipped weights have not seen."""
    rng = np.random.default_rng(900_003)
    return simulated(rng, library, render_tree(rng, 0), 320)


@pytest.fixture(scope="session")
def photo(example, tmp_path_factory):
    path = tmp_path_factory.mktemp("photos") / "tree.png"
    Image.fromarray(example.picture.rgb).save(path)
    Image.fromarray(np.minimum(example.truth[..., 0], 2).astype(np.uint8)).save(path.with_suffix(".mask.png"))
    return path
