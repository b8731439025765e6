"""HAE-Net's training objective (equations 12-15)."""

from dataclasses import dataclass

import torch
from torch import Tensor

from engine.haenet.network import PARTS, Output
from engine.names import Part

HCL_WEIGHT = 0.1
FRUIT_SIGMA_M, TREE_SIGMA_M = 0.02, 0.25
MOST_LOVASZ_VOTES = 2500  # the masks are instances x votes, so larger batches are sampled
PART_WEIGHTS = {Part.OTHER: 0.35, Part.GROUND: 0.7, Part.FRUIT: 2.0, Part.TRUNK: 1.5, Part.POLE: 1.5}


@dataclass(frozen=True, eq=False)
class Targets:
    """The truth for V voxels. Instances are numbered across the batch; -1 is none, or not to be learnt."""

    xyz_m: Tensor  # (V, 3)
    part: Tensor  # (V,)
    instance: Tensor  # (V,), the fruit or trunk
    tree: Tensor  # (V,), set on fruit and trunks
    to_instance_m: Tensor  # (V, 3)
    to_tree_m: Tensor  # (V, 3)
    coarse: Tensor  # (V,), labelled as in HOPS: a leaf may be a branch, and "other" anything


def lovasz_hinge(margins: Tensor, inside: Tensor) -> Tensor:
    """Mean Lovász hinge, a convex stand-in for 1 - IoU, of (J, M) signed scores against (J, M) true masks.

    Source:
        Berman, Triki and Blaschko (2018), as HAE-Net section 2.4 uses it.
    """
    errors, order = torch.sort(1 - torch.where(inside, margins, -margins), dim=1, descending=True)
    truth = inside.gather(1, order).to(errors.dtype)
    total = truth.sum(dim=1, keepdim=True)
    jaccard = 1 - (total - truth.cumsum(dim=1)) / (total + (1 - truth).cumsum(dim=1))
    return (errors.relu() * torch.diff(jaccard, dim=1, prepend=torch.zeros_like(total))).sum(dim=1).mean()


def instance_loss(votes_m: Tensor, centres_m: Tensor, instance: Tensor, sigma_m: float) -> Tensor:
    """Lovász hinge on a Gaussian of the distance from each of M votes to each instance's centre."""
    if not len(instance):
        return votes_m.sum()
    step = len(instance) // MOST_LOVASZ_VOTES + 1
    votes_m, centres_m = votes_m[::step], centres_m[::step]
    ids, member = torch.unique(instance[::step], return_inverse=True)
    distance_m = torch.cdist(_means(centres_m, member), votes_m, compute_mode="donot_use_mm_for_euclid_dist")
    nearness = torch.exp(-((distance_m / sigma_m).square() / 2).clamp(max=20))
    return lovasz_hinge(2 * nearness - 1, member == torch.arange(len(ids), device=ids.device)[:, None])


def consistency_loss(instance_votes_m: Tensor, tree_votes_m: Tensor, tree: Tensor) -> Tensor:
    """HCL: the squared distance between each tree's two mean votes, averaged over trees (eq. 13, 14)."""
    if not len(tree):
        return tree_votes_m.sum()
    member = torch.unique(tree, return_inverse=True)[1]
    return _means(instance_votes_m - tree_votes_m, member).square().sum(dim=1).mean()


def surprise(logits: Tensor, part: Tensor, coarse: Tensor) -> Tensor:
    """Each voxel's cross entropy, against all the parts that its label allows."""
    logs = logits.T.log_softmax(dim=0)  # Classes first: torch's softmax is slow on a short last axis.
    own = logs.gather(0, part[None])[0]
    own = torch.where(coarse & (part == Part.LEAF), torch.logaddexp(own, logs[Part.BRANCH]), own)
    return -own * ~(coarse & (part == Part.OTHER))


def losses(output: Output, targets: Targets, hcl: bool = True) -> dict[str, Tensor]:
    """The weighted terms of the objective, by name.

    The Gaussians give no gradient to a vote that is far off, so the two distance terms are added to the paper's.
    So is `voters`, which trains the vote decoders' second opinion.
    """
    weights = output.logits.new_tensor([PART_WEIGHTS.get(part, 1.0) for part in PARTS])[targets.part]
    rows = output.voters
    xyz_m, instance, tree = targets.xyz_m[rows], targets.instance[rows], targets.tree[rows]
    instance_votes_m, tree_votes_m = xyz_m + output.to_instance_m, xyz_m + output.to_tree_m
    centres_m, bases_m = xyz_m + targets.to_instance_m[rows], xyz_m + targets.to_tree_m[rows]
    known, owned = instance >= 0, tree >= 0
    fruit = known & (targets.part[rows] == Part.FRUIT)
    terms = {
        "parts": 2 * (weights * surprise(output.logits, targets.part, targets.coarse)).sum() / weights.sum(),
        "voters": surprise(output.voter_logits, targets.part[rows], targets.coarse[rows]).sum() / max(len(rows), 200),
        "fruit": 0.3 * instance_loss(instance_votes_m[fruit], centres_m[fruit], instance[fruit], FRUIT_SIGMA_M),
        "trees": 0.2 * instance_loss(tree_votes_m[owned, :2], bases_m[owned, :2], tree[owned], TREE_SIGMA_M),
        "fruit_distance": 12 * _mean_distance_m(instance_votes_m[known], centres_m[known]),
        "tree_distance": 2 * _mean_distance_m(tree_votes_m[owned], bases_m[owned]),
    }
    if hcl:
        terms["hcl"] = HCL_WEIGHT * consistency_loss(instance_votes_m[owned], tree_votes_m[owned], tree[owned])
    return terms


def _means(values: Tensor, member: Tensor) -> Tensor:
    counts = torch.bincount(member)
    return values.new_zeros(len(counts), values.shape[1]).index_add(0, member, values) / counts[:, None]


def _mean_distance_m(votes_m: Tensor, centres_m: Tensor) -> Tensor:
    distance_m: Tensor = torch.linalg.vector_norm(votes_m - centres_m, dim=1)
    return distance_m.sum() / max(len(votes_m), 200)  # A handful of voxels should not steer a step.
