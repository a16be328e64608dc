"""Each task of the console, in Chromium."""

import csv
import re

import pytest
from playwright.sync_api import expect

import irisdex
from browsers import CAMERA_EYE, upload
from candidates import crowd, poor
from eyes import blink, jpeg, repeated, zipped
from irisdex.recipes import zipped as zipped_recipe

pytestmark = [pytest.mark.parametrize("site", ["server"], indirect=True), pytest.mark.xdist_group("browser")]
HOSTILE = "<img src=x onerror=alert(1)>/&?#%2F\"'"


class Console:
    def __init__(self, page, look):
        self.page, self.look = page, look

    def sign_in(self, url, key):
        self.page.goto(url)
        self.page.get_by_label("API key").fill(key)
        self.page.keyboard.press("Enter")

    def go(self, title):
        self.page.get_by_role("navigation").get_by_role("link", name=title).click()
        expect(self.page.get_by_role("heading", level=1)).to_have_text(title)
        self.idle()

    def idle(self):
        expect(self.page.locator("[aria-busy=true]")).to_have_count(0)

    def field(self, label):
        return self.page.get_by_role("main").get_by_label(label, exact=True)

    def press(self, name, within=None):
        (within or self.page).get_by_role("button", name=name, exact=True).click()

    def confirm(self, name, within=None):
        self.press(name, within)
        self.press(name, self.page.get_by_role("dialog"))

    def follow(self, name):
        self.page.get_by_role("main").get_by_role("link", name=name, exact=True).first.click()

    def unfold(self, title):
        self.page.locator("summary", has_text=title).click()

    def shows(self, text):
        expect(self.page.get_by_role("main")).to_contain_text(text)

    def send(self, verb, data, outcome):
        self.field("Files").set_input_files(upload(data))
        self.press(verb)
        expect(self.page.locator(".verdict h2, .problem")).to_contain_text(outcome)


@pytest.fixture
def console(page, look, site, gallery):
    opened = Console(page, look)
    opened.sign_in(site.location, site.key)
    page.get_by_label("Gallery", exact=True).select_option(gallery.name)
    opened.idle()
    return opened


def test_a_key_opens_only_its_own_pages(page, look, site, gallery, key_with, http):
    console = Console(page, look)
    console.sign_in(site.location, "wrong")
    console.shows("unknown or revoked")
    look("sign-in")
    gallery.enroll("ada", jpeg(0))
    console.sign_in(site.location, key_with("identify")["Authorization"].split()[1])
    expect(page.get_by_role("navigation").get_by_role("link")).to_have_text(["Identify"])
    console.send("Identify", jpeg(0, 1), "Match: ada")
    expect(page.get_by_role("main")).not_to_contain_text("score")
    console.press("Sign out")
    expect(page.get_by_label("API key")).to_be_focused()
    assert "idx_" not in page.evaluate("JSON.stringify(sessionStorage)")
    assert http.get("/console/%2e%2e/guard.py", headers={"Authorization": ""}).status_code == 404


def test_enrol_verify_and_identify_from_files(console, gallery):
    console.go("Enrol")
    console.field("Subject").fill(HOSTILE)
    console.field("Consent").fill("<b>form 7</b>")
    console.field("Eye").select_option("left")
    console.send("Enrol", blink(), "Retake")
    console.shows("look into the camera")
    console.send("Enrol", jpeg(0), f"Enrolled: {HOSTILE}")
    console.look("enrol")
    assert (gallery.subject(HOSTILE).samples, gallery.subject(HOSTILE).consent) == ({"left": 1}, "<b>form 7</b>")
    expect(console.field("Subject")).to_be_empty()
    expect(console.field("Consent")).to_be_empty()
    console.field("Subject").fill("ben")
    console.press("Enrol")
    console.shows("Choose a file")
    console.send("Enrol", jpeg(0, 1), "already enrolled")
    console.send("Enrol", jpeg(1), "Enrolled: ben")

    console.go("Verify")
    console.field("Subject").fill(HOSTILE)
    console.send("Verify", jpeg(0, 1), "Match")
    console.send("Verify", jpeg(1, 1), "No match")
    console.look("verify")
    console.go("Identify")
    console.send("Identify", b"not a picture", "not an image")
    console.send("Identify", jpeg(0, 1), f"Match: {HOSTILE}")
    console.look("identify")
    console.follow(HOSTILE)
    console.shows("<b>form 7</b>")


def test_the_camera_gives_advice_and_then_a_result(console, page, gallery):
    for title, outcome in (("Enrol", "Enrolled: ada"), ("Verify", "Match: ada"), ("Identify", "Match: ada")):
        console.go(title)
        if title != "Identify":
            console.field("Subject").fill("ada")
        console.press("Use the camera")
        if title == "Enrol":
            expect(page.get_by_role("status")).to_contain_text("No iris was found")
            page.evaluate("window.film = document.querySelector('video').srcObject")
            console.look("camera")
        expect(page.locator(".verdict h2")).to_have_text(outcome)
    assert (page.evaluate("film.active"), gallery.identify(jpeg(CAMERA_EYE)).subject) == (False, "ada")
    console.press("Use the camera")
    expect(page.get_by_role("status")).to_be_visible()
    page.keyboard.press("Escape")
    console.idle()
    expect(page.locator("dialog, .verdict, .problem")).to_have_count(0)


def test_a_comparison_is_explained(console, page):
    console.go("Compare")
    console.field("First image").set_input_files(upload(jpeg(0), "<i>one.jpg"))
    console.field("Second image").set_input_files(upload(jpeg(0, 1)))
    console.press("Compare")
    console.shows("Where the codes agree")
    console.shows("<i>one.jpg")
    assert page.locator("article img").evaluate_all("all => all.map(each => each.naturalWidth)") == [
        400,
        400,
        384,
        384,
        64,
    ]
    console.look("compare")


def test_galleries_subjects_consent_and_erasure(console, page, site, gallery):
    console.go("Galleries")
    console.unfold("New gallery")
    console.field("Name").fill(name := f"{gallery.name}-new")
    console.look("galleries")
    console.press("Create")
    expect(page.get_by_label("Gallery", exact=True)).to_have_value(name)
    page.goto(f"{site.location}/console/#galleries?name={name}")
    console.unfold("Change the policy")
    console.field("False match rate").fill("1e-7")
    console.field("Require consent").check()
    console.look("gallery")
    console.press("Save")
    console.shows("1 in 10,000,000 strangers pass")

    with irisdex.open(site.location, name, api_key=site.key) as made:
        assert (made.info().policy.fmr, made.info().policy.require_consent) == (1e-7, True)
        made.enroll_many([(f"copy {number}", jpeg(1)) for number in range(25)], allow_duplicate=True, consent="form 1")
        made.enroll("..", jpeg(0), consent="form 2")
        console.go("Subjects")
        console.look("subjects")
        console.press("Show more")
        console.follow("..")
        console.unfold("Change consent")
        console.field("Consent").fill("form 3")
        console.field("Expires").fill("2999-01-02")
        console.field("Their images may retrain the gallery").uncheck()
        console.look("subject")
        console.press("Save")
        console.shows("Excluded")
        changed = made.subject("..")
        assert (changed.consent, changed.expires.year, changed.trainable) == ("form 3", 2999, False)
        console.confirm("Erase")
        console.shows("Tombstone")
        console.look("erased")
        assert made.identify(jpeg(0)).decision == "no_match"
        page.goto(f"{site.location}/console/#galleries?name={name}")
        console.confirm("Delete the gallery")
        console.shows("New gallery")
        with pytest.raises(irisdex.GalleryNotFound):
            made.info()


def test_a_job_shows_its_progress_and_gives_its_results(console, page, gallery):
    def start(task, archive):
        console.go("Jobs")
        console.unfold("Work on an archive")
        console.field("Task").select_option(label=task)
        console.field("Archive").set_input_files(upload(archive.read(), "eyes.zip"))
        console.look("jobs")
        console.press("Start")

    start("Enrol", zipped({"=1+1/1.jpg": jpeg(0), "ben/1.jpg": b"damaged"}))
    console.shows("2 of 2, 1 rejected")
    with page.expect_download() as download:
        console.press("Download CSV")
    with download.value.path().open() as file:
        assert [(row["subject"], row["error"]) for row in csv.DictReader(file)] == [
            ("'=1+1", ""),
            ("", "invalid_image"),
        ]
    start("Identify", repeated(20_000))
    console.shows(re.compile(r"running [1-9][\d,]* of 20,000"))
    assert page.get_by_role("progressbar").evaluate("bar => bar.position") > 0
    console.look("job")
    console.confirm("Cancel the job")
    console.shows("cancelled")
    console.confirm("Delete")
    console.shows("Work on an archive")
    expect(page.locator("tbody tr")).to_have_count(1)


def test_a_recipe_is_gated_promoted_and_rolled_back(console, page, gallery):
    gallery.enroll_many(crowd(12))
    first = gallery.info().recipe
    console.go("Recipes")
    console.unfold("Add a candidate")
    console.field("Or your own").set_input_files(upload(zipped_recipe(poor()), "poor.zip"))
    console.press("Add")
    card = page.get_by_role("region", name="poor")
    console.press("Promote if better", card)
    console.shows("the recipe is unchanged")
    console.look("rollout")
    console.follow("Recipes")
    expect(card).to_contain_text(re.compile("The gate's report (worse|unsafe)"))
    console.look("recipes")
    console.confirm("Promote anyway", card)
    console.shows("the recipe has changed")
    assert gallery.info().recipe == poor().id
    console.follow("Recipes")
    console.press("Roll back")
    console.shows("the recipe has changed")
    assert gallery.info().recipe == first
    console.follow("Recipes")
    console.confirm("Retire", card)
    expect(card).to_have_count(0)


def test_the_review_queue_merges_separates_and_undoes(console, page, gallery, http):
    http.patch(f"/v1/galleries/{gallery.name}", json={"keep_probes_hours": 1})
    rows = [("ada", jpeg(0)), (HOSTILE, jpeg(0, 1)), ("ben", jpeg(1)), ("benjamin", jpeg(1))]
    gallery.enroll_many(rows, allow_duplicate=True)
    console.send("Identify", jpeg(0, 2), "Review")
    console.go("Jobs")
    console.press("Find duplicates in the gallery")
    console.shows("4 of 4")
    console.follow("Review the pairs")
    console.shows("The same file")
    console.look("reviews")
    console.follow(f"ada and {HOSTILE}")
    expect(page.locator(".eye img")).to_have_count(3)
    console.look("review")
    console.press(f"Merge as {HOSTILE}")
    console.shows("Both are recognised as")
    assert gallery.identify(jpeg(0)).subject == HOSTILE
    console.press("Undo")
    console.shows("Keep apart")
    assert gallery.identify(jpeg(0)).decision == "review"
    console.follow("Back to the queue")
    console.follow("ben and benjamin")
    console.press("Keep apart")
    console.shows("They stay as they are")
    console.go("Review")
    expect(page.locator("tbody tr")).to_have_count(1)
    console.follow("Kept apart")
    console.follow("ben and benjamin")
    console.press("Undo")
    console.shows("Keep apart")
    assert len(list(gallery.reviews.list())) == 2


def test_keys_and_the_audit_log(console, page, site, gallery):
    gallery.enroll(HOSTILE, jpeg(0))
    console.go("Keys")
    console.unfold("New key")
    console.field("Name").fill(name := f"<u>{gallery.name}")
    console.field("identify").check()
    console.look("keys")
    console.press("Create")
    secret = page.locator(".secret").inner_text()
    console.look("new-key")
    console.press("Done")
    with irisdex.open(site.location, gallery.name, api_key=secret) as door:
        assert door.identify(jpeg(0, 1)).subject == HOSTILE
        expect(page.get_by_role("main")).to_contain_text(name)
        console.confirm("Revoke", page.get_by_role("row", name=name))
        expect(page.get_by_role("row", name=name)).to_contain_text("revoked")
        with pytest.raises(irisdex.IrisdexError, match="revoked"):
            door.identify(jpeg(0, 1))
    console.go("Audit")
    console.field("Subject").fill(HOSTILE)
    console.press("Filter")
    expect(page.locator("td[data-label=Outcome]")).to_have_text(["match", "enrolled"])
    console.look("audit")


def test_the_keyboard_is_enough(console, page, gallery):
    def reach(name, key="Tab"):
        for _ in range(40):
            page.keyboard.press(key)
            if page.evaluate("(document.activeElement.labels?.[0] ?? document.activeElement).textContent") == name:
                return
        raise AssertionError(f"Tab does not reach {name}")

    def activate(name, key="Tab"):
        reach(name, key)
        page.keyboard.press("Enter")

    activate("Enrol", "Shift+Tab")
    expect(page.get_by_role("heading", name="Enrol")).to_be_focused()
    reach("Subject")
    page.keyboard.type("ada")
    reach("Files")
    with page.expect_file_chooser() as chooser:
        page.keyboard.press("Space")
    chooser.value.set_files(upload(jpeg(0)))
    activate("Enrol")
    expect(page.locator(".result")).to_be_focused()
    activate("ada")
    console.shows("None recorded")
    activate("Erase")
    expect(page.get_by_role("button", name="Back")).to_be_focused()
    activate("Erase")
    console.shows("Tombstone")
    assert gallery.info().subjects == 0
