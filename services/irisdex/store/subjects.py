"""The rows of one gallery's subjects, within one transaction."""

from collections import defaultdict
from collections.abc import Collection, Sequence
from dataclasses import dataclass
from datetime import datetime, timedelta
from typing import Any, Self

from sqlalchemy import Connection, Row, Select, bindparam, case, func, select, update

from irisdex.core.errors import SubjectMerged, SubjectNotFound
from irisdex.core.records import GalleryRecord, Page, SampleInfo, SubjectInfo
from irisdex.core.sides import Side
from irisdex.core.template import Template
from irisdex.core.terms import Terms
from irisdex.store import codes
from irisdex.store.database import paged
from irisdex.store.recipes import withdraw
from irisdex.store.tables import eyes, now, samples, subjects, unencoded
from irisdex.store.vault import Vault

_ROW = select(subjects).where(subjects.c.name_hash == bindparam("hash"), subjects.c.gallery_id == bindparam("gallery"))
_NAMES = select(subjects).where(subjects.c.merged_into.is_(None), subjects.c.id.in_(bindparam("keys", expanding=True)))
_COUNTS = (
    select(eyes.c.subject_id, func.count())
    .select_from(eyes.join(samples))
    .where(eyes.c.subject_id.in_(bindparam("keys", expanding=True)))
    .group_by(eyes.c.subject_id)
)
_SAMPLES = codes.CODES.add_columns(eyes.c.side, samples.c.image_hash).where(eyes.c.subject_id == bindparam("subject"))


@dataclass(frozen=True, slots=True)
class Sample:
    side: Side
    image_hash: bytes
    template: Template


@dataclass(frozen=True, slots=True)
class Subject:
    key: int
    terms: Terms
    merged_into: int | None

    def unmerged(self, name: str) -> Self:
        if self.merged_into:
            raise SubjectMerged(f"{name!r} has been merged into another subject")
        return self

    @property
    def expired(self) -> bool:
        return _past(self.terms.expires)


def _past(moment: datetime | None) -> bool:
    return moment is not None and moment <= now()


class Subjects:
    def __init__(self, connection: Connection, vault: Vault, gallery: GalleryRecord) -> None:
        self._connection, self._vault = connection, vault
        self.gallery = gallery

    def find(self, name: str) -> Subject | None:
        return self._subject(row) if (row := self._row(name)) else None

    def recorded(self, name: str) -> Subject:
        """Merged into another, or not."""
        return self._subject(self._existing_row(name))

    def existing(self, name: str) -> Subject:
        return self.recorded(name).unmerged(name)

    def names(self, keys: Collection[int]) -> dict[int, str]:
        """A subject that has been erased or merged, or has expired, is left out."""
        rows = self._connection.execute(_NAMES, {"keys": list(keys)}) if keys else ()
        return {row.id: self._vault.name(row.sealed_name, row.name_hash) for row in rows if not _past(row.expires_at)}

    def between(self, first: int, last: int, *, left_behind: bool = False) -> dict[int, str]:
        """The names of those whose keys are in that range, as `names` gives them."""
        wanted = self._everybody(left_behind).where(subjects.c.id.between(first, last))
        return self.names(self._connection.scalars(wanted.with_only_columns(subjects.c.id)).all())

    def sample_counts(self, keys: Collection[int]) -> dict[int, int]:
        return dict(self._connection.execute(_COUNTS, {"keys": list(keys)}).all())

    def info(self, name: str) -> SubjectInfo:
        (info,) = self._infos([self._existing_row(name)]).values()
        return info

    def page(self, after: int, limit: int, left_behind: bool) -> Page[SubjectInfo]:
        wanted = paged(self._everybody(left_behind), subjects.c.id, after, limit)
        return Page.of(self._infos(self._connection.execute(wanted).all()), limit)

    def _everybody(self, left_behind: bool) -> Select[Any]:
        wanted = select(subjects).where(subjects.c.gallery_id == self.gallery.key, subjects.c.merged_into.is_(None))
        if left_behind:
            behind = unencoded.c.gallery_id == self.gallery.key, unencoded.c.searched_under.is_not(None)
            owners = select(eyes.c.subject_id).select_from(eyes.join(samples).join(unencoded)).where(*behind)
            wanted = wanted.where(subjects.c.id.in_(owners))
        return wanted

    def sample_page(self, name: str, after: int, limit: int) -> Page[SampleInfo]:
        wanted = select(samples.c.id, eyes.c.side, samples.c.created_at).select_from(eyes.join(samples))
        wanted = wanted.where(eyes.c.subject_id == self.recorded(name).key)
        rows = self._connection.execute(paged(wanted, samples.c.id, after, limit))
        return Page.of({row.id: SampleInfo(row.id, Side(row.side), row.created_at) for row in rows}, limit)

    def samples(self, subject: int, view: GalleryRecord) -> list[Sample]:
        rows = self._connection.execute(codes.in_view(view, _SAMPLES), {"subject": subject, **codes.of(view)}).all()
        return [
            Sample(Side(row.side), row.image_hash, Template(view.recipe, code.tobytes()))
            for row, code in zip(rows, codes.opened(self._vault, view, rows), strict=True)
        ]

    def set_terms(self, subject: int, terms: Terms) -> None:
        """The caller holds the gallery's lock."""
        values: dict[str, Any] = {"expires_at": terms.expires} if terms.expires else {}
        if terms.trainable is not None:
            values["trainable"] = terms.trainable
        if terms.trainable is False:
            withdraw(self._connection, self.gallery, select(subjects.c.name_hash).where(subjects.c.id == subject))
        if terms.consent:
            values["sealed_consent"] = self._vault.seal(terms.consent.encode(), f"consent of subject {subject}")
        if values:
            self._connection.execute(update(subjects).where(subjects.c.id == subject).values(values))

    def count_verification(self, name: str, *, passed: bool, lock: timedelta) -> bool:
        """False, and nothing is counted, while the subject has too many failures, each within `lock` of the last."""
        key, lapsed = self.existing(name).key, subjects.c.failed_at < now() - lock
        counted = update(subjects).where(
            subjects.c.id == key, (subjects.c.failures < self.gallery.policy.max_failures) | lapsed
        )
        failure = {"failures": case((lapsed, 1), else_=subjects.c.failures + 1), "failed_at": now()}
        return bool(self._connection.execute(counted.values({"failures": 0} if passed else failure)).rowcount)

    def name_hash(self, name: str) -> bytes:
        return self._vault.name_hash(self.gallery.name, name)

    def image_hash(self, name: str, image: bytes) -> bytes:
        return self._vault.digest(image, f"image of {name} in {self.gallery.name}")

    def _row(self, name: str) -> Row[Any] | None:
        return self._connection.execute(_ROW, {"gallery": self.gallery.key, "hash": self.name_hash(name)}).first()

    def _subject(self, row: Row[Any]) -> Subject:
        return Subject(row.id, self._terms(row), row.merged_into)

    def _existing_row(self, name: str) -> Row[Any]:
        if (row := self._row(name)) is None:
            raise SubjectNotFound(f"gallery {self.gallery.name!r} has no subject {name!r}")
        return row

    def _terms(self, row: Row[Any]) -> Terms:
        consent = row.sealed_consent and self._vault.unseal(row.sealed_consent, f"consent of subject {row.id}").decode()
        return Terms(consent, row.expires_at, row.trainable)

    def _infos(self, rows: Sequence[Row[Any]]) -> dict[int, SubjectInfo]:
        counted = select(eyes.c.subject_id, eyes.c.side, func.count()).select_from(eyes.join(samples))
        counted = counted.where(eyes.c.subject_id.in_([row.id for row in rows])).group_by(
            eyes.c.subject_id, eyes.c.side
        )
        counts: dict[int, dict[Side, int]] = defaultdict(dict)
        for subject, side, count in self._connection.execute(counted):
            counts[subject][Side(side)] = count
        keys, holders = [row.id for row in rows], [row.merged_into for row in rows if row.merged_into]
        kin = self._connection.execute(
            select(subjects).where(subjects.c.merged_into.in_(keys) | subjects.c.id.in_(holders))
        ).all()
        names = {each.id: self._vault.name(each.sealed_name, each.name_hash) for each in kin}
        return {
            row.id: SubjectInfo(
                self._vault.name(row.sealed_name, row.name_hash),
                counts[row.id],
                row.created_at,
                self._terms(row).consent,
                row.expires_at,
                row.trainable,
                names.get(row.merged_into),
                tuple(names[each.id] for each in kin if each.merged_into == row.id),
            )
            for row in rows
        }
