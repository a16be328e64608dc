"""What batch jobs promise, whatever runs them."""

import io
import tarfile
import zipfile

import pytest

from eyes import blink, jpeg, repeated, zipped
from irisdex.core.errors import IrisdexError, JobNotFound
from irisdex.core.jobs import JobKind, JobOrder, JobResult
from irisdex.core.terms import Terms
from servers import each_recipe

pytestmark = each_recipe

IDENTIFY, ENROLL = JobOrder(JobKind.IDENTIFY), JobOrder(JobKind.ENROLL)


def run(backend, gallery, order, source):
    *_, job = backend.jobs.wait(backend.jobs.submit(gallery.name, order, source).id)
    results = list(backend.jobs.results(job.id))
    assert (job.state, job.done, job.total) == ("done", len(results), len(results))
    assert job.rejected == sum(result.error is not None for result in results)
    return job, results


def brief(results):
    return [(r.input, r.error.code if r.error else (r.decision, r.subject)) for r in results]


def tarred(files, mode="w:gz", **fields):
    archive = io.BytesIO()
    with tarfile.open(fileobj=archive, mode=mode) as writer:
        for name, data in files.items():
            member = tarfile.TarInfo(name)
            member.size = len(data)
            for field, value in fields.items():
                setattr(member, field, value)
            writer.addfile(member, io.BytesIO(data))
    archive.seek(0)
    return archive


def test_a_zipped_folder_is_enrolled_and_a_manifest_identified(backend, gallery):
    people = {
        "people/ada/left/1.jpg": jpeg(0),
        "people/ada/right/1.JPG": jpeg(1),
        "people/ben/1.jpg": jpeg(2),
        "people/ben/2.jpg": blink(),
        "people/eve/1.jpg": jpeg(0, 1),
        "people/eve/2.jpg": b"",
        "people/notes.txt": b"",
        "__MACOSX/people/ada/._1.jpg": b"",
    }
    order = JobOrder(JobKind.ENROLL, terms=Terms.checked("survey 4", "2999-01-01"))
    assert [outcome for _, outcome in brief(run(backend, gallery, order, zipped(people))[1])] == [
        ("enrolled", "ada"),
        ("enrolled", "ada"),
        ("enrolled", "ben"),
        ("retake", "ben"),
        "duplicate_eye",
        "invalid_image",
    ]
    ada = gallery.subject("ada")
    assert (ada.samples, ada.consent, ada.expires.year) == ({"left": 1, "right": 1}, "survey 4", 2999)

    manifest = b"Path;note\r\nb.jpg;x\r\nin\\a.jpg;\r\n./c.jpg;\r\n../../etc/passwd;\r\n/etc/passwd;\r\n"
    probes = {"day/list.csv": manifest, "day/in/a.jpg": jpeg(1, 1), "day/b.jpg": jpeg(5), "day/c.jpg": blink()}
    job, results = run(backend, gallery, IDENTIFY, tarred(probes, "w"))
    assert brief(results) == [
        ("b.jpg", ("no_match", None)),
        ("in\\a.jpg", ("match", "ada")),
        ("./c.jpg", ("retake", None)),
        ("../../etc/passwd", "invalid_image"),
        ("/etc/passwd", "invalid_image"),
    ]
    assert results[1].score == gallery.identify(jpeg(1, 1)).score
    assert sorted(brief(run(backend, gallery, IDENTIFY, tarred(probes))[1]), key=str) == sorted(brief(results), key=str)
    assert job in backend.jobs.jobs(gallery.name, 0, 10).items


def test_a_job_of_many_chunks_keeps_its_order(backend, gallery):
    gallery.enroll("ada", jpeg(0))
    _, results = run(backend, gallery, IDENTIFY, repeated(150))
    assert [(result.position, result.subject) for result in results] == list(enumerate(["ada", None] * 75))


def test_a_cancelled_job_stops_and_a_deleted_one_is_gone(backend, gallery):
    job = backend.jobs.submit(gallery.name, IDENTIFY, repeated(2000))
    next(state for state in backend.jobs.wait(job.id) if state.done)
    cancelled = backend.jobs.cancel(job.id)
    assert (cancelled.state, cancelled.done < cancelled.total) == ("cancelled", True)
    run(backend, gallery, IDENTIFY, repeated(70))
    assert backend.jobs.job(job.id) == backend.jobs.cancel(job.id) == cancelled
    assert len(list(backend.jobs.results(job.id))) == cancelled.done
    backend.jobs.delete(job.id)
    with pytest.raises(JobNotFound):
        backend.jobs.job(job.id)


def test_erasure_blanks_every_result_about_the_subject(backend, gallery):
    files = {"ada/1.jpg": jpeg(0), "ada/2.jpg": blink(), "ben/1.jpg": jpeg(1), "eve/1.jpg": jpeg(0, 1)}
    enrolment, _ = run(backend, gallery, ENROLL, zipped(files))
    search, _ = run(backend, gallery, IDENTIFY, zipped({"1.jpg": jpeg(0, 2), "2.jpg": jpeg(1, 2)}))
    gallery.erase("ada")
    results = [result for job in (enrolment, search) for result in backend.jobs.results(job.id)]
    assert [result.subject for result in results if result != JobResult(result.position, decision="erased")] == [
        "ben"
    ] * 2
    assert len(results) == 6


def bomb():
    archive = io.BytesIO()
    with zipfile.ZipFile(archive, "w", zipfile.ZIP_DEFLATED) as writer, writer.open("a/1.jpg", "w") as member:
        for _ in range(300):
            member.write(bytes(2**20))
    return archive


@pytest.mark.parametrize(
    ("archive", "code"),
    [
        (lambda: io.BytesIO(b"no archive"), "invalid_archive"),
        (lambda: io.BytesIO(zipped({"a/1.jpg": jpeg(0)}).read()[:-30]), "invalid_archive"),
        (lambda: io.BytesIO(tarred({"a/1.jpg": jpeg(0), "b/1.jpg": jpeg(1)}).read()[:-9000]), "invalid_archive"),
        (lambda: zipped({"a/1.jpg": jpeg(0), "../1.jpg": jpeg(1)}), "invalid_archive"),
        (lambda: zipped({"a/1.jpg": jpeg(0), "..\\1.jpg": jpeg(1)}), "invalid_archive"),
        (lambda: tarred({"/tmp/1.jpg": jpeg(0)}), "invalid_archive"),
        (lambda: tarred({"a/1.jpg": b""}, type=tarfile.SYMTYPE, linkname="/etc/passwd"), "invalid_archive"),
        (lambda: tarred({"a/1.jpg": b""}, pax_headers={"comment": "x" * 2**20}), "invalid_archive"),
        (lambda: zipped({"a/1.jpg": jpeg(0), "./a/1.jpg": jpeg(1)}), "invalid_archive"),
        (lambda: zipped({"readme.txt": "hello"}), "invalid_manifest"),
        (lambda: zipped({"a.csv": "path,subject\n1.jpg,a", "b.csv": "path,subject\n1.jpg,b"}), "invalid_manifest"),
        (bomb, "too_large"),
        (lambda: zipped({f"{number}{'x' * 65000}": b"" for number in range(1500)}), "too_large"),
        (lambda: zipped({"manifest.csv": "path,subject\n" + "1.jpg,a\n" * 200_001}), "too_large"),
    ],
)
def test_a_bad_archive_is_refused_whole(backend, gallery, archive, code):
    with pytest.raises(IrisdexError) as raised:
        backend.jobs.submit(gallery.name, ENROLL, archive())
    assert raised.value.code == code
    assert (backend.jobs.jobs(gallery.name, 0, 10).items, gallery.info().subjects) == ([], 0)
