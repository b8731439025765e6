"""What the record of changes says for each thing that a page can do. One that is not here is recorded by its tables."""

from collections.abc import Callable, Mapping
from dataclasses import asdict
from functools import partial
from inspect import signature
from string import Formatter
from typing import Any, TypeVar

import pandas as pd

from dashboard import data
from dashboard.wording import day_text, survey_text
from db import audits, captures, jobs, prunings, sensors, sources, trees
from scheduler import failures, importing, leftovers, settings
from scheduler.access.acting import doing
from scheduler.crop import facts, hand_counts
from scheduler.farm import Farm
from scheduler.learning import asking as learning
from scheduler.learning import versions
from scheduler.orchard import blocks, corrections, visits
from scheduler.photos import intake as photos
from scheduler.plans import giving, marking, rules
from scheduler.scans import intake, moving, questions, weights
from scheduler.scores import methods
from scheduler.scores import prunings as scored
from scheduler.sensors import editing, live, placements
from scheduler.words import some_of

Answer = TypeVar("Answer")

# Each {field} is one of the function's arguments. A name after a colon says what kind of id it is.
WORDS: dict[Callable[..., object], str] = {
    importing.take_in: "Imported {details.name}",
    failures.dismiss_failure: "Dismissed {job_id:job}",
    failures.try_again: "Tried {job_id:job} again",
    intake.queue_recount: "Had all scans counted again",
    questions.answer: "Gave the units and up axis of {job_id:job}",
    moving.choose_option: "Placed {capture_id:file} by choosing a fit",
    moving.place_by_name: "Placed {capture_id:file} in row {start.row}, from tree {start.first_tree}",
    moving.place_by_points: "Placed {capture_id:file} by two points",
    moving.remove_capture: "Deleted {capture_id:file} and its counts",
    visits.revise_survey: "Changed the survey of {survey_id:survey}: {rest}",
    blocks.add_block: "Added the block {name}",
    blocks.save_block: "Set the details of {block_id:block}: {typed}",
    blocks.delete_block: "Deleted the block {block_id:block}",
    blocks.save_seasons: "Set the seasons of {block_id:block}: {typed}",
    blocks.save_outline: "Changed the outline of {block_id:block}",
    blocks.renumber_block: "Renumbered {block_id:block}",
    weights.offer_weights: "Gave {block_id:block} the weights {name}",
    weights.use_shipped_weights: "Gave {block_id:block} the shipped weights",
    corrections.add_tree: "Added a tree to {block_id:block}",
    corrections.remove_tree: "Removed {tree_id:tree}",
    corrections.restore_tree: "Brought back {tree_id:tree}",
    corrections.rename_tree: "Renamed {tree_id:tree} to {name}",
    corrections.merge_trees: "Merged {tree_id:tree} into {into}",
    corrections.fix_count: "Reviewed {tree_id:tree} in the survey of {survey_id:survey}: {rest}",
    corrections.tag_trees: "Changed the tags of {tree_ids:trees}: {rest}",
    facts.change_settings: "Changed the crop settings of {block_id:block}: {values}",
    facts.tell_of_block: "Set the details of {block}: {facts}",
    facts.tell_of_season: "Set the {year} season of {block}: {facts}",
    hand_counts.draw_trees: "Chose trees to count by hand in {found.block[name]}",
    hand_counts.save_hand_counts: "Stored a hand count: {typed}",
    hand_counts.delete_hand_counts: "Deleted the hand count of {ids:hand_counts}",
    rules.set_system: "Set the training system of {block_id:block} to {system}",
    rules.save_rules: "Set the pruning rules of {block_id:block}: {values}",
    rules.save_wording: "Changed the crew's {season} page of rules for {block_id:block}",
    marking.mark_limb: "Marked limb {limb_id} of {tree_id:tree}: {mark}",
    marking.clear_marks: "Undid the marks on the limbs of {tree_id:tree}",
    giving.give_plans: "Gave plans for {block_id:block} to {crew}: {rest}",
    giving.mark_done: "Marked {handout_id:handout} as done on {day}",
    giving.take_back: "Took back {handout_id:handout}",
    learning.learn_soon: "Started a round of learning",
    versions.set_paused: "Set learning to paused: {paused}",
    versions.roll_back: "Rolled back what the plans have learned",
    photos.correct_photo: "Changed the photo {photo[name]}: {rest}",
    photos.keep_branches: "Chose the limbs to keep in the photo {photo[name]}: {rest}",
    photos.remove_photo: "Deleted the photo {photo[name]}",
    scored.record_prunings: "Recorded pruning: {typed}",
    scored.save_pruning: "Changed {pruning_id:pruning}: {typed}",
    scored.judge_pruning: "Judged {pruning_id:pruning} to be effective: {effective}",
    scored.delete_pruning: "Deleted {pruning_id:pruning}",
    methods.save_method: "Set how {block_id:block} is scored: {method.thresholds}",
    placements.place_sensors: "Placed sensors: {typed}",
    placements.correct_places: "Corrected where the sensor {sensor} has hung: {typed}",
    editing.rename_sensor: "Renamed the sensor {sensor_id:sensor} to {name}",
    editing.join_sensors: "Joined the sensor {sensor_id:sensor} to {into_id:sensor}",
    editing.type_readings: "Typed in readings: {typed}",
    editing.read_anew: "Had {source_id:source} read anew",
    leftovers.undo_source: "Undid the import of {source_id:source}",
    live.new_token: "Made a new token for the webhook",
    live.remove_token: "Turned the webhook off",
    settings.change_setting: "Set {name:setting} to {value}",
}
SETTINGS = {"us_units": "US units", "satellite": "satellite imagery", "rescore_minutes": "minutes between re-scores"}


def do(change: Callable[[], Answer]) -> Answer:
    """Make a change, under its words if it is a `partial` of one of the functions above."""
    if not isinstance(change, partial) or change.func not in WORDS:
        return change()
    given, words = signature(change.func).bind(*change.args, **change.keywords).arguments, WORDS[change.func]
    named = {field for _, field, _, _ in Formatter().parse(words) if field}
    rest = {name: value for name, value in given.items() if name not in {"farm", "photo", *named}}
    with doing(_Writer(given["farm"]).format(words, **given, rest=rest)):
        return change()


class _Writer(Formatter):
    """Ids are put into words before the change, which may rename or delete what they stand for."""

    def __init__(self, farm: Farm) -> None:
        self.farm = farm

    def format_field(self, value: Any, format_spec: str) -> str:
        try:
            return _called(self.farm, format_spec, value) if format_spec else _told(value)
        except LookupError:  # Somebody else has just deleted it, and the change itself will say so.
            return f"{format_spec} no. {value}"


def _called(farm: Farm, kind: str, key: Any) -> str:
    match kind:
        case "block":
            return str(data.all_blocks(farm).name[key])
        case "tree" | "trees":
            found = data.ask(farm, trees.by_id, ids := key if kind == "trees" else [key]).filter(ids, axis=0)
            where = _called(farm, "block", found.block_id.iloc[0])
            return f"tree{'s' * (len(found) > 1)} {some_of(found.name.tolist())} of {where}"
        case "survey":
            return survey_text(data.all_surveys(farm).loc[key])
        case "file":
            return str(data.ask(farm, captures.find_captures, [key]).name[key])
        case "source":
            return str(data.ask(farm, sources.find_sources, id=key).name[key])
        case "job":
            return job.title if (job := data.ask(farm, jobs.find, key)) else "a file"
        case "sensor":
            return str(data.ask(farm, sensors.all_sensors).name[key])
        case "handout":
            given = data.ask(farm, audits.handouts, id=key).loc[key]
            return f"{given.crew}'s plan of {day_text(given.day)} for {_called(farm, 'block', given.block_id)}"
        case "pruning":
            row = data.ask(farm, prunings.in_full, [key]).loc[key]
            tree = "" if pd.isna(row.tree) else f"tree {row.tree} of "
            return f"the pruning of {tree}{_called(farm, 'block', row.block_id)} on {day_text(row.day)}"
        case "hand_counts":
            return _told(data.ledger(farm).hand_counts.loc[list(key), ["tree", "day", "hand_count"]])
    return SETTINGS.get(key, key.replace("_", " "))


def _told(value: Any) -> str:
    """A form's figures, which are metric."""
    if isinstance(value, pd.DataFrame):
        return some_of([f"({_told(row)})" for row in value.to_dict("records")]) or "none"
    if isinstance(value, Mapping):
        known = {name: each for name, each in value.items() if _told(each) != "none"}
        return ", ".join(f"{name.replace('_', ' ')} {_told(each)}" for name, each in known.items()) or "as it comes"
    if hasattr(value, "__dataclass_fields__"):
        return _told(asdict(value))
    if isinstance(value, list | tuple):
        return some_of([_told(each) for each in value]) or "none"
    if pd.isna(value) or value == "":
        return "none"
    if isinstance(value, bool):
        return "yes" if value else "no"
    return f"{value:.8g}" if isinstance(value, float) else str(value)
