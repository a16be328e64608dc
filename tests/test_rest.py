import csv
import io
import json
import socket
import subprocess
import sys
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path

import httpx
import pytest

import irisdex
from eyes import blink, jpeg, repeated, template, zipped
from irisdex.core.access import Scope
from servers import bearer, eventually, over_rest, problem

pytestmark = over_rest

# Each operation, and the scopes of which any opens it.
SCOPES = {
    "admin": "create_gallery set_policy set_calibration reset_calibration rekey delete_gallery "
    " create_key list_keys revoke_key read_audit purge "
    " add_recipe export_recipe compare_recipe promote_recipe roll_back retire_recipe",
    "list": "list_galleries get_gallery list_subjects get_subject list_samples list_recipes",
    "jobs": "submit_job list_jobs get_job job_results job_clusters cancel_job delete_job",
    "compare": "compare explain quality",
    "review": "list_reviews get_review explain_review merge_subjects keep_apart undo_review",
    "enroll": "enroll enroll_many",
    "update": "update_subject",
    "erase": "erase",
    "identify": "identify",
    "verify": "verify",
    "identify verify": "create_challenge",
}


@pytest.fixture
def at(gallery):
    return f"/v1/galleries/{gallery.name}"


def operations(http):
    paths = http.get("/openapi.json").json()["paths"]
    return [
        (spec["operationId"], method, path, spec)
        for path in paths
        if "/v1/" in path
        for method, spec in paths[path].items()
    ]


def test_the_documented_calls(http, at):
    created = http.post(f"{at}/subjects", data={"id": "ada"}, files={"left": jpeg(0), "right": jpeg(1)})
    assert (created.status_code, created.json()["subject"]) == (201, "ada")
    retake = http.post(f"{at}/subjects", data={"id": "ben"}, files={"image": blink()})
    assert (retake.status_code, retake.json()["decision"]) == (200, "retake")
    for path in ("identify", "subjects/ada/verify"):
        found = http.post(f"{at}/{path}", files={"image": jpeg(0, 1)}, headers={"X-Request-ID": "mine-1"})
        assert (found.status_code, found.json()["decision"], found.json()["subject"]) == (200, "match", "ada")
        assert found.headers["x-request-id"] == "mine-1"
    assert http.post(f"{at}/identify?fpir=1e-7", files={"image": jpeg(0)}).json()["rate"]["value"] == 1e-7
    assert http.post("/v1/compare", files=[("image", jpeg(0)), ("image", jpeg(0, 1))]).json()["decision"] == "match"
    assert 50 < http.post("/v1/quality", files={"image": jpeg(0)}).json()["score"] <= 100
    assert "eye open" in http.post("/v1/quality", files={"image": blink()}).json()["advice"][0]
    receipt = http.delete(f"{at}/subjects/ada")
    assert (receipt.status_code, receipt.json()["samples"]) == (200, 2)
    assert [httpx.get(http.base_url.join(path)).status_code for path in ("/healthz", "/readyz")] == [200, 200]


def test_bad_requests_get_problem_documents(http, at, gallery):
    gallery.enroll("ada", jpeg(0))
    eye, form = {"image": jpeg(0)}, {"Content-Type": "multipart/form-data; boundary=x"}
    for response, expected in [
        (http.post(f"{at}/subjects", data={"id": "eve"}, files=eye), (409, "duplicate_eye")),
        (http.post("/v1/galleries", json={"name": gallery.name}), (409, "gallery_exists")),
        (http.post("/v1/galleries", json={"name": "a", "recipe": "/etc"}), (422, "invalid_argument")),
        (
            http.post("/v1/galleries", content=b"\xff{", headers={"Content-Type": "application/json"}),
            (422, "invalid_argument"),
        ),
        (http.post("/v1/galleries/absent/identify", files=eye), (404, "gallery_not_found")),
        (http.post(f"{at}/subjects/ben/verify", files=eye), (404, "subject_not_found")),
        (http.get(f"{at}/subjects/a%00"), (422, "invalid_argument")),
        (http.get("/v1/jobs/absent"), (404, "job_not_found")),
        (http.get("/v1/absent"), (404, "not_found")),
        (http.put("/v1/galleries"), (405, "method_not_allowed")),
        (http.post(f"{at}/identify"), (422, "invalid_argument")),
        (http.post(f"{at}/identify", content=b"junk", headers=form), (422, "invalid_argument")),
        (http.post(f"{at}/identify", files={"image": b"junk"}), (422, "invalid_image")),
        (http.post(f"{at}/identify", files={"image": b""}), (422, "invalid_image")),
        (http.post(f"{at}/identify", files=eye, data={"fpri": 1e-9}), (422, "invalid_argument")),
        (http.post(f"{at}/identify", files=eye, data={"fpir": "nan"}), (422, "invalid_argument")),
        (http.post(f"{at}/identify", files=[("image", b"x")] * 33), (413, "too_large")),
        (http.post(f"{at}/identify", files={"image": bytes(64 * 2**20 + 1)}), (413, "image_too_large")),
        (http.post("/v1/galleries", content=iter([bytes(2**20 + 1)])), (413, "too_large")),
        (http.post("/v1/compare", files=eye), (422, "invalid_argument")),
        (http.post(f"{at}/jobs", data={"kind": "identify"}), (422, "invalid_argument")),
    ]:
        assert problem(response) == expected, response.request
    assert "image, left or right" in http.post(f"{at}/identify", files={"file": jpeg(0)}).json()["detail"]
    assert problem(http.patch(at, json={"max_failures": True})) == (422, "invalid_argument")
    assert "Content-Type: application/json" in http.patch(at, content=b"{}").json()["detail"]
    assert "must be a file" in http.post(f"{at}/identify", files={"image": (None, "a.jpg")}).json()["detail"]
    assert http.put(at).headers["allow"] == "GET, PATCH, DELETE"


@pytest.mark.parametrize(("with_key", "status"), [(True, b"413"), (False, b"401")])
def test_a_huge_body_is_refused_before_it_is_sent(http, site, with_key, status):
    head = f"POST /v1/compare HTTP/1.1\r\nHost: x\r\nContent-Length: {10**10}\r\nContent-Type: multipart/form-data\r\n"
    with socket.create_connection((http.base_url.host, http.base_url.port), timeout=30) as connection:
        connection.sendall((head + f"Authorization: Bearer {site.key}\r\n" * with_key + "\r\n").encode())
        assert connection.recv(100).split()[1] == status


def test_every_route_refuses_a_key_that_lacks_its_scope_or_gallery(http, gallery, key_with):
    gallery.enroll("ada", jpeg(0))
    job = http.post(
        f"/v1/galleries/{gallery.name}/jobs", data={"kind": "identify"}, files={"archive": repeated(1)}
    ).json()
    needs = {name: scope for scope, names in SCOPES.items() for name in names.split()}
    everything = [scope for scope in Scope if scope != "admin"]
    elsewhere = key_with(*everything, galleries=["another"])
    lacking = {scope: key_with(*(other for other in everything if other not in scope.split())) for scope in SCOPES}
    assert {name for name, *_ in operations(http)} == {*needs, "own_key"}
    for name, method, path, spec in operations(http):
        url = path.format(gallery=gallery.name, id=job["id"] if "/jobs/" in path else "ada")
        assert (spec["security"], bool(spec["description"])) == ([{"HTTPBearer": []}], True)
        for wrong in ("", "Bearer", "Bearer wrong", "Basic YTpi"):
            assert problem(http.request(method, url, headers={"Authorization": wrong})) == (401, "unauthenticated"), (
                name
            )
        if name != "own_key":
            assert problem(http.request(method, url, headers=lacking[needs[name]])) == (403, "forbidden"), name
        if "{gallery}" in path or "/jobs/" in path:
            assert problem(http.request(method, url, headers=elsewhere)) == (403, "forbidden"), name
    assert [each["name"] for each in http.get("/v1/galleries", headers=key_with("list")).json()["items"]] == [
        gallery.name
    ]
    assert gallery.subject("ada").samples == {"unknown": 1}


def test_a_doors_key_identifies_and_sees_no_scores(http, at, site, gallery, key_with):
    gallery.enroll("ada", jpeg(0))
    door = key_with("identify")
    with irisdex.open(site.location, gallery.name, api_key=door["Authorization"].split()[1]) as opened:
        known, unknown = opened.identify(jpeg(0, 1)), opened.identify(jpeg(1))
        assert opened.identify(jpeg(0), fpir=1e-5).rate.value == 1e-5
    assert [(r.subject, r.score, r.threshold, r.candidates) for r in (known, unknown)] == [
        ("ada", None, None, ()),
        (None, None, None, ()),
    ]
    for request in ({"data": {"fpir": 0.01}}, {"params": {"fpir": 0.01}}, {"files": {"image": template(0).to_bytes()}}):
        assert problem(http.post(f"{at}/identify", headers=door, **{"files": {"image": jpeg(0)}} | request)) == (
            403,
            "forbidden",
        )
    assert http.post(f"{at}/identify", data={"fpir": 0.01}, files={"image": jpeg(0)}).status_code == 200


def test_an_enrolling_key_can_neither_take_over_a_subject_nor_learn_names(http, at, gallery, key_with):
    gallery.enroll("ada", left=jpeg(0))
    clerk = key_with("enroll")

    def enrol(key, subject, files, **data):
        return http.post(f"{at}/subjects", data={"id": subject, **data}, files=files, headers=key)

    for files in ({"right": jpeg(1)}, {"image": jpeg(1)}, {"left": jpeg(0, 1), "right": jpeg(1)}):
        assert problem(enrol(clerk, "ada", files)) == (403, "new_eye_forbidden")
    assert enrol(clerk, "ada", {"left": jpeg(0, 1)}).status_code == 201
    assert enrol(clerk, "ben", {"left": jpeg(2), "right": jpeg(3)}).status_code == 201
    assert enrol(key_with("enroll", "add_eye"), "ada", {"right": jpeg(1)}).status_code == 201

    refused = enrol(clerk, "eve", {"image": jpeg(0, 2)})
    assert (problem(refused), "ada" in refused.json()["detail"], "subject" in refused.json()) == (
        (409, "duplicate_eye"),
        False,
        False,
    )
    assert enrol(key_with("enroll", "list"), "eve", {"image": jpeg(0, 2)}).json()["subject"] == "ada"
    assert problem(enrol(clerk, "eve", {"image": jpeg(0, 2)}, allow_duplicate=True)) == (403, "forbidden")


def test_a_revoked_key_stops_at_once(http, at, backend, gallery):
    made = backend.administration.create_key("short-lived", [Scope.LIST], [gallery.name], None)
    assert (http.get(at, headers=bearer(made.key)).status_code, made.info.per_minute) == (200, 600)
    assert made.key not in http.get("/v1/keys?limit=1000").text
    assert backend.administration.revoke_key(made.info.id).revoked_at
    assert problem(http.get(at, headers=bearer(made.key))) == (401, "unauthenticated")


def test_a_key_is_held_to_its_rate(http, at, key_with):
    slow, other = key_with("list", per_minute=3), key_with("list")
    responses = [http.get(at, headers=slow) for _ in range(5)]
    assert [response.status_code for response in responses] == [200, 200, 200, 429, 429]
    assert (problem(responses[-1]), 0 < int(responses[-1].headers["retry-after"]) <= 20) == (
        (429, "rate_limited"),
        True,
    )
    assert http.get(at, headers=other).status_code == 200


def test_failed_verifications_lock_one_subject_even_in_parallel(http, at, gallery):
    gallery.enroll("ada", jpeg(0))
    gallery.enroll("ben", jpeg(1))
    http.patch(at, json={"max_failures": 3})

    def verify(image, subject="ada"):
        return http.post(f"{at}/subjects/{subject}/verify", files={"image": image})

    forgiven = [verify(image).json()["decision"] for image in (jpeg(2), jpeg(2), blink(), blink(), jpeg(0, 1))]
    assert forgiven == ["no_match", "no_match", "retake", "retake", "match"]
    with ThreadPoolExecutor(12) as pool:
        assert sorted(response.status_code for response in pool.map(verify, [jpeg(2)] * 12)) == [200] * 3 + [429] * 9
    assert problem(verify(jpeg(0, 1))) == (429, "too_many_failures")
    assert verify(jpeg(1, 1), "ben").json()["decision"] == "match"


def test_an_unusable_second_image_does_not_buy_a_free_guess(http, at, gallery):
    gallery.enroll("ada", jpeg(0))
    http.patch(at, json={"max_failures": 1})
    guesses = [http.post(f"{at}/subjects/ada/verify", files={"left": jpeg(2), "right": blink()}) for _ in range(2)]
    assert (guesses[0].json()["decision"], problem(guesses[1])) == ("retake", (429, "too_many_failures"))


def test_an_idempotency_key_gives_the_first_answer(http, at, gallery):
    def enrol(image):
        return http.post(
            f"{at}/subjects", data={"id": "ada"}, files={"image": image}, headers={"Idempotency-Key": gallery.name}
        )

    assert enrol(blink()).json()["decision"] == "retake"
    with ThreadPoolExecutor(6) as pool:
        answers = {(response.status_code, response.text) for response in pool.map(enrol, [jpeg(0)] * 6)}
    assert answers == {(201, enrol(jpeg(0)).text)}
    assert problem(enrol(jpeg(0, 1))) == (422, "idempotency_conflict")
    assert gallery.erase("ada").samples == 1
    assert problem(enrol(jpeg(0))) == (422, "idempotency_conflict")

    archive, once = repeated(1).read(), {"Idempotency-Key": gallery.name + " job"}
    jobs = [
        http.post(f"{at}/jobs", data={"kind": "identify"}, files={"archive": archive}, headers=once) for _ in range(2)
    ]
    assert [job["id"] for job in http.get(f"{at}/jobs").json()["items"]] * 2 == [job.json()["id"] for job in jobs]


def test_the_audit_log_says_who_asked_what(http, at, backend, gallery):
    door = backend.administration.create_key("door", [Scope.IDENTIFY], [gallery.name], None)
    gallery.enroll("ada", jpeg(0))
    request = http.post(f"{at}/identify", files={"image": jpeg(0, 1)}, headers=bearer(door.key)).headers["x-request-id"]
    http.delete(f"{at}/subjects/ada", headers=bearer(door.key))
    _, enrolment, match, refusal = backend.administration.audit(gallery.name, None, 0, 99).items
    assert (enrolment.action, enrolment.outcome, enrolment.subject) == ("enroll", "enrolled", "ada")
    assert (match.key, match.action, match.outcome, match.subject, match.request) == (
        door.info.id,
        "identify",
        "match",
        "ada",
        request,
    )
    assert (refusal.key, refusal.action, refusal.outcome) == (door.info.id, "erase", "forbidden")

    receipt = gallery.erase("ada")
    after = backend.administration.audit(gallery.name, "ada", 0, 99).items
    assert [(entry.action, entry.subject, entry.subject_hash) for entry in after] == [
        (action, None, receipt.tombstone) for action in ("enroll", "identify", "erase")
    ]


def test_rows_are_enrolled_together_and_each_is_held_to_the_keys_scopes(http, at, backend, gallery, key_with):
    gallery.enroll("ada", jpeg(0))
    rows = [("ben", jpeg(1)), ("eve", jpeg(1, 1)), ("ada", jpeg(2)), ("cat", blink()), ("dan", b"junk")]
    form = {"data": {"id": [name for name, _ in rows]}, "files": [("image", image) for _, image in rows]}
    outcomes = http.post(f"{at}/enrolments", headers=key_with("enroll"), **form).json()
    words = ["enrolled", "duplicate_eye", "new_eye_forbidden", "retake", "invalid_image"]
    assert [each.get("decision") or each["code"] for each in outcomes] == words
    assert "ben" not in str(outcomes[1])
    assert [entry.outcome for entry in backend.administration.audit(gallery.name, None, 0, 99).items[-5:]] == words
    assert problem(http.post(f"{at}/enrolments", data={"id": "ada"}, files=form["files"]))[1] == "invalid_argument"


def test_job_results_respect_the_key_and_stay_text(http, at, gallery, key_with):
    gallery.enroll("=1+1", jpeg(0))
    analyst, files = key_with("jobs", "identify", "enroll", "add_eye"), {"@eve/1.jpg": jpeg(0, 1), "x/é,\n.jpg": b""}

    def submit(kind, key):
        return http.post(f"{at}/jobs", data={"kind": kind}, files={"archive": zipped(files)}, headers=key)

    def results(kind, format):
        url = submit(kind, analyst).headers["location"]
        eventually(lambda: http.get(url, headers=analyst).json()["state"] == "done")
        assert problem(http.get(url, headers=key_with("jobs"))) == (403, "forbidden")
        return http.get(f"{url}/results", params={"format": format}, headers=analyst).text

    match, bad = csv.DictReader(io.StringIO(results("identify", "csv")))
    assert (match["input"], match["decision"], match["subject"], match["score"]) == (
        "'@eve/1.jpg",
        "match",
        "'=1+1",
        "",
    )
    assert (bad["input"], bad["error"]) == ("x/é,\n.jpg", "invalid_image")
    duplicate = results("enroll", "jsonl").splitlines()[0]
    assert (json.loads(duplicate)["error"]["code"], "1+1" in duplicate) == ("duplicate_eye", False)
    for kind in ("identify", "enroll"):
        assert problem(submit(kind, key_with("jobs", "enroll"))) == (403, "forbidden")


@pytest.mark.parametrize("selection", ["--exclude-operation-id", "--include-operation-id"])
def test_schemathesis_finds_no_server_error(site, tmp_path, selection):
    """Revocation is fuzzed by itself, so that it cannot find the id of the key that the tests use."""
    conformance = [f"{part}_conformance" for part in ("status_code", "content_type", "response_schema")]
    checks = ",".join(["not_a_server_error", "unsupported_method", *conformance])
    command = [Path(sys.executable).with_name("schemathesis"), "run", f"{site.location}/openapi.json"]
    command += ["--checks", checks, selection, "revoke_key", "-H", f"Authorization: Bearer {site.key}"]
    command += ["--max-examples=25", "--seed=1", "--phases=examples,coverage,fuzzing", "--generation-database=none"]
    done = subprocess.run(command, cwd=tmp_path, capture_output=True, text=True)
    assert done.returncode == 0, done.stdout[-6000:]
