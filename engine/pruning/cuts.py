"""The cuts chosen so far on one tree, and the limits that they must keep to."""

from dataclasses import dataclass, field

import numpy as np

from engine.arrays import Bools, Floats
from engine.pruning.faults import Fault
from engine.pruning.rules import MOST_SHARE
from engine.pruning.tree import Tree


@dataclass(frozen=True, eq=False)
class Cut:
    fault: Fault
    action: str  # remove (at the collar), stub or shorten
    along_m: float  # from the limb's base
    node: int  # the first to go
    taken: Bools  # (K,) spots
    diameter_mm: float


def make_cut(tree: Tree, fault: Fault, stub_m: float = 0.0) -> Cut:
    first, stop = tree.first_node[fault.limb : fault.limb + 2]
    diameter_mm, along_m = tree.diameter_mm[fault.limb], min(tree.collar_m[fault.limb] + stub_m, tree.along_m[stop - 1])
    if fault.from_node >= 0:
        action, node = "shorten", fault.from_node
        diameter_mm, along_m = tree.node_diameter_mm[node], tree.along_m[node - 1 : node + 1].mean()
    elif stub_m:
        action, node = "stub", int(first + np.searchsorted(tree.along_m[first:stop], along_m))
    else:
        action, node = "remove", int(first)
    taken = np.pad(tree.beyond(node), (0, len(tree.loose_m)))
    return Cut(fault, action, float(along_m), node, taken, float(diameter_mm))


def removed_share(tree: Tree, nodes: list[int], diameters_mm: list[float] | Floats) -> float:
    """Σ d² of cuts, none of them beyond another, over Σ d² of the limbs on the trunk.

    The cuts on one such limb together count for no more than the whole limb would.
    """
    whole_mm2 = np.square(tree.diameter_mm) * (tree.order == 1)
    cut_mm2 = np.bincount(tree.scaffold[tree.node_limb[nodes]], np.square(diameters_mm), len(whole_mm2))
    return float(np.minimum(cut_mm2, whole_mm2).sum() / whole_mm2.sum()) if whole_mm2.any() else 0.0


@dataclass(eq=False)
class Tally:
    tree: Tree
    spared: Bools  # (K,) the spots of protected and kept limbs
    spent: float  # the share removed earlier in the year
    cuts: list[Cut] = field(default_factory=list)

    @property
    def taken(self) -> Bools:
        return np.logical_or.reduce([np.zeros_like(self.spared), *(cut.taken for cut in self.cuts)])

    @property
    def standing(self) -> Bools:
        """(L,) the limbs that still have their tips."""
        return ~self.taken[self.tree.first_node[1:] - 1]

    def share(self, *more: Cut) -> float:
        """Of live wood, with any further cuts."""
        live = [cut for cut in self._with(more) if cut.fault.rule != "dead"]
        return removed_share(self.tree, [cut.node for cut in live], [cut.diameter_mm for cut in live])

    def may_take(self, cut: Cut) -> bool:
        """Whether it is still on the tree, and holds nothing that must stay."""
        return not (cut.taken & self.spared).any() and not any(made.taken[cut.node] for made in self.cuts)

    def add(self, cut: Cut, cap: float) -> bool:
        """Make the cut if the year's removal stays within `cap`. Dead wood is free."""
        fits = cut.fault.rule == "dead" or self.spent + self.share(cut) <= min(cap, MOST_SHARE) + 1e-9
        if fits:
            self.cuts = self._with((cut,))
        return fits

    def _with(self, more: tuple[Cut, ...]) -> list[Cut]:
        return [cut for cut in self.cuts if not any(new.taken[cut.node] for new in more)] + list(more)
