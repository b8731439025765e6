"""First tables."""

import sqlalchemy as sa
from alembic import op

from db.models import types

revision = "0010"
down_revision = None


def upgrade() -> None:
    op.create_table(
        "accounts",
        sa.Column("id", types.WHOLE, nullable=False),
        sa.Column("name", types.Text(), nullable=False),
        sa.Column("key", types.Text(), nullable=False),
        sa.Column("role", types.Text(), nullable=False),
        sa.Column("password_hash", types.Text(), nullable=False),
        sa.PrimaryKeyConstraint("id", name=op.f("pk_accounts")),
        sa.UniqueConstraint("key", name=op.f("uq_accounts_key")),
        sqlite_autoincrement=True,
    )
    op.create_table(
        "audits",
        sa.Column("id", types.WHOLE, nullable=False),
        sa.Column("tree_id", types.WHOLE, nullable=False),
        sa.Column("pruning_id", types.WHOLE, nullable=True),
        sa.Column("crew", types.Text(), nullable=True),
        sa.Column("year", types.WHOLE, nullable=False),
        sa.Column("before_day", sa.Date(), nullable=False),
        sa.Column("after_day", sa.Date(), nullable=False),
        sa.Column("before_skeleton", types.Text(), nullable=False),
        sa.Column("after_id", types.WHOLE, nullable=False),
        sa.Column("key", types.Text(), nullable=False),
        sa.PrimaryKeyConstraint("id", name=op.f("pk_audits")),
    )
    with op.batch_alter_table("audits", schema=None) as batch_op:
        batch_op.create_index(batch_op.f("ix_audits_after_id"), ["after_id"], unique=False)
        batch_op.create_index(batch_op.f("ix_audits_tree_id"), ["tree_id"], unique=False)

    op.create_table(
        "blocks",
        sa.Column("id", types.WHOLE, nullable=False),
        sa.Column("name", types.Text(), nullable=False),
        sa.Column("folded_name", types.Text(), nullable=False),
        sa.Column("revision", types.WHOLE, nullable=False),
        sa.Column("lat", types.REAL, nullable=True),
        sa.Column("lon", types.REAL, nullable=True),
        sa.Column("timezone", types.Text(), nullable=True),
        sa.Column("system", types.Text(), nullable=True),
        sa.Column("cultivar", types.Text(), nullable=True),
        sa.Column("area_ha", types.REAL, nullable=True),
        sa.Column("planted_trees", types.WHOLE, nullable=True),
        sa.Column("outline", types.Json(), nullable=True),
        sa.Column("weights", types.Text(), nullable=True),
        sa.PrimaryKeyConstraint("id", name=op.f("pk_blocks")),
        sa.UniqueConstraint("folded_name", name=op.f("uq_blocks_folded_name")),
        sqlite_autoincrement=True,
    )
    op.create_table(
        "changes",
        sa.Column("id", types.WHOLE, nullable=False),
        sa.Column("made_at", sa.DateTime(), nullable=False),
        sa.Column("who", types.Text(), nullable=False),
        sa.Column("door", types.Text(), nullable=False),
        sa.Column("words", types.Text(), nullable=False),
        sa.PrimaryKeyConstraint("id", name=op.f("pk_changes")),
        sqlite_autoincrement=True,
    )
    op.create_table(
        "comparisons",
        sa.Column("key", types.Text(), nullable=False),
        sa.Column("removed_share", types.REAL, nullable=True),
        sa.Column("rule_score", types.REAL, nullable=True),
        sa.Column("found", types.WHOLE, nullable=False),
        sa.Column("made", types.WHOLE, nullable=True),
        sa.Column("missed", types.WHOLE, nullable=True),
        sa.Column("unplanned", types.WHOLE, nullable=True),
        sa.Column("unseen", types.WHOLE, nullable=True),
        sa.Column("cut_rows", types.Json(), nullable=False),
        sa.PrimaryKeyConstraint("key", name=op.f("pk_comparisons")),
    )
    op.create_table(
        "jobs",
        sa.Column("id", types.WHOLE, nullable=False),
        sa.Column("kind", types.Text(), nullable=False),
        sa.Column("key", types.Text(), nullable=False),
        sa.Column("title", types.Text(), nullable=False),
        sa.Column("payload", types.Json(), nullable=False),
        sa.Column("lane", types.Text(), nullable=False),
        sa.Column("again", sa.Boolean(), nullable=False),
        sa.Column("priority", types.WHOLE, nullable=False),
        sa.Column("status", types.Text(), nullable=False),
        sa.Column("attempts", types.WHOLE, nullable=False),
        sa.Column("progress", types.REAL, nullable=False),
        sa.Column("created_at", sa.DateTime(), nullable=False),
        sa.Column("lease_until", sa.DateTime(), nullable=True),
        sa.Column("message", types.Text(), nullable=True),
        sa.PrimaryKeyConstraint("id", name=op.f("pk_jobs")),
        sa.UniqueConstraint("key", name=op.f("uq_jobs_key")),
        sqlite_autoincrement=True,
    )
    with op.batch_alter_table("jobs", schema=None) as batch_op:
        batch_op.create_index(batch_op.f("ix_jobs_status"), ["status"], unique=False)

    op.create_table(
        "scheme_versions",
        sa.Column("id", types.WHOLE, nullable=False),
        sa.Column("made_at", sa.DateTime(), nullable=False),
        sa.Column("replaced", types.WHOLE, nullable=False),
        sa.Column("kinds", types.Json(), nullable=False),
        sa.Column("note", types.Text(), nullable=False),
        sa.Column("weights", sa.LargeBinary(), nullable=False),
        sa.PrimaryKeyConstraint("id", name=op.f("pk_scheme_versions")),
        sqlite_autoincrement=True,
    )
    op.create_table(
        "sensors",
        sa.Column("id", types.WHOLE, nullable=False),
        sa.Column("name", types.Text(), nullable=False),
        sa.Column("folded_name", types.Text(), nullable=False),
        sa.PrimaryKeyConstraint("id", name=op.f("pk_sensors")),
        sa.UniqueConstraint("folded_name", name=op.f("uq_sensors_folded_name")),
        sqlite_autoincrement=True,
    )
    op.create_table(
        "settings",
        sa.Column("name", types.Text(), nullable=False),
        sa.Column("value", types.Json(), nullable=True),
        sa.PrimaryKeyConstraint("name", name=op.f("pk_settings")),
    )
    op.create_table(
        "sources",
        sa.Column("id", types.WHOLE, nullable=False),
        sa.Column("name", types.Text(), nullable=False),
        sa.Column("sha256", types.Text(), nullable=True),
        sa.Column("stored_at", sa.DateTime(), nullable=False),
        sa.Column("choices", types.Json(), nullable=False),
        sa.Column("found", types.Json(), nullable=False),
        sa.Column("readings", types.WHOLE, nullable=False),
        sa.Column("added", types.WHOLE, nullable=True),
        sa.PrimaryKeyConstraint("id", name=op.f("pk_sources")),
        sqlite_autoincrement=True,
    )
    with op.batch_alter_table("sources", schema=None) as batch_op:
        batch_op.create_index(batch_op.f("ix_sources_sha256"), ["sha256"], unique=False)

    op.create_table(
        "uplinks",
        sa.Column("id", types.Text(), nullable=False),
        sa.Column("door", types.Text(), nullable=False),
        sa.Column("device", types.Text(), nullable=False),
        sa.Column("received_at", sa.DateTime(), nullable=False),
        sa.Column("fault", types.Text(), nullable=True),
        sa.Column("raw", sa.LargeBinary(), nullable=True),
        sa.PrimaryKeyConstraint("id", name=op.f("pk_uplinks")),
    )
    with op.batch_alter_table("uplinks", schema=None) as batch_op:
        batch_op.create_index(batch_op.f("ix_uplinks_fault"), ["fault"], unique=False)
        batch_op.create_index(batch_op.f("ix_uplinks_received_at"), ["received_at"], unique=False)

    op.create_table(
        "captures",
        sa.Column("id", types.WHOLE, nullable=False),
        sa.Column("block_id", types.WHOLE, nullable=True),
        sa.Column("named", sa.Boolean(), nullable=False),
        sa.Column("name", types.Text(), nullable=False),
        sa.Column("sha256", types.Text(), nullable=False),
        sa.Column("source", types.Text(), nullable=False),
        sa.Column("day", sa.Date(), nullable=False),
        sa.Column("stage", types.Text(), nullable=False),
        sa.Column("withdrawn", sa.Boolean(), nullable=False),
        sa.Column("imported_at", sa.DateTime(), nullable=False),
        sa.Column("units", types.Text(), nullable=True),
        sa.Column("up", types.Text(), nullable=True),
        sa.Column("points", types.WHOLE, nullable=True),
        sa.Column("network", types.Text(), nullable=True),
        sa.Column("model_version", types.Text(), nullable=True),
        sa.Column("tree_count", types.WHOLE, nullable=False),
        sa.Column("count", types.WHOLE, nullable=True),
        sa.Column("unowned", types.WHOLE, nullable=False),
        sa.Column("notes", types.Text(), nullable=False),
        sa.Column("posts", types.Json(), nullable=True),
        sa.Column("spots", types.Json(), nullable=True),
        sa.Column("earth_pose", types.Json(), nullable=True),
        sa.Column("pose", types.Json(), nullable=True),
        sa.Column("floating", sa.Boolean(), nullable=False),
        sa.Column("question", types.Text(), nullable=True),
        sa.Column("options", types.Json(), nullable=True),
        sa.ForeignKeyConstraint(["block_id"], ["blocks.id"], name=op.f("fk_captures_block_id")),
        sa.PrimaryKeyConstraint("id", name=op.f("pk_captures")),
        sqlite_autoincrement=True,
    )
    with op.batch_alter_table("captures", schema=None) as batch_op:
        batch_op.create_index(batch_op.f("ix_captures_block_id"), ["block_id"], unique=False)
        batch_op.create_index(batch_op.f("ix_captures_sha256"), ["sha256"], unique=False)

    op.create_table(
        "channels",
        sa.Column("id", types.WHOLE, nullable=False),
        sa.Column("sensor_id", types.WHOLE, nullable=False),
        sa.Column("quantity", types.Text(), nullable=False),
        sa.Column("first_s", types.WHOLE, nullable=True),
        sa.Column("last_s", types.WHOLE, nullable=True),
        sa.Column("readings", types.WHOLE, nullable=False),
        sa.ForeignKeyConstraint(["sensor_id"], ["sensors.id"], name=op.f("fk_channels_sensor_id")),
        sa.PrimaryKeyConstraint("id", name=op.f("pk_channels")),
        sa.UniqueConstraint("sensor_id", "quantity", name=op.f("uq_channels_sensor_id")),
        sqlite_autoincrement=True,
    )
    op.create_table(
        "crop_settings",
        sa.Column("block_id", types.WHOLE, nullable=False),
        sa.Column("changed", types.Json(), nullable=False),
        sa.ForeignKeyConstraint(
            ["block_id"], ["blocks.id"], name=op.f("fk_crop_settings_block_id"), ondelete="CASCADE"
        ),
        sa.PrimaryKeyConstraint("block_id", name=op.f("pk_crop_settings")),
    )
    op.create_table(
        "handouts",
        sa.Column("id", types.WHOLE, nullable=False),
        sa.Column("block_id", types.WHOLE, nullable=False),
        sa.Column("crew", types.Text(), nullable=False),
        sa.Column("day", sa.Date(), nullable=False),
        sa.Column("rows", types.Text(), nullable=True),
        sa.Column("wording", types.Text(), nullable=False),
        sa.Column("newest_capture", types.WHOLE, nullable=False),
        sa.ForeignKeyConstraint(["block_id"], ["blocks.id"], name=op.f("fk_handouts_block_id")),
        sa.PrimaryKeyConstraint("id", name=op.f("pk_handouts")),
        sqlite_autoincrement=True,
    )
    with op.batch_alter_table("handouts", schema=None) as batch_op:
        batch_op.create_index(batch_op.f("ix_handouts_block_id"), ["block_id"], unique=False)

    op.create_table(
        "logins",
        sa.Column("digest", types.Text(), nullable=False),
        sa.Column("account_id", types.WHOLE, nullable=False),
        sa.Column("until", sa.DateTime(), nullable=False),
        sa.ForeignKeyConstraint(["account_id"], ["accounts.id"], name=op.f("fk_logins_account_id"), ondelete="CASCADE"),
        sa.PrimaryKeyConstraint("digest", name=op.f("pk_logins")),
    )
    with op.batch_alter_table("logins", schema=None) as batch_op:
        batch_op.create_index(batch_op.f("ix_logins_account_id"), ["account_id"], unique=False)

    op.create_table(
        "pruning_rules",
        sa.Column("block_id", types.WHOLE, nullable=False),
        sa.Column("system", types.Text(), nullable=False),
        sa.Column("changes", types.Json(), nullable=False),
        sa.Column("wording", types.Json(), nullable=False),
        sa.ForeignKeyConstraint(
            ["block_id"], ["blocks.id"], name=op.f("fk_pruning_rules_block_id"), ondelete="CASCADE"
        ),
        sa.PrimaryKeyConstraint("block_id", "system", name=op.f("pk_pruning_rules")),
    )
    op.create_table(
        "scoring",
        sa.Column("block_id", types.WHOLE, nullable=False),
        sa.Column("thresholds", types.Json(), nullable=False),
        sa.Column("learned", sa.Boolean(), nullable=False),
        sa.ForeignKeyConstraint(["block_id"], ["blocks.id"], name=op.f("fk_scoring_block_id"), ondelete="CASCADE"),
        sa.PrimaryKeyConstraint("block_id", name=op.f("pk_scoring")),
    )
    op.create_table(
        "seasons",
        sa.Column("block_id", types.WHOLE, nullable=False),
        sa.Column("year", types.WHOLE, nullable=False),
        sa.Column("full_bloom", sa.Date(), nullable=True),
        sa.Column("thinned", sa.Date(), nullable=True),
        sa.Column("harvest", sa.Date(), nullable=True),
        sa.Column("harvest_kg", types.REAL, nullable=True),
        sa.ForeignKeyConstraint(["block_id"], ["blocks.id"], name=op.f("fk_seasons_block_id"), ondelete="CASCADE"),
        sa.PrimaryKeyConstraint("block_id", "year", name=op.f("pk_seasons")),
    )
    op.create_table(
        "sensor_aliases",
        sa.Column("folded_name", types.Text(), nullable=False),
        sa.Column("sensor_id", types.WHOLE, nullable=False),
        sa.ForeignKeyConstraint(["sensor_id"], ["sensors.id"], name=op.f("fk_sensor_aliases_sensor_id")),
        sa.PrimaryKeyConstraint("folded_name", name=op.f("pk_sensor_aliases")),
    )
    with op.batch_alter_table("sensor_aliases", schema=None) as batch_op:
        batch_op.create_index(batch_op.f("ix_sensor_aliases_sensor_id"), ["sensor_id"], unique=False)

    op.create_table(
        "surveys",
        sa.Column("id", types.WHOLE, nullable=False),
        sa.Column("block_id", types.WHOLE, nullable=False),
        sa.Column("day", sa.Date(), nullable=False),
        sa.Column("stage", types.Text(), nullable=False),
        sa.Column("source", types.Text(), nullable=False),
        sa.Column("withdrawn", sa.Boolean(), nullable=False),
        sa.Column("trees", types.WHOLE, nullable=False),
        sa.Column("counted", types.WHOLE, nullable=False),
        sa.Column("total", types.WHOLE, nullable=True),
        sa.ForeignKeyConstraint(["block_id"], ["blocks.id"], name=op.f("fk_surveys_block_id")),
        sa.PrimaryKeyConstraint("id", name=op.f("pk_surveys")),
        sa.UniqueConstraint("block_id", "day", "stage", "source", "withdrawn", name=op.f("uq_surveys_block_id")),
        sqlite_autoincrement=True,
    )
    op.create_table(
        "trees",
        sa.Column("id", types.WHOLE, nullable=False),
        sa.Column("block_id", types.WHOLE, nullable=False),
        sa.Column("name", types.Text(), nullable=False),
        sa.Column("key", types.Text(), nullable=True),
        sa.Column("row", types.Text(), nullable=True),
        sa.Column("position", types.WHOLE, nullable=True),
        sa.Column("lon", types.REAL, nullable=True),
        sa.Column("lat", types.REAL, nullable=True),
        sa.Column("floating", sa.Boolean(), nullable=False),
        sa.Column("sure", sa.Boolean(), nullable=False),
        sa.Column("off_grid", sa.Boolean(), nullable=False),
        sa.Column("chosen", sa.Boolean(), nullable=False),
        sa.Column("kept", sa.Boolean(), nullable=False),
        sa.Column("added_on", sa.Date(), nullable=True),
        sa.Column("removed", sa.Boolean(), nullable=False),
        sa.Column("merged_into", types.WHOLE, nullable=True),
        sa.Column("height_m", types.REAL, nullable=True),
        sa.Column("trunk_diameter_mm", types.REAL, nullable=True),
        sa.Column("low_lean_east_m", types.REAL, nullable=True),
        sa.Column("low_lean_north_m", types.REAL, nullable=True),
        sa.Column("high_lean_east_m", types.REAL, nullable=True),
        sa.Column("high_lean_north_m", types.REAL, nullable=True),
        sa.ForeignKeyConstraint(["block_id"], ["blocks.id"], name=op.f("fk_trees_block_id")),
        sa.ForeignKeyConstraint(["merged_into"], ["trees.id"], name=op.f("fk_trees_merged_into")),
        sa.PrimaryKeyConstraint("id", name=op.f("pk_trees")),
        sa.UniqueConstraint("block_id", "key", name=op.f("uq_trees_block_id")),
        sqlite_autoincrement=True,
    )
    with op.batch_alter_table("trees", schema=None) as batch_op:
        batch_op.create_index(batch_op.f("ix_trees_merged_into"), ["merged_into"], unique=False)
        batch_op.create_index("ix_trees_place", ["lat", "lon"], unique=False)

    op.create_table(
        "arrivals",
        sa.Column("id", types.WHOLE, nullable=False),
        sa.Column("channel_id", types.WHOLE, nullable=False),
        sa.Column("first_s", types.WHOLE, nullable=False),
        sa.Column("last_s", types.WHOLE, nullable=False),
        sa.ForeignKeyConstraint(
            ["channel_id"], ["channels.id"], name=op.f("fk_arrivals_channel_id"), ondelete="CASCADE"
        ),
        sa.PrimaryKeyConstraint("id", name=op.f("pk_arrivals")),
        sqlite_autoincrement=True,
    )
    op.create_table(
        "chosen_trees",
        sa.Column("tree_id", types.WHOLE, nullable=False),
        sa.Column("day", sa.Date(), nullable=False),
        sa.Column("seed", types.WHOLE, nullable=False),
        sa.Column("among", types.WHOLE, nullable=False),
        sa.ForeignKeyConstraint(["tree_id"], ["trees.id"], name=op.f("fk_chosen_trees_tree_id"), ondelete="CASCADE"),
        sa.PrimaryKeyConstraint("tree_id", "day", name=op.f("pk_chosen_trees")),
    )
    op.create_table(
        "counts",
        sa.Column("survey_id", types.WHOLE, nullable=False),
        sa.Column("tree_id", types.WHOLE, nullable=False),
        sa.Column("capture_id", types.WHOLE, nullable=False),
        sa.Column("number", types.WHOLE, nullable=True),
        sa.Column("status", types.Text(), nullable=False),
        sa.Column("count", types.WHOLE, nullable=True),
        sa.Column("fruit_diameter_mm", types.REAL, nullable=True),
        sa.Column("sizes_mm", sa.LargeBinary(), nullable=True),
        sa.Column("height_m", types.REAL, nullable=True),
        sa.Column("trunk_diameter_mm", types.REAL, nullable=True),
        sa.Column("seen_m2", types.REAL, nullable=True),
        sa.Column("cover", types.REAL, nullable=True),
        sa.Column("flags", types.Text(), nullable=False),
        sa.Column("doubtful", sa.Boolean(), nullable=False),
        sa.Column("corrected", sa.Boolean(), nullable=False),
        sa.Column("width_m", types.REAL, nullable=True),
        sa.Column("canopy_volume_m3", types.REAL, nullable=True),
        sa.Column("leaf_wall_area_m2", types.REAL, nullable=True),
        sa.ForeignKeyConstraint(["capture_id"], ["captures.id"], name=op.f("fk_counts_capture_id"), ondelete="CASCADE"),
        sa.ForeignKeyConstraint(["survey_id"], ["surveys.id"], name=op.f("fk_counts_survey_id"), ondelete="CASCADE"),
        sa.ForeignKeyConstraint(["tree_id"], ["trees.id"], name=op.f("fk_counts_tree_id"), ondelete="CASCADE"),
        sa.PrimaryKeyConstraint("survey_id", "tree_id", name=op.f("pk_counts")),
    )
    with op.batch_alter_table("counts", schema=None) as batch_op:
        batch_op.create_index(batch_op.f("ix_counts_capture_id"), ["capture_id"], unique=False)
        batch_op.create_index("ix_counts_doubtful", ["doubtful"], unique=False)
        batch_op.create_index("ix_counts_status", ["status"], unique=False)
        batch_op.create_index(batch_op.f("ix_counts_tree_id"), ["tree_id"], unique=False)

    op.create_table(
        "fixes",
        sa.Column("tree_id", types.WHOLE, nullable=False),
        sa.Column("capture_id", types.WHOLE, nullable=False),
        sa.Column("count", types.WHOLE, nullable=True),
        sa.Column("missing", sa.Boolean(), nullable=False),
        sa.ForeignKeyConstraint(["capture_id"], ["captures.id"], name=op.f("fk_fixes_capture_id"), ondelete="CASCADE"),
        sa.ForeignKeyConstraint(["tree_id"], ["trees.id"], name=op.f("fk_fixes_tree_id"), ondelete="CASCADE"),
        sa.PrimaryKeyConstraint("tree_id", "capture_id", name=op.f("pk_fixes")),
    )
    with op.batch_alter_table("fixes", schema=None) as batch_op:
        batch_op.create_index(batch_op.f("ix_fixes_capture_id"), ["capture_id"], unique=False)

    op.create_table(
        "fruit",
        sa.Column("capture_id", types.WHOLE, nullable=False),
        sa.Column("number", types.WHOLE, nullable=False),
        sa.Column("tree_number", types.WHOLE, nullable=True),
        sa.Column("x", types.REAL, nullable=False),
        sa.Column("y", types.REAL, nullable=False),
        sa.Column("z", types.REAL, nullable=False),
        sa.Column("east_m", types.REAL, nullable=False),
        sa.Column("north_m", types.REAL, nullable=False),
        sa.Column("up_m", types.REAL, nullable=False),
        sa.Column("diameter_mm", types.REAL, nullable=False),
        sa.Column("confidence", types.REAL, nullable=False),
        sa.ForeignKeyConstraint(["capture_id"], ["captures.id"], name=op.f("fk_fruit_capture_id"), ondelete="CASCADE"),
        sa.PrimaryKeyConstraint("capture_id", "number", name=op.f("pk_fruit")),
    )
    with op.batch_alter_table("fruit", schema=None) as batch_op:
        batch_op.create_index("ix_fruit_tree", ["capture_id", "tree_number"], unique=False)

    op.create_table(
        "given_plans",
        sa.Column("id", types.WHOLE, nullable=False),
        sa.Column("handout_id", types.WHOLE, nullable=False),
        sa.Column("tree_id", types.WHOLE, nullable=False),
        sa.Column("capture_id", types.WHOLE, nullable=True),
        sa.Column("skeleton", types.Text(), nullable=False),
        sa.Column("in_leaf", sa.Boolean(), nullable=False),
        sa.Column("backwards", sa.Boolean(), nullable=False),
        sa.Column("removed_share", types.REAL, nullable=False),
        sa.Column("cut_rows", types.Json(), nullable=False),
        sa.ForeignKeyConstraint(
            ["capture_id"], ["captures.id"], name=op.f("fk_given_plans_capture_id"), ondelete="SET NULL"
        ),
        sa.ForeignKeyConstraint(
            ["handout_id"], ["handouts.id"], name=op.f("fk_given_plans_handout_id"), ondelete="CASCADE"
        ),
        sa.ForeignKeyConstraint(["tree_id"], ["trees.id"], name=op.f("fk_given_plans_tree_id"), ondelete="CASCADE"),
        sa.PrimaryKeyConstraint("id", name=op.f("pk_given_plans")),
        sqlite_autoincrement=True,
    )
    with op.batch_alter_table("given_plans", schema=None) as batch_op:
        batch_op.create_index(batch_op.f("ix_given_plans_capture_id"), ["capture_id"], unique=False)
        batch_op.create_index(batch_op.f("ix_given_plans_handout_id"), ["handout_id"], unique=False)
        batch_op.create_index(batch_op.f("ix_given_plans_tree_id"), ["tree_id"], unique=False)

    op.create_table(
        "hand_counts",
        sa.Column("id", types.WHOLE, nullable=False),
        sa.Column("block_id", types.WHOLE, nullable=False),
        sa.Column("tree", types.Text(), nullable=False),
        sa.Column("tree_id", types.WHOLE, nullable=True),
        sa.Column("day", sa.Date(), nullable=False),
        sa.Column("hand_count", types.WHOLE, nullable=False),
        sa.ForeignKeyConstraint(["block_id"], ["blocks.id"], name=op.f("fk_hand_counts_block_id")),
        sa.ForeignKeyConstraint(["tree_id"], ["trees.id"], name=op.f("fk_hand_counts_tree_id"), ondelete="SET NULL"),
        sa.PrimaryKeyConstraint("id", name=op.f("pk_hand_counts")),
        sqlite_autoincrement=True,
    )
    with op.batch_alter_table("hand_counts", schema=None) as batch_op:
        batch_op.create_index(batch_op.f("ix_hand_counts_tree_id"), ["tree_id"], unique=False)

    op.create_table(
        "hourly",
        sa.Column("channel_id", types.WHOLE, nullable=False),
        sa.Column("start_s", types.WHOLE, nullable=False),
        sa.Column("good_until_s", types.WHOLE, nullable=False),
        sa.Column("means", sa.LargeBinary(), nullable=False),
        sa.ForeignKeyConstraint(["channel_id"], ["channels.id"], name=op.f("fk_hourly_channel_id"), ondelete="CASCADE"),
        sa.PrimaryKeyConstraint("channel_id", "start_s", name=op.f("pk_hourly")),
    )
    op.create_table(
        "limb_marks",
        sa.Column("id", types.WHOLE, nullable=False),
        sa.Column("tree_id", types.WHOLE, nullable=False),
        sa.Column("mark", types.Text(), nullable=False),
        sa.Column("sha256", types.Text(), nullable=False),
        sa.Column("turn_rad", types.REAL, nullable=False),
        sa.Column("base_m", types.Json(), nullable=False),
        sa.Column("direction", types.Json(), nullable=False),
        sa.Column("length_m", types.REAL, nullable=False),
        sa.ForeignKeyConstraint(["tree_id"], ["trees.id"], name=op.f("fk_limb_marks_tree_id"), ondelete="CASCADE"),
        sa.PrimaryKeyConstraint("id", name=op.f("pk_limb_marks")),
        sqlite_autoincrement=True,
    )
    with op.batch_alter_table("limb_marks", schema=None) as batch_op:
        batch_op.create_index(batch_op.f("ix_limb_marks_tree_id"), ["tree_id"], unique=False)

    op.create_table(
        "photos",
        sa.Column("id", types.WHOLE, nullable=False),
        sa.Column("sha256", types.Text(), nullable=False),
        sa.Column("name", types.Text(), nullable=False),
        sa.Column("day", sa.Date(), nullable=False),
        sa.Column("block_id", types.WHOLE, nullable=False),
        sa.Column("tree_id", types.WHOLE, nullable=True),
        sa.Column("trunk_diameter_mm", types.REAL, nullable=True),
        sa.Column("kept", types.Json(), nullable=True),
        sa.Column("model_version", types.Text(), nullable=False),
        sa.ForeignKeyConstraint(["block_id"], ["blocks.id"], name=op.f("fk_photos_block_id")),
        sa.ForeignKeyConstraint(["tree_id"], ["trees.id"], name=op.f("fk_photos_tree_id")),
        sa.PrimaryKeyConstraint("id", name=op.f("pk_photos")),
        sa.UniqueConstraint("sha256", name=op.f("uq_photos_sha256")),
        sqlite_autoincrement=True,
    )
    with op.batch_alter_table("photos", schema=None) as batch_op:
        batch_op.create_index(batch_op.f("ix_photos_tree_id"), ["tree_id"], unique=False)

    op.create_table(
        "placements",
        sa.Column("id", types.WHOLE, nullable=False),
        sa.Column("sensor_id", types.WHOLE, nullable=False),
        sa.Column("block_id", types.WHOLE, nullable=False),
        sa.Column("tree_id", types.WHOLE, nullable=True),
        sa.Column("role", types.Text(), nullable=False),
        sa.Column("first_day", sa.Date(), nullable=True),
        sa.Column("last_day", sa.Date(), nullable=True),
        sa.ForeignKeyConstraint(["block_id"], ["blocks.id"], name=op.f("fk_placements_block_id")),
        sa.ForeignKeyConstraint(["sensor_id"], ["sensors.id"], name=op.f("fk_placements_sensor_id")),
        sa.ForeignKeyConstraint(["tree_id"], ["trees.id"], name=op.f("fk_placements_tree_id")),
        sa.PrimaryKeyConstraint("id", name=op.f("pk_placements")),
        sqlite_autoincrement=True,
    )
    with op.batch_alter_table("placements", schema=None) as batch_op:
        batch_op.create_index(batch_op.f("ix_placements_block_id"), ["block_id"], unique=False)
        batch_op.create_index(batch_op.f("ix_placements_sensor_id"), ["sensor_id"], unique=False)
        batch_op.create_index(batch_op.f("ix_placements_tree_id"), ["tree_id"], unique=False)

    op.create_table(
        "portions",
        sa.Column("id", types.WHOLE, nullable=False),
        sa.Column("source_id", types.WHOLE, nullable=True),
        sa.Column("channel_id", types.WHOLE, nullable=False),
        sa.Column("first_s", types.WHOLE, nullable=False),
        sa.Column("last_s", types.WHOLE, nullable=False),
        sa.Column("packed", sa.LargeBinary(), nullable=False),
        sa.ForeignKeyConstraint(
            ["channel_id"], ["channels.id"], name=op.f("fk_portions_channel_id"), ondelete="CASCADE"
        ),
        sa.ForeignKeyConstraint(["source_id"], ["sources.id"], name=op.f("fk_portions_source_id")),
        sa.PrimaryKeyConstraint("id", name=op.f("pk_portions")),
    )
    with op.batch_alter_table("portions", schema=None) as batch_op:
        batch_op.create_index(batch_op.f("ix_portions_source_id"), ["source_id"], unique=False)
        batch_op.create_index("ix_portions_span", ["channel_id", "last_s"], unique=False)

    op.create_table(
        "prunings",
        sa.Column("id", types.WHOLE, nullable=False),
        sa.Column("block_id", types.WHOLE, nullable=True),
        sa.Column("tree_id", types.WHOLE, nullable=True),
        sa.Column("day", sa.Date(), nullable=False),
        sa.Column("crew", types.Text(), nullable=True),
        sa.Column("leaf_out", sa.Date(), nullable=True),
        sa.Column("removed_share", types.REAL, nullable=True),
        sa.Column("notes", types.Text(), nullable=True),
        sa.Column("judgement", types.Text(), nullable=True),
        sa.Column("rule_score", types.REAL, nullable=True),
        sa.Column("scan_removed_share", types.REAL, nullable=True),
        sa.Column("scan_angles_deg", types.Json(), nullable=True),
        sa.Column("scan_angles_before_deg", types.Json(), nullable=True),
        sa.CheckConstraint("(block_id IS NULL) <> (tree_id IS NULL)", name="block_or_tree"),
        sa.ForeignKeyConstraint(["block_id"], ["blocks.id"], name=op.f("fk_prunings_block_id")),
        sa.ForeignKeyConstraint(["tree_id"], ["trees.id"], name=op.f("fk_prunings_tree_id")),
        sa.PrimaryKeyConstraint("id", name=op.f("pk_prunings")),
        sqlite_autoincrement=True,
    )
    with op.batch_alter_table("prunings", schema=None) as batch_op:
        batch_op.create_index(batch_op.f("ix_prunings_block_id"), ["block_id"], unique=False)
        batch_op.create_index(batch_op.f("ix_prunings_tree_id"), ["tree_id"], unique=False)

    op.create_table(
        "readings",
        sa.Column("channel_id", types.WHOLE, nullable=False),
        sa.Column("time_s", types.WHOLE, nullable=False),
        sa.Column("value", types.REAL, nullable=False),
        sa.ForeignKeyConstraint(["channel_id"], ["channels.id"], name=op.f("fk_readings_channel_id")),
        sa.PrimaryKeyConstraint("channel_id", "time_s", "value", name=op.f("pk_readings")),
        sqlite_with_rowid=False,
    )
    op.create_table(
        "sightings",
        sa.Column("id", types.WHOLE, nullable=False),
        sa.Column("capture_id", types.WHOLE, nullable=False),
        sa.Column("tree_id", types.WHOLE, nullable=True),
        sa.Column("number", types.WHOLE, nullable=True),
        sa.Column("gone", sa.Boolean(), nullable=False),
        sa.Column("x", types.REAL, nullable=True),
        sa.Column("y", types.REAL, nullable=True),
        sa.Column("z", types.REAL, nullable=True),
        sa.Column("east_m", types.REAL, nullable=True),
        sa.Column("north_m", types.REAL, nullable=True),
        sa.Column("up_m", types.REAL, nullable=True),
        sa.Column("seen_m2", types.REAL, nullable=True),
        sa.Column("cover", types.REAL, nullable=True),
        sa.Column("count", types.WHOLE, nullable=True),
        sa.Column("fruit_diameter_mm", types.REAL, nullable=True),
        sa.Column("flags", types.Text(), nullable=False),
        sa.Column("height_m", types.REAL, nullable=True),
        sa.Column("trunk_diameter_mm", types.REAL, nullable=True),
        sa.Column("low_lean_east_m", types.REAL, nullable=True),
        sa.Column("low_lean_north_m", types.REAL, nullable=True),
        sa.Column("high_lean_east_m", types.REAL, nullable=True),
        sa.Column("high_lean_north_m", types.REAL, nullable=True),
        sa.Column("width_m", types.REAL, nullable=True),
        sa.Column("canopy_volume_m3", types.REAL, nullable=True),
        sa.Column("leaf_wall_area_m2", types.REAL, nullable=True),
        sa.ForeignKeyConstraint(
            ["capture_id"], ["captures.id"], name=op.f("fk_sightings_capture_id"), ondelete="CASCADE"
        ),
        sa.ForeignKeyConstraint(["tree_id"], ["trees.id"], name=op.f("fk_sightings_tree_id"), ondelete="CASCADE"),
        sa.PrimaryKeyConstraint("id", name=op.f("pk_sightings")),
        sa.UniqueConstraint("capture_id", "number", name=op.f("uq_sightings_capture_id")),
    )
    with op.batch_alter_table("sightings", schema=None) as batch_op:
        batch_op.create_index(batch_op.f("ix_sightings_tree_id"), ["tree_id"], unique=False)

    op.create_table(
        "tags",
        sa.Column("tree_id", types.WHOLE, nullable=False),
        sa.Column("tag", types.Text(), nullable=False),
        sa.ForeignKeyConstraint(["tree_id"], ["trees.id"], name=op.f("fk_tags_tree_id"), ondelete="CASCADE"),
        sa.PrimaryKeyConstraint("tree_id", "tag", name=op.f("pk_tags")),
    )
    op.create_table(
        "plans",
        sa.Column("sighting_id", types.WHOLE, nullable=False),
        sa.Column("system", types.Text(), nullable=False),
        sa.Column("model_version", types.Text(), nullable=True),
        sa.Column("skeleton", types.Text(), nullable=True),
        sa.Column("why_none", types.Text(), nullable=True),
        sa.Column("in_leaf", sa.Boolean(), nullable=False),
        sa.Column("angles_deg", types.Json(), nullable=True),
        sa.Column("changed_s", types.REAL, nullable=False),
        sa.Column("stamp", types.Text(), nullable=True),
        sa.Column("backwards", sa.Boolean(), nullable=False),
        sa.Column("cuts", types.WHOLE, nullable=True),
        sa.Column("departures", types.WHOLE, nullable=True),
        sa.Column("removed_share", types.REAL, nullable=True),
        sa.Column("light_gain", types.REAL, nullable=True),
        sa.Column("crop_lost_share", types.REAL, nullable=True),
        sa.Column("sureness", types.Text(), nullable=True),
        sa.Column("warnings", types.Text(), nullable=True),
        sa.Column("cut_rows", types.Json(), nullable=True),
        sa.ForeignKeyConstraint(
            ["sighting_id"], ["sightings.id"], name=op.f("fk_plans_sighting_id"), ondelete="CASCADE"
        ),
        sa.PrimaryKeyConstraint("sighting_id", name=op.f("pk_plans")),
    )
    with op.batch_alter_table("plans", schema=None) as batch_op:
        batch_op.create_index(batch_op.f("ix_plans_changed_s"), ["changed_s"], unique=False)

    op.create_table(
        "scores",
        sa.Column("pruning_id", types.WHOLE, nullable=False),
        sa.Column("day", types.WHOLE, nullable=False),
        sa.Column("date", sa.Date(), nullable=False),
        sa.Column("light", types.Text(), nullable=False),
        sa.Column("angle", types.Text(), nullable=False),
        sa.Column("microclimate", types.Text(), nullable=False),
        sa.Column("f", types.REAL, nullable=True),
        sa.Column("alpha", types.REAL, nullable=True),
        sa.Column("score", types.REAL, nullable=True),
        sa.Column("verdict", types.Text(), nullable=False),
        sa.Column("valid", sa.Boolean(), nullable=False),
        sa.Column("g", types.REAL, nullable=True),
        sa.Column("cv", types.REAL, nullable=True),
        sa.Column("cv0", types.REAL, nullable=True),
        sa.Column("tau", types.REAL, nullable=True),
        sa.Column("tau0", types.REAL, nullable=True),
        sa.Column("q", types.REAL, nullable=True),
        sa.Column("r_t", types.REAL, nullable=True),
        sa.Column("r_h", types.REAL, nullable=True),
        sa.Column("too_open", sa.Boolean(), nullable=False),
        sa.Column("light_sensors", types.WHOLE, nullable=False),
        sa.Column("limbs", types.WHOLE, nullable=False),
        sa.Column("air_sensors", types.WHOLE, nullable=False),
        sa.ForeignKeyConstraint(["pruning_id"], ["prunings.id"], name=op.f("fk_scores_pruning_id"), ondelete="CASCADE"),
        sa.PrimaryKeyConstraint("pruning_id", "day", name=op.f("pk_scores")),
        sqlite_with_rowid=False,
    )
    op.create_table(
        "standings",
        sa.Column("pruning_id", types.WHOLE, nullable=False),
        sa.Column("season", types.WHOLE, nullable=False),
        sa.Column("verdict", types.Text(), nullable=False),
        sa.Column("score", types.REAL, nullable=True),
        sa.Column("days", types.WHOLE, nullable=False),
        sa.Column("sensed", sa.Boolean(), nullable=False),
        sa.Column("rules_only", sa.Boolean(), nullable=False),
        sa.Column("rests_on_air", sa.Boolean(), nullable=False),
        sa.Column("learned", sa.Boolean(), nullable=False),
        sa.Column("light", types.Text(), nullable=False),
        sa.Column("angle", types.Text(), nullable=False),
        sa.Column("microclimate", types.Text(), nullable=False),
        sa.Column("scored_s", types.REAL, nullable=False),
        sa.Column("stamp", types.WHOLE, nullable=False),
        sa.Column("first_s", types.WHOLE, nullable=False),
        sa.Column("end_s", types.WHOLE, nullable=False),
        sa.Column("due_s", types.WHOLE, nullable=True),
        sa.Column("why", types.Text(), nullable=False),
        sa.Column("measures", types.Json(), nullable=False),
        sa.Column("digests", sa.LargeBinary(), nullable=False),
        sa.ForeignKeyConstraint(
            ["pruning_id"], ["prunings.id"], name=op.f("fk_standings_pruning_id"), ondelete="CASCADE"
        ),
        sa.PrimaryKeyConstraint("pruning_id", name=op.f("pk_standings")),
    )
    with op.batch_alter_table("standings", schema=None) as batch_op:
        batch_op.create_index(batch_op.f("ix_standings_scored_s"), ["scored_s"], unique=False)
