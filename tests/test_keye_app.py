"""examples/keye, set up as its README says, in Chromium."""

import os
import sys
from pathlib import Path

import pytest
from playwright.sync_api import expect

import irisdex
from browsers import upload
from documents import blocks
from eyes import blink, jpeg
from servers import ADMIN_KEY
from stack.compose import ROOT
from stack.process import Process
from stack.stack import free_port

pytestmark = pytest.mark.xdist_group("browser")
PASSPHRASE = "analytical engine"


@pytest.fixture
def app(server, tmp_path):
    ((_, script),) = blocks("examples/keye/README.md")
    script = f"cd {ROOT}\n" + script.replace("http://127.0.0.1:8000", server.url).replace("python ", "exec python ")
    environment = {
        "PATH": f"{Path(sys.executable).parent}:{os.environ['PATH']}",
        "IRISDEX_API_KEY": ADMIN_KEY,
        "KEYE_PORT": str(free_port()),
        "KEYE_VAULTS": str(tmp_path / "vaults"),
    }
    log = tmp_path / "app.log"
    process = Process(["bash", "-ec", script], log, lambda: "Uvicorn running" in log.read_text(), environment)
    with process.serving():
        yield f"http://127.0.0.1:{environment['KEYE_PORT']}"


def test_a_vault_opens_only_with_the_eye_and_the_passphrase(app, page, look, server, tmp_path):
    def press(name):
        with page.expect_navigation():
            page.get_by_role("button", name=name, exact=True).click()

    def enter(way, user, passphrase, eye, outcome):
        page.get_by_label("Name").fill(user)
        page.get_by_label("Passphrase").fill(passphrase)
        page.get_by_label("A picture of your eye").set_input_files(upload(eye))
        press(way)
        expect(page.locator("body")).to_contain_text(outcome)

    page.goto(app)
    enter("Register", "ada", PASSPHRASE, blink(), "No iris was found")
    look("keye-locked")
    enter("Register", "ada", PASSPHRASE, jpeg(0), "Credentials")
    for label, text in {"Site": "<b>bank</b>", "User": "countess", "Password": "difference-1843"}.items():
        page.get_by_label(label, exact=True).fill(text)
    press("Add the credential")
    page.get_by_label("Photo", exact=True).set_input_files(upload(b"<svg onload=alert(1)>"))
    press("Add the photo")
    expect(page.get_by_role("alert")).to_contain_text("A photo is")
    page.get_by_label("Photo", exact=True).set_input_files(upload(jpeg(7)))
    press("Add the photo")
    photo = app + page.locator("img").get_attribute("src")
    look("keye-open")
    stored = b"".join(path.read_bytes() + path.parent.name.encode() for path in tmp_path.glob("vaults/*/*"))
    assert [
        each for each in (b"countess", b"difference", PASSPHRASE.encode(), jpeg(7)[5000:5032]) if each in stored
    ] == []

    press("Lock")
    assert page.request.get(photo).status == 400
    enter("Register", "eve", PASSPHRASE, jpeg(0, 1), "has a vault already")
    enter("Register", "ADA", PASSPHRASE, jpeg(1), "name is taken")
    enter("Unlock", "ada", PASSPHRASE, jpeg(1), "do not belong together")
    enter("Unlock", "ada", "difference engine", jpeg(0, 1), "do not belong together")
    enter("Unlock", "Ada ", PASSPHRASE, jpeg(0, 1), "<b>bank</b>")
    assert (page.request.get(photo).body(), page.locator("code").text_content()) == (jpeg(7), "difference-1843")

    page.get_by_role("checkbox").check()
    press("Close the account")
    with irisdex.open(server.url, "keye", api_key=ADMIN_KEY) as gallery:
        assert (gallery.info().subjects, list(tmp_path.glob("vaults/*"))) == (0, [])
