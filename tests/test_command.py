import pytest

from eyes import blink, jpeg, save


@pytest.fixture
def people(tmp_path):
    for eye, name in enumerate(("ada", "ben", "cleo")):
        for shot in range(2):
            save(tmp_path / f"people/{name}/{shot}.jpg", jpeg(eye, shot))
    for name, data in (("ada", jpeg(0, 2)), ("stranger", jpeg(5)), ("blink", blink()), ("empty", b"")):
        save(tmp_path / f"{name}.jpg", data)


def brief(rows):
    return [
        (row["input"], row["error"]["code"] if "error" in row else (row["decision"], row["subject"])) for row in rows
    ]


def test_the_demo_shows_each_decision_and_leaves_nothing(command, own_home, tmp_path):
    decisions = [(row["decision"], row["subject"]) for row in command("demo", "--json").rows[2:]]
    assert decisions == [("enrolled", "cleo"), ("match", "ada"), ("no_match", None), ("retake", None)]
    assert not [path for folder in (own_home, tmp_path) for path in folder.rglob("*") if path.is_file()]


def test_from_a_folder_to_erasure_with_no_setting(command, people):
    enrolment = command("enroll", "--from", "people")
    assert "6 images: 6 enrolled" in enrolment.stderr
    assert "Back it up" in enrolment.stderr
    assert brief(
        command("identify", "./ada.jpg", "empty.jpg", "--json", "stranger.jpg", "blink.jpg", status=1).rows
    ) == [
        ("./ada.jpg", ("match", "ada")),
        ("empty.jpg", "invalid_image"),
        ("stranger.jpg", ("no_match", None)),
        ("blink.jpg", ("retake", None)),
    ]
    verified = command("verify", "ada", "ada.jpg", "stranger.jpg", "--fmr", "1e-4").stdout.splitlines()
    assert [line.split(" (")[0] for line in verified] == ["ada.jpg: match ada", "stranger.jpg: no_match"]
    assert "FMR 0.0001, measured" in verified[0]
    assert command("erase", "ada", "--json").rows[0]["samples"] == 2
    assert brief(command("--json", "verify", "ada", "ada.jpg", status=1).rows) == [("ada.jpg", "subject_not_found")]


def test_a_manifest_gives_one_line_for_each_row(command, people, tmp_path, monkeypatch):
    monkeypatch.setenv("IRISDEX_STORE", "kept")
    rows = [
        "../ada.jpg,ada,left",
        "gone.jpg,ben,",
        "../blink.jpg,ben,",
        "../stranger.jpg,,",
        "../people/ada/0.jpg,eve,",
    ]
    save(tmp_path / "lists/all.csv", "\n".join(["path,subject,eye", *rows]).encode())
    assert brief(command("enroll", "--from", "lists/all.csv", "--json", status=1).rows) == [
        ("../ada.jpg", ("enrolled", "ada")),
        ("gone.jpg", "invalid_image"),
        ("../blink.jpg", ("retake", "ben")),
        ("../stranger.jpg", "invalid_manifest"),
        ("../people/ada/0.jpg", "duplicate_eye"),
    ]
    found = command("identify", "--from", "lists/all.csv", "--json", "--store", "kept", status=1).rows
    assert [row.get("decision") for row in found] == ["match", None, "retake", "no_match", "match"]


def test_galleries_are_managed_by_name(command, people):
    assert "gallery_not_found" in command("identify", "ada.jpg", "--gallery", "staff", status=1).stderr
    command("gallery", "create", "staff", "--fpir", "1e-5")
    command("enroll", "ada", "--left", "ada.jpg", "--right", "stranger.jpg", "--gallery", "staff")
    (both,) = command(
        "identify", "--left", "people/ada/0.jpg", "--right", "blink.jpg", "--gallery", "staff", "--json"
    ).rows
    assert (both["subject"], both["rate"]["value"]) == ("ada", 1e-5)
    assert command("gallery", "set", "staff", "--fmr", "1e-7", "--json").rows[0]["policy"] == {
        "require_consent": False,
        "require_expiry": False,
        "require_liveness": False,
        "max_failures": 10,
        "retrain_after": 400,
        "forget_after_minutes": 60,
        "keep_probes_hours": 0,
        "fmr": 1e-7,
        "fpir": 1e-5,
    }
    assert command("gallery", "subjects", "staff", "--json").rows[0]["samples"] == {"left": 1, "right": 1}
    assert "gallery_not_empty" in command("gallery", "delete", "staff", status=1).stderr
    command("gallery", "delete", "staff", "--force")
    assert [(row["name"], row["subjects"]) for row in command("gallery", "list", "--json").rows] == [("default", 0)]


def test_compare_needs_no_store_and_keeps_names_harmless(command, people, tmp_path, own_home):
    save(tmp_path / "\x1b[2J.jpg", jpeg(0))
    assert command("compare", "\x1b[2J.jpg", "ada.jpg").stdout.startswith("\\x1b[2J.jpg ada.jpg: match")
    assert "empty.jpg: the file is empty" in command("compare", "ada.jpg", "empty.jpg", status=1).stderr
    assert not list(own_home.iterdir())


def test_evaluate_counts_a_failed_image(command, people, tmp_path):
    save(tmp_path / "people/ada/2.jpg", blink())
    (report,) = command("evaluate", "people", "--json").rows
    assert (report["images"], report["genuine_pairs"], report["impostor_pairs"], report["eer"]) == (7, 5, 12, 0.4)
    assert [(reject["input"], reject["code"]) for reject in report["rejects"]] == [
        ("people/ada/2.jpg", "unusable_capture")
    ]
    assert "EER 40.00%" in command("evaluate", "people").stdout


@pytest.mark.parametrize(
    "arguments", [["enroll"], ["enroll", "ada"], ["identify"], ["identify", "a", "--from", "b"], ["verify", "a"]]
)
def test_wrong_usage_touches_no_store(command, own_home, arguments):
    assert "Usage:" in command(*arguments, status=2).stderr
    assert not list(own_home.iterdir())


@pytest.mark.parametrize(
    ("arguments", "status", "cause"),
    [
        (["enroll", "ada.jpg", "stranger.jpg"], 2, "is the subject's id"),
        (["identify", "people"], 2, "use --from"),
        (["identify", "--from", "ada.jpg"], 1, "an image, where"),
        (["identify", "ada.jpg", "--store", "localhost:8000"], 1, "looks like a server"),
        (["job", "show", "\udcff"], 2, "is no id"),
    ],
)
def test_a_likely_slip_is_named(command, people, own_home, arguments, status, cause):
    assert cause in command(*arguments, status=status).stderr
    assert not list(own_home.iterdir())


def test_benchmarks_give_ratios_to_their_peers(command, people):
    rows = command("bench", "--size", "1000", "--json").rows
    figures = {(row["what"], row["through"]): row for row in rows}
    search = figures["search, 1 probe", "library"]
    assert (search["peer"], search["ratio"]) == ("faiss", pytest.approx(search["value"] / search["peer_value"]))
    assert {through for what, through in figures if what == "erase"} == {"library", "command", "server"}
    assert figures["restore", "command"]["peer"] == "copying the folder"
    assert all(row["value"] >= 0 for row in rows)
    for what in ("fillers' mean score", "fillers' spread of scores"):
        assert figures[what, "library"]["ratio"] == pytest.approx(1, abs=0.1)
    assert command("bench", "extract", "--from", "people", "--json").rows[0]["peer"] == "cv2.imdecode"
