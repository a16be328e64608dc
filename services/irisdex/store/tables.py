"""The schema. A change here needs a migration, and a new SCHEMA_REVISION."""

from datetime import UTC, datetime

from sqlalchemy import (
    JSON,
    BigInteger,
    Boolean,
    Column,
    DateTime,
    Dialect,
    Double,
    ForeignKey,
    Index,
    Integer,
    LargeBinary,
    MetaData,
    String,
    Table,
    TypeDecorator,
    UniqueConstraint,
)

SCHEMA_REVISION = "0001"


class Moment(TypeDecorator[datetime]):
    """A time in UTC. SQLite keeps no zone."""

    impl = DateTime
    cache_ok = True

    def process_bind_param(self, value: datetime | None, dialect: Dialect) -> datetime | None:
        return value and value.astimezone(UTC).replace(tzinfo=None)

    def process_result_value(self, value: datetime | None, dialect: Dialect) -> datetime | None:
        return value and value.replace(tzinfo=UTC)


def now() -> datetime:
    return datetime.now(UTC)


metadata = MetaData()

# Keys are never reused (hence sqlite_autoincrement): matchers and the change log outlive the rows that they name.
Key = BigInteger().with_variant(Integer, "sqlite")

identity = Table(
    "identity",
    metadata,
    Column("id", String, primary_key=True),
    Column("sealed_key", LargeBinary, nullable=False),
    # The same key under the last master key, until that one is retired.
    Column("earlier_key", LargeBinary),
    Column("keeps_ledger", Boolean, nullable=False, default=False),
    Column("backed_up_at", Moment),
    Column("created_at", Moment, nullable=False, default=now),
)

recipes = Table(
    "recipes",
    metadata,
    Column("id", String, primary_key=True),
    Column("name", String, nullable=False),
    Column("method", String, nullable=False),
    Column("calibration", JSON, nullable=False),
    Column("created_at", Moment, nullable=False, default=now),
)

# A store carries its own models, so that its galleries work under a release that ships others.
models = Table(
    "models",
    metadata,
    Column("recipe_id", ForeignKey("recipes.id"), primary_key=True),
    Column("role", String, primary_key=True),
    Column("sealed", LargeBinary, nullable=False),
)

galleries = Table(
    "galleries",
    metadata,
    Column("id", Key, primary_key=True),
    Column("name", String, nullable=False, unique=True),
    Column("recipe_id", ForeignKey("recipes.id"), nullable=False),
    Column("calibration", JSON, nullable=False),
    Column("policy", JSON, nullable=False),
    Column("revision", BigInteger, nullable=False, default=0),
    Column("stamp", BigInteger, nullable=False),
    Column("subjects", BigInteger, nullable=False, default=0),
    Column("samples", BigInteger, nullable=False, default=0),
    # Two stamps: of the last change to its samples, and of the one that its classifier, if it has one, has learnt.
    Column("changed", BigInteger, nullable=False, default=0),
    Column("classified", BigInteger),
    Column("training_until", Moment),
    Column("protection_keys", Integer, nullable=False, default=0),
    Column("sealed_protection", LargeBinary),
    Column("incoming_id", ForeignKey("recipes.id")),
    Column("backfilled", Boolean, nullable=False, default=False),
    # A summary of `unencoded`, so that a request reads one row.
    Column("remainders", JSON, nullable=False, default=list),
    # Samples enrolled since the last retraining.
    Column("unlearnt", BigInteger, nullable=False, default=0),
    # How often samples have passed from one subject to another.
    Column("regrouped", BigInteger, nullable=False, default=0),
    Column("created_at", Moment, nullable=False, default=now),
    sqlite_autoincrement=True,
)

# A gallery's recipes. One that is still being trained has no id, and is here so that an erasure can mark it.
holdings = Table(
    "holdings",
    metadata,
    Column("id", Key, primary_key=True),
    Column("gallery_id", ForeignKey("galleries.id", ondelete="CASCADE"), nullable=False),
    Column("recipe_id", ForeignKey("recipes.id")),
    Column("state", String, nullable=False),
    Column("calibration", JSON),  # What it will be served with. That of the active one is in `galleries`.
    Column("tuned_from", String),
    Column("comparison", JSON),
    Column("active_until", BigInteger, nullable=False, default=0),  # A revision.
    Column("forget_at", Moment),
    Column("created_at", Moment, nullable=False, default=now),
    UniqueConstraint("gallery_id", "recipe_id"),
    sqlite_autoincrement=True,
)

trainees = Table(
    "trainees",
    metadata,
    Column("holding_id", ForeignKey("holdings.id", ondelete="CASCADE"), primary_key=True),
    Column("name_hash", LargeBinary, primary_key=True, index=True),
    Column("sealed_name", LargeBinary, nullable=False),
)

subjects = Table(
    "subjects",
    metadata,
    Column("id", Key, primary_key=True),
    Column("gallery_id", ForeignKey("galleries.id", ondelete="CASCADE"), nullable=False),
    Column("name_hash", LargeBinary, nullable=False, unique=True),
    Column("sealed_name", LargeBinary, nullable=False),
    Column("sealed_consent", LargeBinary),
    Column("expires_at", Moment, index=True),
    Column("trainable", Boolean, nullable=False, default=True),
    Column("failures", Integer, nullable=False, default=0),
    Column("failed_at", Moment),
    # The subject who holds this one's samples.
    Column("merged_into", BigInteger, index=True),
    Column("created_at", Moment, nullable=False, default=now),
    Index("subjects_in_order", "gallery_id", "id"),
    sqlite_autoincrement=True,
)

eyes = Table(
    "eyes",
    metadata,
    Column("id", Key, primary_key=True),
    Column("subject_id", ForeignKey("subjects.id", ondelete="CASCADE"), nullable=False),
    Column("side", String, nullable=False),
    UniqueConstraint("subject_id", "side"),
    sqlite_autoincrement=True,
)

samples = Table(
    "samples",
    metadata,
    Column("id", Key, primary_key=True),
    Column("eye_id", ForeignKey("eyes.id", ondelete="CASCADE"), nullable=False, index=True),
    Column("gallery_id", Key, nullable=False),
    Column("revision", BigInteger, nullable=False),
    Column("blob", String, nullable=False),
    Column("image_hash", LargeBinary, nullable=False),
    # Of the first sample of each eye. The lowest ranks are the gallery's cohort.
    Column("cohort_rank", Integer),
    # The subject who was enrolled with it, if that is not the one who holds it.
    Column("merged_from", BigInteger),
    Column("created_at", Moment, nullable=False, default=now),
    Index("samples_by_revision", "gallery_id", "revision"),
    Index("samples_in_order", "gallery_id", "id"),
    Index("samples_by_rank", "gallery_id", "cohort_rank", "id"),
    sqlite_autoincrement=True,
)

templates = Table(
    "templates",
    metadata,
    Column("sample_id", ForeignKey("samples.id", ondelete="CASCADE"), primary_key=True),
    Column("recipe_id", ForeignKey("recipes.id"), primary_key=True),
    Column("sealed_code", LargeBinary, nullable=False),
    Column("sealed_features", LargeBinary),
)

# Samples that a recipe could not encode. While it is the active one, they are searched under another.
unencoded = Table(
    "unencoded",
    metadata,
    Column("sample_id", ForeignKey("samples.id", ondelete="CASCADE"), primary_key=True),
    Column("recipe_id", ForeignKey("recipes.id"), primary_key=True),
    Column("gallery_id", Key, nullable=False, index=True),
    Column("searched_under", ForeignKey("recipes.id")),
)

# The snapshot of a matcher's index, in runs of samples. Erasure blanks a run, and its rows are then read instead.
packs = Table(
    "packs",
    metadata,
    Column("id", Key, primary_key=True),
    Column("gallery_id", ForeignKey("galleries.id", ondelete="CASCADE"), nullable=False),
    Column("recipe_id", ForeignKey("recipes.id"), nullable=False),
    Column("first", BigInteger, nullable=False),
    Column("last", BigInteger, nullable=False),
    Column("revision", BigInteger, nullable=False),
    Column("protection_keys", Integer, nullable=False),
    Column("sealed", LargeBinary),
    Index("packs_by_sample", "gallery_id", "last", "first"),
)

heads = Table(
    "heads",
    metadata,
    Column("gallery_id", ForeignKey("galleries.id", ondelete="CASCADE"), primary_key=True),
    Column("sealed", LargeBinary, nullable=False),
)

# One row for each revision of a gallery. What a revision added is in samples.revision.
changes = Table(
    "changes",
    metadata,
    Column("gallery_id", ForeignKey("galleries.id", ondelete="CASCADE"), primary_key=True),
    Column("revision", BigInteger, primary_key=True),
    Column("stamp", BigInteger, nullable=False),
    Column("erased_subject", BigInteger),
)

# Of erased subjects' ids, and of revoked API keys.
tombstones = Table(
    "tombstones",
    metadata,
    Column("id", Key, primary_key=True),
    Column("name_hash", LargeBinary, nullable=False, index=True),
    Column("erased_at", Moment, nullable=False),
    Column("in_ledger", Boolean, nullable=False, default=False, index=True),
)

# Blobs that no row owns: about to be written, or waiting to be deleted.
loose_blobs = Table("loose_blobs", metadata, Column("name", String, primary_key=True))

api_keys = Table(
    "api_keys",
    metadata,
    Column("number", Key, primary_key=True),
    Column("id", String, nullable=False, unique=True),
    Column("secret_hash", LargeBinary, nullable=False, unique=True),
    Column("name", String, nullable=False),
    Column("scopes", JSON, nullable=False),
    Column("galleries", JSON, nullable=False),
    Column("per_minute", Integer),
    Column("created_at", Moment, nullable=False, default=now),
    Column("revoked_at", Moment),
)

audit = Table(
    "audit",
    metadata,
    Column("id", Key, primary_key=True),
    Column("at", Moment, nullable=False, default=now),
    Column("key_id", String),
    Column("action", String, nullable=False),
    Column("gallery", String),
    Column("name_hash", LargeBinary, index=True),
    Column("outcome", String, nullable=False),
    Column("request", String, nullable=False),
)

# Requests that came with an Idempotency-Key. Erasure blanks the fingerprint, so that a late retry enrols nobody.
replays = Table(
    "replays",
    metadata,
    Column("token_hash", LargeBinary, primary_key=True),
    Column("fingerprint", LargeBinary),
    Column("name_hash", LargeBinary, index=True),
    Column("outcome", String, nullable=False),
    Column("created_at", Moment, nullable=False, default=now, index=True),
)

challenges = Table(
    "challenges",
    metadata,
    Column("id", String, primary_key=True),
    Column("gallery_id", ForeignKey("galleries.id", ondelete="CASCADE"), nullable=False),
    Column("flashes", JSON, nullable=False),
    Column("flash_seconds", Double, nullable=False),
    Column("seconds", Double, nullable=False),
    Column("expires", Moment, nullable=False, index=True),
)

jobs = Table(
    "jobs",
    metadata,
    Column("number", Key, primary_key=True),
    Column("id", String, nullable=False, unique=True),
    Column("gallery_id", ForeignKey("galleries.id", ondelete="CASCADE"), nullable=False),
    Column("key_id", String),
    Column("kind", String, nullable=False),
    Column("sealed_order", LargeBinary),
    Column("false_pairs", Double),
    Column("state", String, nullable=False),
    Column("total", Integer, nullable=False, default=0),
    Column("done", Integer, nullable=False, default=0),
    Column("rejected", Integer, nullable=False, default=0),
    Column("created_at", Moment, nullable=False, default=now),
    Column("finished_at", Moment),
    # Of a job that changes a recipe. Its holder keeps due_at in the future, and nobody else's writes count.
    Column("rollout", JSON(none_as_null=True)),
    Column("due_at", Moment, index=True),
    Column("holder", String),
    Column("attempts", Integer, nullable=False, default=0),
    sqlite_autoincrement=True,
)

# The work that is left: a chunk's row goes when it is done. A worker holds a chunk by keeping due_at in the future.
job_chunks = Table(
    "job_chunks",
    metadata,
    Column("id", Key, primary_key=True),
    Column("job_id", ForeignKey("jobs.id", ondelete="CASCADE"), nullable=False, index=True),
    Column("first", Integer, nullable=False, index=True),
    Column("size", Integer, nullable=False),
    Column("blob", String),
    # In place of inputs, for a deduplication: a run of the gallery's subjects.
    Column("first_subject", BigInteger),
    Column("last_subject", BigInteger),
    Column("due_at", Moment),
    Column("attempts", Integer, nullable=False, default=0),
    sqlite_autoincrement=True,
)

# `sealed` is the input until the item is done, and then its result. Erasure blanks it.
job_items = Table(
    "job_items",
    metadata,
    Column("id", Key, primary_key=True),
    Column("job_id", ForeignKey("jobs.id", ondelete="CASCADE"), nullable=False),
    Column("position", Integer, nullable=False),
    Column("done", Boolean, nullable=False, default=False),
    Column("sealed", LargeBinary),
    UniqueConstraint("job_id", "position"),
    sqlite_autoincrement=True,
)

job_mentions = Table(
    "job_mentions",
    metadata,
    Column("item_id", ForeignKey("job_items.id", ondelete="CASCADE"), nullable=False, index=True),
    Column("name_hash", LargeBinary, nullable=False, index=True),
)

# Two subjects who may be one person. Where a classifier has doubted a match, both are the same subject.
reviews = Table(
    "reviews",
    metadata,
    Column("id", Key, primary_key=True),
    Column("gallery_id", ForeignKey("galleries.id", ondelete="CASCADE"), nullable=False),
    Column("first_id", ForeignKey("subjects.id", ondelete="CASCADE"), nullable=False),
    Column("second_id", ForeignKey("subjects.id", ondelete="CASCADE"), nullable=False, index=True),
    Column("state", String, nullable=False),
    Column("causes", JSON, nullable=False),
    Column("sightings", Integer, nullable=False),
    Column("seen_at", Moment, nullable=False),
    Column("decided_at", Moment),
    Column("probe_blob", String),
    Column("probe_expires_at", Moment, index=True),
    UniqueConstraint("first_id", "second_id"),
    Index("reviews_by_state", "gallery_id", "state", "id"),
    sqlite_autoincrement=True,
)
