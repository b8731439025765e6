"""From wanted cuts to a plan. Marks, protected wood and the caps come after the network, whatever it says."""

from collections.abc import Iterable, Mapping
from dataclasses import replace

from engine.pruning.choosing import Chosen, Mark, follow_marks, still_waiting, take_within_limits
from engine.pruning.cuts import Cut, Tally, make_cut
from engine.pruning.faults import size_fault
from engine.pruning.rules import SIZE_RULES
from engine.trim.scheme.lessons import Source, Wishes
from engine.trim.scheme.reading import Reading

LEARNED_SHARE = 0.5  # of the cap: the most that cuts which the rules would not make may take
CUT = {
    Source.MARKS: "The rules would leave it, but you have marked limbs like it to be cut.",
    Source.CREWS: "The rules would leave it, but your crews cut limbs like it.",
    Source.SCORES: "The rules would leave it, but trees here scored better when limbs like it were cut.",
}
KEPT = {
    Source.MARKS: "The rules would cut it ({rule}), but you have marked limbs like it to be kept.",
    Source.CREWS: "The rules would cut it ({rule}), but your crews leave limbs like it.",
    Source.SCORES: "The rules would cut it ({rule}), but trees here scored better when limbs like it stayed.",
}
MOVED_UP = "The rules would defer it, but there is now room under the cap."
MOVED_DOWN = "The rules would cut it ({rule}), but the learned plan takes other wood in its place."


def within_limits(reading: Reading, marks: Mapping[int, Mark], wanted: Iterable[Cut]) -> Chosen:
    """Make the cuts in their order, as far as the limits allow."""
    (tally, refusals), waiting = follow_marks(reading.tree, reading.rules, marks, reading.spent), []
    for cut in wanted:
        if (now := _as_it_stands(tally, reading, cut)) and not take_within_limits(tally, reading.rules, now):
            waiting.append(now)
    return Chosen(tally, still_waiting(tally, waiting), refusals)


def departed(reading: Reading, marks: Mapping[int, Mark], by_rules: Chosen, wishes: Wishes) -> Chosen:
    """The rules' plan for the same marks, changed only as far as the wishes ask."""
    ruled, kept = {cut.fault.limb: cut for cut in by_rules.tally.cuts}, wishes.kept
    added, room = [], LEARNED_SHARE * reading.rules["most_removed"] / 100
    for fault in (fault for fault in wishes.cut if fault.limb not in ruled):
        cut = make_cut(reading.tree, fault)
        if by_rules.tally.may_take(cut) and (share := replace(by_rules.tally, cuts=[]).share(cut)) <= room:
            added.append(cut)
            room -= share
    if not added and not kept & (ruled.keys() - marks.keys()):
        return replace(by_rules, waiting=[cut for cut in by_rules.waiting if cut.fault.limb not in kept])
    own = [x for x in (*by_rules.tally.cuts, *by_rules.waiting) if x.fault.limb not in kept | marks.keys()]
    worst = [cut for cut in own[:1] if cut.fault.rule in SIZE_RULES]  # It goes first, or it might never fit.
    chosen = within_limits(reading, marks, [*worst, *added, *own])
    made = {cut.fault.limb for cut in chosen.tally.cuts}
    why = {limb: CUT[wishes.source[limb]] if limb in wishes.source else MOVED_UP for limb in made - ruled.keys()}
    for limb, cut in ruled.items():
        if not chosen.tally.taken[cut.node]:
            words = KEPT[wishes.source[limb]] if limb in kept else MOVED_DOWN
            why[limb] = words.format(rule=cut.fault.rule.replace("_", " "))
    return replace(chosen, departures=why)


def _as_it_stands(tally: Tally, reading: Reading, cut: Cut) -> Cut | None:
    """None if earlier cuts have taken it, or mended its fault."""
    if not tally.may_take(cut) or (cut.fault.rival >= 0 and not tally.standing[cut.fault.rival]):
        return None
    if cut.fault.rule != "limb_to_trunk":
        return cut
    fault = size_fault(reading.tree, reading.rules, cut.fault.limb, tally.standing)
    return replace(cut, fault=fault) if fault else None
