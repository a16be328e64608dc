"""What the runner does when things go wrong between taking a chunk and finishing it."""

from datetime import timedelta

import pytest

import irisdex
from eyes import jpeg, repeated, zipped
from irisdex.core.jobs import JobKind, JobOrder
from irisdex.engine.jobs import desk, runner

pytestmark = pytest.mark.parametrize("site", ["folder"], indirect=True)
IDENTIFY = JobOrder(JobKind.IDENTIFY)


def blobs(site):
    return [path for path in (site.location / "images").rglob("*") if path.is_file()]


def after_identifying(backend, monkeypatch, interruption):
    identify = backend.identify

    def interrupted(*arguments):
        outcomes = list(identify(*arguments))
        monkeypatch.setattr(backend, "identify", identify)
        interruption()
        return outcomes

    monkeypatch.setattr(backend, "identify", interrupted)


def test_a_chunk_that_two_workers_ran_counts_once(backend, gallery, site, monkeypatch):
    job = backend.jobs.submit(gallery.name, IDENTIFY, repeated(4))
    slow = backend._store.chunks.take(timedelta(0))
    after_identifying(backend, monkeypatch, backend.runner.run_next)
    backend.runner._run(slow)
    assert (backend.jobs.job(job.id).done, len(backend.administration.audit(None, None, 0, 99).items)) == (4, 4)
    assert blobs(site) == []


def test_a_subject_erased_while_a_chunk_runs_is_not_in_its_results(backend, gallery, monkeypatch):
    gallery.enroll("ada", jpeg(0))
    job = backend.jobs.submit(gallery.name, IDENTIFY, repeated(2))
    after_identifying(backend, monkeypatch, lambda: gallery.erase("ada"))
    backend.runner.run_next()
    assert [result.decision for result in backend.jobs.results(job.id)] == ["erased", "no_match"]


def test_a_waiting_job_does_not_bring_back_an_erased_subject(backend, gallery):
    gallery.enroll("ada", jpeg(0))
    job = backend.jobs.submit(
        gallery.name, JobOrder(JobKind.ENROLL), zipped({"ada/1.jpg": jpeg(0, 1), "ben/1.jpg": jpeg(1)})
    )
    gallery.erase("ada")
    assert list(backend.jobs.wait(job.id))[-1].state == "done"
    assert [info.subject for info in gallery.subjects()] == ["ben"]


def test_an_outage_is_waited_out_but_a_chunk_that_kills_workers_is_rejected(backend, gallery, monkeypatch):
    def outage():
        raise irisdex.Unavailable("down")

    monkeypatch.setattr(runner, "RETRY_AFTER", timedelta(0))
    patient = backend.jobs.submit(gallery.name, IDENTIFY, repeated(1))
    for _ in range(7):
        after_identifying(backend, monkeypatch, outage)
        with pytest.raises(irisdex.Unavailable):
            backend.runner.run_next()
    assert list(backend.jobs.wait(patient.id))[-1].rejected == 0

    poison = backend.jobs.submit(gallery.name, IDENTIFY, repeated(1))
    for _ in range(5):
        backend._store.chunks.take(timedelta(0))
    assert list(backend.jobs.wait(poison.id))[-1].rejected == 1


def test_inputs_go_with_the_job_or_its_gallery(backend, gallery, site, monkeypatch):
    jobs = [backend.jobs.submit(gallery.name, IDENTIFY, repeated(1)) for _ in range(2)]
    assert len(blobs(site)) == 2
    assert not any(jpeg(0, 1)[5000:5032] in path.read_bytes() for path in blobs(site))
    backend.jobs.cancel(jobs[0].id)
    assert len(blobs(site)) == 1
    monkeypatch.setattr(desk, "_RESULTS_KEPT", timedelta(0))
    backend.purge()
    assert [job.id for job in backend.jobs.jobs(gallery.name, 0, 9).items] == [jobs[1].id]
    backend.delete_gallery(gallery.name, False)
    assert blobs(site) == []


def test_a_chunk_in_hand_when_its_job_is_cancelled_is_still_audited(backend, gallery, monkeypatch):
    job = backend.jobs.submit(gallery.name, IDENTIFY, repeated(2))
    after_identifying(backend, monkeypatch, lambda: backend.jobs.cancel(job.id))
    backend.runner.run_next()
    assert (backend.jobs.job(job.id).done, len(backend.administration.audit(None, None, 0, 99).items)) == (0, 2)
