"""The function that does each kind of job."""

from scheduler.backups.daily import BACK_UP
from scheduler.demo.plan import SIMULATE_RECORDS, SIMULATE_ROW, SIMULATE_SENSORS, SIMULATE_WINTER
from scheduler.learning.asking import LEARN
from scheduler.photos.intake import TRACE_PHOTO
from scheduler.plans.following import PLAN_SCAN
from scheduler.scans.intake import COUNT_SCAN, RECOUNT_SCAN
from scheduler.scans.weights import TRY_WEIGHTS
from scheduler.scores.asking import RESCORE

# By name, so that the dashboard's process never loads torch or numba. A handler computes, and returns the function
# that stores its results; one whose work comes in parts yields such a function for each.
HANDLERS = {
    COUNT_SCAN: "scheduler.scans.counting:count_scan",
    RECOUNT_SCAN: "scheduler.scans.counting:recount_scan",
    TRY_WEIGHTS: "scheduler.scans.trying:try_weights",
    SIMULATE_ROW: "scheduler.demo.rows:simulate_row",
    SIMULATE_RECORDS: "scheduler.demo.records:simulate_records",
    SIMULATE_SENSORS: "scheduler.demo.sensors:simulate_sensors",
    SIMULATE_WINTER: "scheduler.demo.winter:simulate_winter",
    PLAN_SCAN: "scheduler.plans.planning:plan_scan",
    LEARN: "scheduler.learning.rounds:learn_from_records",
    TRACE_PHOTO: "scheduler.photos.tracing:trace_photo",
    RESCORE: "scheduler.scores.rescoring:rescore",
    BACK_UP: "scheduler.backups.daily:back_up",
}
