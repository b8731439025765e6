"""Choose the network that suits a scan, and run it."""

from collections.abc import Callable
from functools import lru_cache
from pathlib import Path

import numpy as np

from engine.dfsnet import weights as dfsnet
from engine.errors import PomariumError
from engine.haenet import weights as haenet
from engine.haenet.model import Model, choose_device
from engine.names import ScanNetwork
from engine.orchard.inventory import Found, take_inventory
from engine.orchard.segment import segment_file, segment_scan
from engine.scan.arriving import Arriving
from engine.scan.cloud import Scan
from engine.scan.spacing import patches, point_spacing_m

SHIPPED: dict[str, Path] = {ScanNetwork.HAENET: haenet.SHIPPED, ScanNetwork.DFSNET: dfsnet.SHIPPED}
# Where DFSNet starts to find more of the trees than HAE-Net does: see benchmarks/sparse_accuracy.py.
SPARSE_M, LONE_TREE_SPARSE_M = 0.017, 0.035
CLOSEST_SHARE = 0.25  # of the points, so that thin surroundings do not outvote a well-scanned row
LONE_TREE_M = 4.0


def suited_network(scan: Scan) -> ScanNetwork:
    """HAE-Net wherever it could show fruit. DFSNet knows rows with their ground, and not lone trees."""
    lone = np.ptp(patches(scan.xyz_m)[:, :2], axis=0).max() < LONE_TREE_M
    sparse = point_spacing_m(scan.xyz_m, CLOSEST_SHARE) > (LONE_TREE_SPARSE_M if lone else SPARSE_M)
    return ScanNetwork.DFSNET if sparse else ScanNetwork.HAENET


def weights_named(model: Path) -> Path:
    """A network's name stands for its shipped weights."""
    return SHIPPED.get(str(model), model)


def network_of(weights: Path) -> ScanNetwork:
    return ScanNetwork.DFSNET if dfsnet.holds_dfsnet(weights) else ScanNetwork.HAENET


def dense_weights(model: Path | None) -> Path:
    """For pruning."""
    if network_of(weights := weights_named(model or haenet.SHIPPED)) is ScanNetwork.DFSNET:
        raise PomariumError(f"{model}: DFSNet knows no branches, so it cannot plan cuts. Leave out --model.")
    return weights


def find_in_file(
    arriving: Arriving, model: Path | None, device: str | None, report: Callable[[float], None], *, insist: bool = True
) -> Found:
    """With `model`'s network, or else the one that suits. Without `insist`, a file serves only where it suits."""
    given = {network_of(weights_named(model)): weights_named(model)} if model else {}
    weights, forced = SHIPPED | given, next(iter(given), None) if insist or str(model) in SHIPPED else None
    # A GPU starts on a large file before there is a scan to judge.
    early = not forced and arriving.sweep and choose_device(device).type == "cuda"
    found = None
    if early or forced is ScanNetwork.HAENET:
        found = segment_file(arriving, _dense(weights[ScanNetwork.HAENET], device), report)
    scan = found.scan if found else arriving.whole()
    if (forced or suited_network(scan)) is ScanNetwork.DFSNET:
        return take_inventory(scan, dfsnet.load_sparse_model(weights[ScanNetwork.DFSNET], device), report)
    return found or segment_scan(scan, _dense(weights[ScanNetwork.HAENET], device), report)


def _dense(weights: Path, device: str | None) -> Model:
    return _loaded(weights, weights.is_file() and weights.stat().st_mtime, device)


@lru_cache(maxsize=2)
def _loaded(weights: Path, saved_at: float, device: str | None) -> Model:
    return haenet.load_model(weights, device)
