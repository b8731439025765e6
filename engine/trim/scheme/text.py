"""A block's rules as sentences, and sentences as the network reads them."""

import re
from dataclasses import dataclass
from zlib import crc32

import numpy as np

from engine.arrays import Floats, Ints
from engine.pruning.rules import SETTINGS, Rules, quantity
from engine.pruning.tree import Tree

WORDS, VOCABULARY = 20, 256  # in a sentence; and in all, each word being known by a hash of its letters
UNITS = ("mm", "m", "°", "%", "")
IN_ANY_SEASON = ("water_sprout", "sprout_length", "shortest")
DORMANT = (
    *("thick_for_parent", "too_thick", "limb_to_trunk", "most_size_cuts", "too_steep", "hanging", "too_low"),
    *("in_alley", "crossing", "crowded", "inward", "side_shoot", "shades_leaves"),
)
NUMBER = re.compile(r"(\d+(?:\.\d+)?) ?(mm|m|°|%|)")


@dataclass(frozen=True, eq=False)
class Text:
    """S sentences, with at most one number in each. The last gives the wood that may go."""

    words: Ints  # (S, WORDS), 0 past the end; a number is the word "#"
    number: Floats  # (S,), NaN for none
    unit: Ints  # (S,) places in UNITS


def rule_text(rules: Rules, tree: Tree, spent: float = 0.0) -> str:
    """A line for each rule that chooses cuts on this tree. Protected wood is a hard limit, and needs no words."""
    rules = rules.for_tree(tree)
    names = (*IN_ANY_SEASON, *(("shades_fruit",) if tree.in_leaf else DORMANT))
    values = {name: rules[name] for name in names} | {"most_removed": max(rules["most_removed"] - 100 * spent, 0)}
    seen = f"{'in leaf' if tree.in_leaf else 'bare'}, in a {'picture' if tree.flat else 'scan'}"
    lines = [f"The tree is a {rules.system.replace('-', ' ')}.", f"It is {seen}."]
    lines += [f"{SETTINGS[name].label} {quantity(x, SETTINGS[name].unit)}." for name, x in values.items() if x == x]
    return "\n".join(lines)


def read_text(text: str) -> Text:
    lines = text.lower().splitlines()
    words = np.zeros((len(lines), WORDS), int)
    for row, line in zip(words, lines, strict=True):
        found = re.findall(r"[a-z]+|[#°%]", NUMBER.sub(r"# \2", line))[:WORDS]
        row[: len(found)] = [1 + crc32(word.encode()) % (VOCABULARY - 1) for word in found]
    numbers = [match.groups() if (match := NUMBER.search(line)) else ("nan", "") for line in lines]
    return Text(words, np.array([float(x) for x, _ in numbers]), np.array([UNITS.index(x) for _, x in numbers]))
