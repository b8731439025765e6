"""The reason for each cut, and a block's rules for its crew, in plain words."""

from collections.abc import Callable

import pandas as pd

from engine.names import System
from engine.pruning.rules import SETTINGS, SIZE_RULES, Rules, quantity

Quantity = Callable[[float, str], str]  # writes a figure that comes with its metric unit

# For each rule, in order of priority: why one limb is cut, and what a crew is told.
WORDS = {
    "dead": ("Marked as dead, broken or diseased.", "Remove dead, broken and diseased wood."),
    "chosen": ("Marked to be cut.", "Remove the limbs that are marked to be cut."),
    "thick_for_parent": (
        "It is {figure} as thick as the wood it grows from; the limit is {limit}.",
        "Remove limbs more than {limit} as thick as the wood they grow from, thickest first.",
    ),
    "too_thick": ("It is {figure} thick; the limit is {limit}.", "Remove limbs over {limit} thick, thickest first."),
    "limb_to_trunk": (
        "The limbs are too heavy for the trunk: their ratio is {figure}, and the limit is {limit}.",
        "Where the limbs are heavy for the trunk, remove the thickest.",
    ),
    "water_sprout": (
        "It is a water sprout, unbranched and {figure} from upright; the limit is {limit}.",
        "Remove water sprouts: long, unbranched shoots within {limit} of upright.",
    ),
    "too_steep": (
        "It is too steep, at {figure} from upright; the limit is {limit}.",
        "Remove limbs within {limit} of upright.",
    ),
    "hanging": (
        "It hangs at {figure} from upright; the limit is {limit}.",
        "Remove limbs that hang more than {limit} from upright.",
    ),
    "too_low": (
        "It starts {figure} above the ground; the limit is {limit}.",
        "Remove limbs that start less than {limit} above the ground.",
    ),
    "in_alley": (
        "It reaches {figure} into the alley; shorten it to {limit}.",
        "Shorten limbs that reach more than {limit} into the alley.",
    ),
    "crossing": (
        "It passes {figure} from another limb; the limit is {limit}.",
        "Where two limbs pass within {limit} of each other, remove the thinner.",
    ),
    "crowded": (
        "It starts {figure} from another limb on the same side; the limit is {limit}.",
        "Where two limbs on one side start within {limit} of each other, remove the thicker.",
    ),
    "inward": (
        "It grows inwards, {figure} off the middle of the tree; the limit is {limit}.",
        "Remove shoots that grow towards the middle of the tree.",
    ),
    "side_shoot": (
        "It is a side shoot {figure} long; the limit is {limit}.",
        "Remove side shoots over {limit} long from the uprights.",
    ),
    "shades_leaves": (
        "Without it the other leaves get {figure} more light; the limit is {limit}.",
        "Remove slender, leafy limbs that shade the rest of the tree.",
    ),
    "shades_fruit": (
        "It bears no fruit, and takes {figure} of full sun from a shaded one; the limit is {limit}.",
        "Remove shoots that bear no fruit and shade fruit.",
    ),
    "learned": (
        "It breaks no rule, but is like the limbs that the plans have learned to cut.",
        "Remove any further limbs that a tree's drawing shows.",
    ),
}
# The measures of a limb that a learned cut can rest on, each with its unit. Its rule is `learned_` and that name.
MEASURES = {
    "diameter": ("mm", "thickness"),
    "gap": ("mm", "gap to a thicker limb"),
    "spacing": ("mm", "distance from the next limb on its side"),
    "length": ("m", "length"),
    "height": ("m", "height above the ground"),
    "reach": ("m", "reach into the alley"),
    "angle": ("°", "angle from upright"),
    "off_middle": ("°", "angle off the middle of the tree"),
    "thick": ("%", "thickness against the wood it grows from"),
    "light": ("%", "shade on the other leaves"),
    "fruit_light": ("%", "shade on a fruit"),
    "wood": ("%", "share of the wood"),
    "ratio": ("", "limb-to-trunk ratio, once thicker limbs are gone"),
    "rank": ("", "place among the limbs by thickness"),
    "up": ("%", "place up the tree"),
}
LEARNED = "learned"
UNSCALED_SIDE_SHOOT = "It is a side shoot on an upright, and too long to be a spur."
PROTECTED = {
    System.TALL_SPINDLE: "the leader",
    System.CENTRAL_LEADER: "the leader or the bottom tier of limbs",
    System.FRUITING_WALL: "the leader or a limb that is tied to a wire",
    System.OPEN_VASE: "the trunk or the main scaffolds",
    System.UFO: "the cordon",
}


def reason(rule: str, figure: float, limit: float, write: Quantity = quantity) -> str:
    """Why a limb is cut, from a row of a plan's cuts."""
    if measure := learned_measure(rule):
        unit, name = MEASURES[measure]
        bound = _bound(figure, limit, unit, write)
        return f"Its {name} is {write(figure, unit)}, and this farm's records favour cutting limbs {bound}."
    if rule not in SETTINGS:
        return WORDS[rule][0]
    if rule == "side_shoot" and pd.isna(figure):
        return UNSCALED_SIDE_SHOOT
    unit = SETTINGS[rule].unit
    return WORDS[rule][0].format(figure=write(figure, unit), limit=write(limit, unit))


def learned_measure(rule: str) -> str:
    """Empty for a rule that was not learned, or rests on no one measure."""
    return rule.partition(f"{LEARNED}_")[2]


def _bound(figure: float, limit: float, unit: str, write: Quantity) -> str:
    return f"{'over' if figure > limit else 'under'} {write(limit, unit)}"


def block_rules_text(cuts: pd.DataFrame, trees: int, rules: Rules, write: Quantity = quantity) -> list[str]:
    """One page of sentences for a crew, from the cuts of all of a block's `trees` planned trees."""
    if cuts.empty:
        return [f"The {trees:,} planned tree{'s need' if trees != 1 else ' needs'} no cuts.", WORDS["dead"][1]]
    # Rows are counted, not trees' ids, which repeat from scan to scan.
    each = len(cuts) / trees
    count = (
        f"about {each:.0f} cut{'s' * (round(each) != 1)} a tree"
        if each >= 0.75
        else f"one cut in about {max(1 / each, 2):.0f} trees"
    )
    sentences = [f"Expect {count}. Work down this list.", WORDS["dead"][1]]
    shares = cuts.rule.value_counts(normalize=True)
    for rule in (rule for rule in WORDS if rule in shares and rule != "dead"):
        if rule in SETTINGS and rules.values[rule] is None:  # It has been turned off since these cuts were planned.
            continue
        limit = write(rules[rule], SETTINGS[rule].unit) if rule in SETTINGS else ""
        often = f"about {shares[rule]:.0%} of the cuts" if shares[rule] >= 0.05 else "seldom needed"
        sentences.append(f"{WORDS[rule][1].format(limit=limit)[:-1]} ({often}).")
    for rule in filter(learned_measure, shares.index[shares >= 0.05]):
        own, (unit, name) = cuts[cuts.rule == rule], MEASURES[learned_measure(rule)]
        usual = own[own.limit == own.limit.mode()[0]].iloc[0]
        bound = _bound(usual.figure, usual.limit, unit, write)
        sentences.append(f"Remove limbs whose {name} is {bound} (learned here; about {shares[rule]:.0%} of the cuts).")
    if cuts.rule.isin(SIZE_RULES).any():
        sentences.append(f"Take at most {rules['most_size_cuts']:.0f} limbs from a tree for their size.")
    if (cuts.action == "stub").any():
        stub = write(rules["stub"], "mm")
        sentences.append(f"On those, leave a {stub} stub, bevelled with its underside longer, so a flat shoot regrows.")
    if (cuts.action == "remove").any():
        sentences.append("Make any other removal at the collar.")
    low, high = (write(round(height_m, 1), "m") for height_m in cuts.height_m.quantile([0.1, 0.9]))
    sentences.append(f"Most cuts are between {low} and {high} up." if low != high else f"Most cuts are {low} up.")
    most = write(rules["most_removed"], "%")
    return [*sentences, f"Never cut {PROTECTED[rules.system]}.", f"Stop at {most} of a tree's wood in a year."]
