"""First tables."""

import sqlalchemy as sa
from alembic import op

revision = "0010"
down_revision = None


def upgrade() -> None:
    op.create_table(
        "audits",
        sa.Column("id", sa.Integer(), nullable=False),
        sa.Column("tree_id", sa.Integer(), nullable=False),
        sa.Column("pruning_id", sa.Integer(), nullable=True),
        sa.Column("crew", sa.String(), nullable=True),
        sa.Column("year", sa.Integer(), nullable=False),
        sa.Column("before_day", sa.Date(), nullable=False),
        sa.Column("after_day", sa.Date(), nullable=False),
        sa.Column("before_skeleton", sa.String(), nullable=False),
        sa.Column("after_id", sa.Integer(), nullable=False),
        sa.Column("key", sa.String(), nullable=False),
        sa.PrimaryKeyConstraint("id", name=op.f("pk_audits")),
    )
    with op.batch_alter_table("audits", schema=None) as batch_op:
        batch_op.create_index(batch_op.f("ix_audits_after_id"), ["after_id"], unique=False)
        batch_op.create_index(batch_op.f("ix_audits_tree_id"), ["tree_id"], unique=False)

    op.create_table(
        "blocks",
        sa.Column("id", sa.Integer(), nullable=False),
        sa.Column("name", sa.String(), nullable=False),
        sa.Column("folded_name", sa.String(), nullable=False),
        sa.Column("revision", sa.Integer(), nullable=False),
        sa.Column("lat", sa.Double(), nullable=True),
        sa.Column("lon", sa.Double(), nullable=True),
        sa.Column("timezone", sa.String(), nullable=True),
        sa.Column("system", sa.String(), nullable=True),
        sa.Column("cultivar", sa.String(), nullable=True),
        sa.Column("area_ha", sa.Double(), nullable=True),
        sa.Column("planted_trees", sa.Integer(), nullable=True),
        sa.Column("outline", sa.JSON(none_as_null=True), nullable=True),
        sa.Column("weights", sa.String(), nullable=True),
        sa.PrimaryKeyConstraint("id", name=op.f("pk_blocks")),
        sa.UniqueConstraint("folded_name", name=op.f("uq_blocks_folded_name")),
        sqlite_autoincrement=True,
    )
    op.create_table(
        "comparisons",
        sa.Column("key", sa.String(), nullable=False),
        sa.Column("removed_share", sa.Double(), nullable=True),
        sa.Column("rule_score", sa.Double(), nullable=True),
        sa.Column("found", sa.Integer(), nullable=False),
        sa.Column("made", sa.Integer(), nullable=True),
        sa.Column("missed", sa.Integer(), nullable=True),
        sa.Column("unplanned", sa.Integer(), nullable=True),
        sa.Column("unseen", sa.Integer(), nullable=True),
        sa.Column("cut_rows", sa.JSON(none_as_null=True), nullable=False),
        sa.PrimaryKeyConstraint("key", name=op.f("pk_comparisons")),
    )
    op.create_table(
        "jobs",
        sa.Column("id", sa.Integer(), nullable=False),
        sa.Column("kind", sa.String(), nullable=False),
        sa.Column("key", sa.String(), nullable=False),
        sa.Column("title", sa.String(), nullable=False),
        sa.Column("payload", sa.JSON(none_as_null=True), nullable=False),
        sa.Column("lane", sa.String(), nullable=False),
        sa.Column("again", sa.Boolean(), nullable=False),
        sa.Column("priority", sa.Integer(), nullable=False),
        sa.Column("status", sa.String(), nullable=False),
        sa.Column("attempts", sa.Integer(), nullable=False),
        sa.Column("progress", sa.Double(), nullable=False),
        sa.Column("created_at", sa.DateTime(), nullable=False),
        sa.Column("lease_until", sa.DateTime(), nullable=True),
        sa.Column("message", sa.String(), nullable=True),
        sa.PrimaryKeyConstraint("id", name=op.f("pk_jobs")),
        sa.UniqueConstraint("key", name=op.f("uq_jobs_key")),
        sqlite_autoincrement=True,
    )
    with op.batch_alter_table("jobs", schema=None) as batch_op:
        batch_op.create_index(batch_op.f("ix_jobs_status"), ["status"], unique=False)

    op.create_table(
        "scheme_versions",
        sa.Column("id", sa.Integer(), nullable=False),
        sa.Column("made_at", sa.DateTime(), nullable=False),
        sa.Column("replaced", sa.Integer(), nullable=False),
        sa.Column("kinds", sa.JSON(none_as_null=True), nullable=False),
        sa.Column("note", sa.String(), nullable=False),
        sa.Column("weights", sa.LargeBinary(), nullable=False),
        sa.PrimaryKeyConstraint("id", name=op.f("pk_scheme_versions")),
        sqlite_autoincrement=True,
    )
    op.create_table(
        "sensors",
        sa.Column("id", sa.Integer(), nullable=False),
        sa.Column("name", sa.String(), nullable=False),
        sa.Column("folded_name", sa.String(), nullable=False),
        sa.PrimaryKeyConstraint("id", name=op.f("pk_sensors")),
        sa.UniqueConstraint("folded_name", name=op.f("uq_sensors_folded_name")),
        sqlite_autoincrement=True,
    )
    op.create_table(
        "settings",
        sa.Column("name", sa.String(), nullable=False),
        sa.Column("value", sa.JSON(), nullable=False),
        sa.PrimaryKeyConstraint("name", name=op.f("pk_settings")),
    )
    op.create_table(
        "sources",
        sa.Column("id", sa.Integer(), nullable=False),
        sa.Column("name", sa.String(), nullable=False),
        sa.Column("sha256", sa.String(), nullable=True),
        sa.Column("stored_at", sa.DateTime(), nullable=False),
        sa.Column("choices", sa.JSON(none_as_null=True), nullable=False),
        sa.Column("found", sa.JSON(none_as_null=True), nullable=False),
        sa.Column("readings", sa.BigInteger(), nullable=False),
        sa.Column("added", sa.BigInteger(), nullable=True),
        sa.PrimaryKeyConstraint("id", name=op.f("pk_sources")),
        sqlite_autoincrement=True,
    )
    with op.batch_alter_table("sources", schema=None) as batch_op:
        batch_op.create_index(batch_op.f("ix_sources_sha256"), ["sha256"], unique=False)

    op.create_table(
        "uplinks",
        sa.Column("id", sa.String(), nullable=False),
        sa.Column("door", sa.String(), nullable=False),
        sa.Column("device", sa.String(), nullable=False),
        sa.Column("received_at", sa.DateTime(), nullable=False),
        sa.Column("fault", sa.String(), nullable=True),
        sa.Column("raw", sa.LargeBinary(), nullable=True),
        sa.PrimaryKeyConstraint("id", name=op.f("pk_uplinks")),
    )
    with op.batch_alter_table("uplinks", schema=None) as batch_op:
        batch_op.create_index(batch_op.f("ix_uplinks_fault"), ["fault"], unique=False)
        batch_op.create_index(batch_op.f("ix_uplinks_received_at"), ["received_at"], unique=False)

    op.create_table(
        "captures",
        sa.Column("id", sa.Integer(), nullable=False),
        sa.Column("block_id", sa.Integer(), nullable=True),
        sa.Column("named", sa.Boolean(), nullable=False),
        sa.Column("name", sa.String(), nullable=False),
        sa.Column("sha256", sa.String(), nullable=False),
        sa.Column("source", sa.String(), nullable=False),
        sa.Column("day", sa.Date(), nullable=False),
        sa.Column("stage", sa.String(), nullable=False),
        sa.Column("withdrawn", sa.Boolean(), nullable=False),
        sa.Column("imported_at", sa.DateTime(), nullable=False),
        sa.Column("units", sa.String(), nullable=True),
        sa.Column("up", sa.String(), nullable=True),
        sa.Column("points", sa.Integer(), nullable=True),
        sa.Column("network", sa.String(), nullable=True),
        sa.Column("model_version", sa.String(), nullable=True),
        sa.Column("tree_count", sa.Integer(), nullable=False),
        sa.Column("count", sa.Integer(), nullable=True),
        sa.Column("unowned", sa.Integer(), nullable=False),
        sa.Column("notes", sa.String(), nullable=False),
        sa.Column("posts", sa.JSON(none_as_null=True), nullable=True),
        sa.Column("spots", sa.JSON(none_as_null=True), nullable=True),
        sa.Column("earth_pose", sa.JSON(none_as_null=True), nullable=True),
        sa.Column("pose", sa.JSON(none_as_null=True), nullable=True),
        sa.Column("floating", sa.Boolean(), nullable=False),
        sa.Column("question", sa.String(), nullable=True),
        sa.Column("options", sa.JSON(none_as_null=True), nullable=True),
        sa.ForeignKeyConstraint(["block_id"], ["blocks.id"], name=op.f("fk_captures_block_id")),
        sa.PrimaryKeyConstraint("id", name=op.f("pk_captures")),
        sqlite_autoincrement=True,
    )
    with op.batch_alter_table("captures", schema=None) as batch_op:
        batch_op.create_index(batch_op.f("ix_captures_block_id"), ["block_id"], unique=False)
        batch_op.create_index(batch_op.f("ix_captures_sha256"), ["sha256"], unique=False)

    op.create_table(
        "channels",
        sa.Column("id", sa.Integer(), nullable=False),
        sa.Column("sensor_id", sa.Integer(), nullable=False),
        sa.Column("quantity", sa.String(), nullable=False),
        sa.Column("first_s", sa.BigInteger(), nullable=True),
        sa.Column("last_s", sa.BigInteger(), nullable=True),
        sa.Column("readings", sa.BigInteger(), nullable=False),
        sa.ForeignKeyConstraint(["sensor_id"], ["sensors.id"], name=op.f("fk_channels_sensor_id")),
        sa.PrimaryKeyConstraint("id", name=op.f("pk_channels")),
        sa.UniqueConstraint("sensor_id", "quantity", name=op.f("uq_channels_sensor_id")),
        sqlite_autoincrement=True,
    )
    op.create_table(
        "crop_settings",
        sa.Column("block_id", sa.Integer(), nullable=False),
        sa.Column("changed", sa.JSON(none_as_null=True), nullable=False),
        sa.ForeignKeyConstraint(
            ["block_id"], ["blocks.id"], name=op.f("fk_crop_settings_block_id"), ondelete="CASCADE"
        ),
        sa.PrimaryKeyConstraint("block_id", name=op.f("pk_crop_settings")),
    )
    op.create_table(
        "handouts",
        sa.Column("id", sa.Integer(), nullable=False),
        sa.Column("block_id", sa.Integer(), nullable=False),
        sa.Column("crew", sa.String(), nullable=False),
        sa.Column("day", sa.Date(), nullable=False),
        sa.Column("rows", sa.String(), nullable=True),
        sa.Column("wording", sa.String(), nullable=False),
        sa.Column("newest_capture", sa.Integer(), nullable=False),
        sa.ForeignKeyConstraint(["block_id"], ["blocks.id"], name=op.f("fk_handouts_block_id")),
        sa.PrimaryKeyConstraint("id", name=op.f("pk_handouts")),
        sqlite_autoincrement=True,
    )
    with op.batch_alter_table("handouts", schema=None) as batch_op:
        batch_op.create_index(batch_op.f("ix_handouts_block_id"), ["block_id"], unique=False)

    op.create_table(
        "pruning_rules",
        sa.Column("block_id", sa.Integer(), nullable=False),
        sa.Column("system", sa.String(), nullable=False),
        sa.Column("changes", sa.JSON(none_as_null=True), nullable=False),
        sa.Column("wording", sa.JSON(none_as_null=True), nullable=False),
        sa.ForeignKeyConstraint(
            ["block_id"], ["blocks.id"], name=op.f("fk_pruning_rules_block_id"), ondelete="CASCADE"
        ),
        sa.PrimaryKeyConstraint("block_id", "system", name=op.f("pk_pruning_rules")),
    )
    op.create_table(
        "scoring",
        sa.Column("block_id", sa.Integer(), nullable=False),
        sa.Column("thresholds", sa.JSON(none_as_null=True), nullable=False),
        sa.Column("learned", sa.Boolean(), nullable=False),
        sa.ForeignKeyConstraint(["block_id"], ["blocks.id"], name=op.f("fk_scoring_block_id"), ondelete="CASCADE"),
        sa.PrimaryKeyConstraint("block_id", name=op.f("pk_scoring")),
    )
    op.create_table(
        "seasons",
        sa.Column("block_id", sa.Integer(), nullable=False),
        sa.Column("year", sa.Integer(), nullable=False),
        sa.Column("full_bloom", sa.Date(), nullable=True),
        sa.Column("thinned", sa.Date(), nullable=True),
        sa.Column("harvest", sa.Date(), nullable=True),
        sa.Column("harvest_kg", sa.Double(), nullable=True),
        sa.ForeignKeyConstraint(["block_id"], ["blocks.id"], name=op.f("fk_seasons_block_id"), ondelete="CASCADE"),
        sa.PrimaryKeyConstraint("block_id", "year", name=op.f("pk_seasons")),
    )
    op.create_table(
        "sensor_aliases",
        sa.Column("folded_name", sa.String(), nullable=False),
        sa.Column("sensor_id", sa.Integer(), nullable=False),
        sa.ForeignKeyConstraint(["sensor_id"], ["sensors.id"], name=op.f("fk_sensor_aliases_sensor_id")),
        sa.PrimaryKeyConstraint("folded_name", name=op.f("pk_sensor_aliases")),
    )
    with op.batch_alter_table("sensor_aliases", schema=None) as batch_op:
        batch_op.create_index(batch_op.f("ix_sensor_aliases_sensor_id"), ["sensor_id"], unique=False)

    op.create_table(
        "surveys",
        sa.Column("id", sa.Integer(), nullable=False),
        sa.Column("block_id", sa.Integer(), nullable=False),
        sa.Column("day", sa.Date(), nullable=False),
        sa.Column("stage", sa.String(), nullable=False),
        sa.Column("source", sa.String(), nullable=False),
        sa.Column("withdrawn", sa.Boolean(), nullable=False),
        sa.Column("trees", sa.Integer(), nullable=False),
        sa.Column("counted", sa.Integer(), nullable=False),
        sa.Column("total", sa.Integer(), nullable=True),
        sa.ForeignKeyConstraint(["block_id"], ["blocks.id"], name=op.f("fk_surveys_block_id")),
        sa.PrimaryKeyConstraint("id", name=op.f("pk_surveys")),
        sa.UniqueConstraint("block_id", "day", "stage", "source", "withdrawn", name=op.f("uq_surveys_block_id")),
        sqlite_autoincrement=True,
    )
    op.create_table(
        "trees",
        sa.Column("id", sa.Integer(), nullable=False),
        sa.Column("block_id", sa.Integer(), nullable=False),
        sa.Column("name", sa.String(), nullable=False),
        sa.Column("key", sa.String(), nullable=True),
        sa.Column("row", sa.String(), nullable=True),
        sa.Column("position", sa.Integer(), nullable=True),
        sa.Column("lon", sa.Double(), nullable=True),
        sa.Column("lat", sa.Double(), nullable=True),
        sa.Column("floating", sa.Boolean(), nullable=False),
        sa.Column("sure", sa.Boolean(), nullable=False),
        sa.Column("off_grid", sa.Boolean(), nullable=False),
        sa.Column("chosen", sa.Boolean(), nullable=False),
        sa.Column("kept", sa.Boolean(), nullable=False),
        sa.Column("added_on", sa.Date(), nullable=True),
        sa.Column("removed", sa.Boolean(), nullable=False),
        sa.Column("merged_into", sa.Integer(), nullable=True),
        sa.Column("height_m", sa.Double(), nullable=True),
        sa.Column("trunk_diameter_mm", sa.Double(), nullable=True),
        sa.Column("low_lean_east_m", sa.Double(), nullable=True),
        sa.Column("low_lean_north_m", sa.Double(), nullable=True),
        sa.Column("high_lean_east_m", sa.Double(), nullable=True),
        sa.Column("high_lean_north_m", sa.Double(), nullable=True),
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
        sa.Column("id", sa.Integer(), nullable=False),
        sa.Column("channel_id", sa.Integer(), nullable=False),
        sa.Column("first_s", sa.BigInteger(), nullable=False),
        sa.Column("last_s", sa.BigInteger(), nullable=False),
        sa.ForeignKeyConstraint(
            ["channel_id"], ["channels.id"], name=op.f("fk_arrivals_channel_id"), ondelete="CASCADE"
        ),
        sa.PrimaryKeyConstraint("id", name=op.f("pk_arrivals")),
        sqlite_autoincrement=True,
    )
    op.create_table(
        "chosen_trees",
        sa.Column("tree_id", sa.Integer(), nullable=False),
        sa.Column("day", sa.Date(), nullable=False),
        sa.Column("seed", sa.Integer(), nullable=False),
        sa.Column("among", sa.Integer(), nullable=False),
        sa.ForeignKeyConstraint(["tree_id"], ["trees.id"], name=op.f("fk_chosen_trees_tree_id"), ondelete="CASCADE"),
        sa.PrimaryKeyConstraint("tree_id", "day", name=op.f("pk_chosen_trees")),
    )
    op.create_table(
        "counts",
        sa.Column("survey_id", sa.Integer(), nullable=False),
        sa.Column("tree_id", sa.Integer(), nullable=False),
        sa.Column("capture_id", sa.Integer(), nullable=False),
        sa.Column("number", sa.Integer(), nullable=True),
        sa.Column("status", sa.String(), nullable=False),
        sa.Column("count", sa.Integer(), nullable=True),
        sa.Column("fruit_diameter_mm", sa.Double(), nullable=True),
        sa.Column("sizes_mm", sa.LargeBinary(), nullable=True),
        sa.Column("height_m", sa.Double(), nullable=True),
        sa.Column("trunk_diameter_mm", sa.Double(), nullable=True),
        sa.Column("seen_m2", sa.Double(), nullable=True),
        sa.Column("cover", sa.Double(), nullable=True),
        sa.Column("flags", sa.String(), nullable=False),
        sa.Column("doubtful", sa.Boolean(), nullable=False),
        sa.Column("corrected", sa.Boolean(), nullable=False),
        sa.Column("width_m", sa.Double(), nullable=True),
        sa.Column("canopy_volume_m3", sa.Double(), nullable=True),
        sa.Column("leaf_wall_area_m2", sa.Double(), nullable=True),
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
        sa.Column("tree_id", sa.Integer(), nullable=False),
        sa.Column("capture_id", sa.Integer(), nullable=False),
        sa.Column("count", sa.Integer(), nullable=True),
        sa.Column("missing", sa.Boolean(), nullable=False),
        sa.ForeignKeyConstraint(["capture_id"], ["captures.id"], name=op.f("fk_fixes_capture_id"), ondelete="CASCADE"),
        sa.ForeignKeyConstraint(["tree_id"], ["trees.id"], name=op.f("fk_fixes_tree_id"), ondelete="CASCADE"),
        sa.PrimaryKeyConstraint("tree_id", "capture_id", name=op.f("pk_fixes")),
    )
    with op.batch_alter_table("fixes", schema=None) as batch_op:
        batch_op.create_index(batch_op.f("ix_fixes_capture_id"), ["capture_id"], unique=False)

    op.create_table(
        "fruit",
        sa.Column("capture_id", sa.Integer(), nullable=False),
        sa.Column("number", sa.Integer(), nullable=False),
        sa.Column("tree_number", sa.Integer(), nullable=True),
        sa.Column("x", sa.Double(), nullable=False),
        sa.Column("y", sa.Double(), nullable=False),
        sa.Column("z", sa.Double(), nullable=False),
        sa.Column("east_m", sa.Double(), nullable=False),
        sa.Column("north_m", sa.Double(), nullable=False),
        sa.Column("up_m", sa.Double(), nullable=False),
        sa.Column("diameter_mm", sa.Double(), nullable=False),
        sa.Column("confidence", sa.Double(), nullable=False),
        sa.ForeignKeyConstraint(["capture_id"], ["captures.id"], name=op.f("fk_fruit_capture_id"), ondelete="CASCADE"),
        sa.PrimaryKeyConstraint("capture_id", "number", name=op.f("pk_fruit")),
    )
    with op.batch_alter_table("fruit", schema=None) as batch_op:
        batch_op.create_index("ix_fruit_tree", ["capture_id", "tree_number"], unique=False)

    op.create_table(
        "given_plans",
        sa.Column("id", sa.Integer(), nullable=False),
        sa.Column("handout_id", sa.Integer(), nullable=False),
        sa.Column("tree_id", sa.Integer(), nullable=False),
        sa.Column("capture_id", sa.Integer(), nullable=True),
        sa.Column("skeleton", sa.String(), nullable=False),
        sa.Column("in_leaf", sa.Boolean(), nullable=False),
        sa.Column("backwards", sa.Boolean(), nullable=False),
        sa.Column("removed_share", sa.Double(), nullable=False),
        sa.Column("cut_rows", sa.JSON(none_as_null=True), nullable=False),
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
        sa.Column("id", sa.Integer(), nullable=False),
        sa.Column("block_id", sa.Integer(), nullable=False),
        sa.Column("tree", sa.String(), nullable=False),
        sa.Column("tree_id", sa.Integer(), nullable=True),
        sa.Column("day", sa.Date(), nullable=False),
        sa.Column("hand_count", sa.Integer(), nullable=False),
        sa.ForeignKeyConstraint(["block_id"], ["blocks.id"], name=op.f("fk_hand_counts_block_id")),
        sa.ForeignKeyConstraint(["tree_id"], ["trees.id"], name=op.f("fk_hand_counts_tree_id"), ondelete="SET NULL"),
        sa.PrimaryKeyConstraint("id", name=op.f("pk_hand_counts")),
        sqlite_autoincrement=True,
    )
    with op.batch_alter_table("hand_counts", schema=None) as batch_op:
        batch_op.create_index(batch_op.f("ix_hand_counts_tree_id"), ["tree_id"], unique=False)

    op.create_table(
        "hourly",
        sa.Column("channel_id", sa.Integer(), nullable=False),
        sa.Column("start_s", sa.BigInteger(), nullable=False),
        sa.Column("good_until_s", sa.BigInteger(), nullable=False),
        sa.Column("means", sa.LargeBinary(), nullable=False),
        sa.ForeignKeyConstraint(["channel_id"], ["channels.id"], name=op.f("fk_hourly_channel_id"), ondelete="CASCADE"),
        sa.PrimaryKeyConstraint("channel_id", "start_s", name=op.f("pk_hourly")),
    )
    op.create_table(
        "limb_marks",
        sa.Column("id", sa.Integer(), nullable=False),
        sa.Column("tree_id", sa.Integer(), nullable=False),
        sa.Column("mark", sa.String(), nullable=False),
        sa.Column("sha256", sa.String(), nullable=False),
        sa.Column("turn_rad", sa.Double(), nullable=False),
        sa.Column("base_m", sa.JSON(none_as_null=True), nullable=False),
        sa.Column("direction", sa.JSON(none_as_null=True), nullable=False),
        sa.Column("length_m", sa.Double(), nullable=False),
        sa.ForeignKeyConstraint(["tree_id"], ["trees.id"], name=op.f("fk_limb_marks_tree_id"), ondelete="CASCADE"),
        sa.PrimaryKeyConstraint("id", name=op.f("pk_limb_marks")),
        sqlite_autoincrement=True,
    )
    with op.batch_alter_table("limb_marks", schema=None) as batch_op:
        batch_op.create_index(batch_op.f("ix_limb_marks_tree_id"), ["tree_id"], unique=False)

    op.create_table(
        "photos",
        sa.Column("id", sa.Integer(), nullable=False),
        sa.Column("sha256", sa.String(), nullable=False),
        sa.Column("name", sa.String(), nullable=False),
        sa.Column("day", sa.Date(), nullable=False),
        sa.Column("block_id", sa.Integer(), nullable=False),
        sa.Column("tree_id", sa.Integer(), nullable=True),
        sa.Column("trunk_diameter_mm", sa.Double(), nullable=True),
        sa.Column("kept", sa.JSON(none_as_null=True), nullable=True),
        sa.Column("model_version", sa.String(), nullable=False),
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
        sa.Column("id", sa.Integer(), nullable=False),
        sa.Column("sensor_id", sa.Integer(), nullable=False),
        sa.Column("block_id", sa.Integer(), nullable=False),
        sa.Column("tree_id", sa.Integer(), nullable=True),
        sa.Column("role", sa.String(), nullable=False),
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
        sa.Column("id", sa.BigInteger().with_variant(sa.Integer(), "sqlite"), nullable=False),
        sa.Column("source_id", sa.Integer(), nullable=True),
        sa.Column("channel_id", sa.Integer(), nullable=False),
        sa.Column("first_s", sa.BigInteger(), nullable=False),
        sa.Column("last_s", sa.BigInteger(), nullable=False),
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
        sa.Column("id", sa.Integer(), nullable=False),
        sa.Column("block_id", sa.Integer(), nullable=True),
        sa.Column("tree_id", sa.Integer(), nullable=True),
        sa.Column("day", sa.Date(), nullable=False),
        sa.Column("crew", sa.String(), nullable=True),
        sa.Column("leaf_out", sa.Date(), nullable=True),
        sa.Column("removed_share", sa.Double(), nullable=True),
        sa.Column("notes", sa.String(), nullable=True),
        sa.Column("judgement", sa.String(), nullable=True),
        sa.Column("rule_score", sa.Double(), nullable=True),
        sa.Column("scan_removed_share", sa.Double(), nullable=True),
        sa.Column("scan_angles_deg", sa.JSON(none_as_null=True), nullable=True),
        sa.Column("scan_angles_before_deg", sa.JSON(none_as_null=True), nullable=True),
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
        sa.Column("channel_id", sa.Integer(), nullable=False),
        sa.Column("time_s", sa.BigInteger(), nullable=False),
        sa.Column("value", sa.Double(), nullable=False),
        sa.ForeignKeyConstraint(["channel_id"], ["channels.id"], name=op.f("fk_readings_channel_id")),
        sa.PrimaryKeyConstraint("channel_id", "time_s", "value", name=op.f("pk_readings")),
        sqlite_with_rowid=False,
    )
    op.create_table(
        "sightings",
        sa.Column("id", sa.Integer(), nullable=False),
        sa.Column("capture_id", sa.Integer(), nullable=False),
        sa.Column("tree_id", sa.Integer(), nullable=True),
        sa.Column("number", sa.Integer(), nullable=True),
        sa.Column("gone", sa.Boolean(), nullable=False),
        sa.Column("x", sa.Double(), nullable=True),
        sa.Column("y", sa.Double(), nullable=True),
        sa.Column("z", sa.Double(), nullable=True),
        sa.Column("east_m", sa.Double(), nullable=True),
        sa.Column("north_m", sa.Double(), nullable=True),
        sa.Column("up_m", sa.Double(), nullable=True),
        sa.Column("seen_m2", sa.Double(), nullable=True),
        sa.Column("cover", sa.Double(), nullable=True),
        sa.Column("count", sa.Integer(), nullable=True),
        sa.Column("fruit_diameter_mm", sa.Double(), nullable=True),
        sa.Column("flags", sa.String(), nullable=False),
        sa.Column("height_m", sa.Double(), nullable=True),
        sa.Column("trunk_diameter_mm", sa.Double(), nullable=True),
        sa.Column("low_lean_east_m", sa.Double(), nullable=True),
        sa.Column("low_lean_north_m", sa.Double(), nullable=True),
        sa.Column("high_lean_east_m", sa.Double(), nullable=True),
        sa.Column("high_lean_north_m", sa.Double(), nullable=True),
        sa.Column("width_m", sa.Double(), nullable=True),
        sa.Column("canopy_volume_m3", sa.Double(), nullable=True),
        sa.Column("leaf_wall_area_m2", sa.Double(), nullable=True),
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
        sa.Column("tree_id", sa.Integer(), nullable=False),
        sa.Column("tag", sa.String(), nullable=False),
        sa.ForeignKeyConstraint(["tree_id"], ["trees.id"], name=op.f("fk_tags_tree_id"), ondelete="CASCADE"),
        sa.PrimaryKeyConstraint("tree_id", "tag", name=op.f("pk_tags")),
    )
    op.create_table(
        "plans",
        sa.Column("sighting_id", sa.Integer(), nullable=False),
        sa.Column("system", sa.String(), nullable=False),
        sa.Column("model_version", sa.String(), nullable=True),
        sa.Column("skeleton", sa.String(), nullable=True),
        sa.Column("why_none", sa.String(), nullable=True),
        sa.Column("in_leaf", sa.Boolean(), nullable=False),
        sa.Column("angles_deg", sa.JSON(none_as_null=True), nullable=True),
        sa.Column("changed_s", sa.Double(), nullable=False),
        sa.Column("stamp", sa.String(), nullable=True),
        sa.Column("backwards", sa.Boolean(), nullable=False),
        sa.Column("cuts", sa.Integer(), nullable=True),
        sa.Column("departures", sa.Integer(), nullable=True),
        sa.Column("removed_share", sa.Double(), nullable=True),
        sa.Column("light_gain", sa.Double(), nullable=True),
        sa.Column("crop_lost_share", sa.Double(), nullable=True),
        sa.Column("sureness", sa.String(), nullable=True),
        sa.Column("warnings", sa.String(), nullable=True),
        sa.Column("cut_rows", sa.JSON(none_as_null=True), nullable=True),
        sa.ForeignKeyConstraint(
            ["sighting_id"], ["sightings.id"], name=op.f("fk_plans_sighting_id"), ondelete="CASCADE"
        ),
        sa.PrimaryKeyConstraint("sighting_id", name=op.f("pk_plans")),
    )
    with op.batch_alter_table("plans", schema=None) as batch_op:
        batch_op.create_index(batch_op.f("ix_plans_changed_s"), ["changed_s"], unique=False)

    op.create_table(
        "scores",
        sa.Column("pruning_id", sa.Integer(), nullable=False),
        sa.Column("day", sa.Integer(), nullable=False),
        sa.Column("date", sa.Date(), nullable=False),
        sa.Column("light", sa.String(), nullable=False),
        sa.Column("angle", sa.String(), nullable=False),
        sa.Column("microclimate", sa.String(), nullable=False),
        sa.Column("f", sa.Double(), nullable=True),
        sa.Column("alpha", sa.Double(), nullable=True),
        sa.Column("score", sa.Double(), nullable=True),
        sa.Column("verdict", sa.String(), nullable=False),
        sa.Column("valid", sa.Boolean(), nullable=False),
        sa.Column("g", sa.Double(), nullable=True),
        sa.Column("cv", sa.Double(), nullable=True),
        sa.Column("cv0", sa.Double(), nullable=True),
        sa.Column("tau", sa.Double(), nullable=True),
        sa.Column("tau0", sa.Double(), nullable=True),
        sa.Column("q", sa.Double(), nullable=True),
        sa.Column("r_t", sa.Double(), nullable=True),
        sa.Column("r_h", sa.Double(), nullable=True),
        sa.Column("too_open", sa.Boolean(), nullable=False),
        sa.Column("light_sensors", sa.Integer(), nullable=False),
        sa.Column("limbs", sa.Integer(), nullable=False),
        sa.Column("air_sensors", sa.Integer(), nullable=False),
        sa.ForeignKeyConstraint(["pruning_id"], ["prunings.id"], name=op.f("fk_scores_pruning_id"), ondelete="CASCADE"),
        sa.PrimaryKeyConstraint("pruning_id", "day", name=op.f("pk_scores")),
        sqlite_with_rowid=False,
    )
    op.create_table(
        "standings",
        sa.Column("pruning_id", sa.Integer(), nullable=False),
        sa.Column("season", sa.Integer(), nullable=False),
        sa.Column("verdict", sa.String(), nullable=False),
        sa.Column("score", sa.Double(), nullable=True),
        sa.Column("days", sa.Integer(), nullable=False),
        sa.Column("sensed", sa.Boolean(), nullable=False),
        sa.Column("rules_only", sa.Boolean(), nullable=False),
        sa.Column("rests_on_air", sa.Boolean(), nullable=False),
        sa.Column("learned", sa.Boolean(), nullable=False),
        sa.Column("light", sa.String(), nullable=False),
        sa.Column("angle", sa.String(), nullable=False),
        sa.Column("microclimate", sa.String(), nullable=False),
        sa.Column("scored_s", sa.Double(), nullable=False),
        sa.Column("stamp", sa.BigInteger(), nullable=False),
        sa.Column("first_s", sa.BigInteger(), nullable=False),
        sa.Column("end_s", sa.BigInteger(), nullable=False),
        sa.Column("due_s", sa.BigInteger(), nullable=True),
        sa.Column("why", sa.String(), nullable=False),
        sa.Column("measures", sa.JSON(none_as_null=True), nullable=False),
        sa.Column("digests", sa.LargeBinary(), nullable=False),
        sa.ForeignKeyConstraint(
            ["pruning_id"], ["prunings.id"], name=op.f("fk_standings_pruning_id"), ondelete="CASCADE"
        ),
        sa.PrimaryKeyConstraint("pruning_id", name=op.f("pk_standings")),
    )
    with op.batch_alter_table("standings", schema=None) as batch_op:
        batch_op.create_index(batch_op.f("ix_standings_scored_s"), ["scored_s"], unique=False)
