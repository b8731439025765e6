"""Choose the network that suits a scan, and run it."""

from collections.abc import Callable
from functools import lru_cache, partial
from pathlib import Path

import numpy as np

from engine.dfsnet import weights as dfsnet
from engine.errors import PomariumError
from engine.haenet import weights as haenet
from engine.haenet.model import Model, choose_device
from engine.names import ScanNetwork
from engine.orchard.inventory import take_inventory
from engine.orchard.parcels import Parcel, count_dense, count_sparse
from engine.orchard.segment import segment_file, segment_scan
from engine.scan.arriving import Arriving
from engine.scan.cloud import Scan
from engine.scan.spacing import patches, point_spacing_m
from engine.scan.spool import Spool
from engine.scan.spooling import read_or_spool
from engine.tilework.memory import keep_freed_memory
from engine.tilework.runner import Runner

SHIPPED: dict[str, Path] = {ScanNetwork.HAENET: haenet.SHIPPED, ScanNetwork.DFSNET: dfsnet.SHIPPED}
# Where DFSNet starts to find more of the trees than HAE-Net does: see benchmarks/sparse_accuracy.py.
SPARSE_M, LONE_TREE_SPARSE_M = 0.017, 0.035
CLOSEST_SHARE = 0.25  # of the points, so that thin surroundings do not outvote a well-scanned row
LONE_TREE_M = 4.0


def suited_network(scan: Scan) -> ScanNetwork:
    """HAE-Net wherever it could show fruit. DFSNet knows rows with their ground, and not lone trees."""
    some_m = patches(scan.xyz_m)
    lone = np.ptp(some_m[:, :2], axis=0).max() < LONE_TREE_M
    sparse = point_spacing_m(some_m, CLOSEST_SHARE) > (LONE_TREE_SPARSE_M if lone else SPARSE_M)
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
    arriving: Arriving,
    model: Path | None,
    runner: Runner,
    report: Callable[[float], None],
    take: Callable[[Parcel], None],
    *,
    insist: bool = True,
) -> None:
    """With `model`'s network, or else the one that suits. Without `insist`, a file serves only where it suits."""
    given = {network_of(weights_named(model)): weights_named(model)} if model else {}
    weights, forced = SHIPPED | given, next(iter(given), None) if insist or str(model) in SHIPPED else None
    dense = partial(_dense, weights[ScanNetwork.HAENET], runner.device)
    sparse = partial(dfsnet.load_sparse_model, weights[ScanNetwork.DFSNET], runner.device)
    # A GPU starts on a large file before there is a scan to judge.
    early = arriving.sweep and forced is not ScanNetwork.DFSNET and choose_device(runner.device).type == "cuda"
    found = segment_file(arriving, dense(), report, runner) if early else None
    scan = found.scan if found else _read(arriving, runner)
    is_sparse = (forced or suited_network(scan.some() if isinstance(scan, Spool) else scan)) is ScanNetwork.DFSNET
    if isinstance(scan, Spool) and is_sparse:
        count_sparse(scan, sparse(), runner, report, take)
    elif isinstance(scan, Spool):
        count_dense(scan, dense(), runner, report, take)
    elif is_sparse:
        take(Parcel(take_inventory(scan, sparse(), report, runner=runner)))
    else:
        take(Parcel(found or segment_scan(scan, dense(), report, runner=runner)))


def rehearse() -> None:
    """Load the shipped network and its kernels, and compile them if this is their first use."""
    keep_freed_memory()
    segment_scan(Scan(np.random.default_rng(0).random((100, 3), np.float32), None), _dense(haenet.SHIPPED, None))


def _read(arriving: Arriving, runner: Runner) -> Scan | Spool:
    return arriving.whole() if arriving.sweep or not runner.folder else read_or_spool(*arriving.source, runner.folder)


def _dense(weights: Path, device: str | None) -> Model:
    return _loaded(weights, weights.is_file() and weights.stat().st_mtime, device)


@lru_cache(maxsize=2)
def _loaded(weights: Path, saved_at: float, device: str | None) -> Model:
    return haenet.load_model(weights, device)
