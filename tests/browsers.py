"""Real Chromium, whose camera shows a rendered eye."""

from pathlib import Path

import numpy as np
import pytest
from playwright.sync_api import expect, sync_playwright

from eyes import pixels
from stack.programs import chromium

WIDTHS = {"phone": 360, "desktop": 1200}
CAMERA_EYE = 5
expect.set_options(timeout=45_000)


@pytest.fixture(scope="module")
def browser(tmp_path_factory):
    """The eye is shut for the first seconds of each stream."""
    frames = [pixels(CAMERA_EYE, 9, openness=0)] * 9 + [pixels(CAMERA_EYE, 1)] * 20
    chroma = np.full(frames[0].size // 2, 128, np.uint8).tobytes()
    film = tmp_path_factory.mktemp("camera") / "eye.y4m"
    film.write_bytes(
        b"YUV4MPEG2 W640 H480 F2:1 Ip A1:1 C420jpeg\n"
        + b"".join(b"FRAME\n" + (16 + frame * (219 / 255)).astype(np.uint8).tobytes() + chroma for frame in frames)
    )
    flags = ["--use-fake-device-for-media-stream", "--use-fake-ui-for-media-stream", "--disable-gpu", "--disable-quic"]
    with sync_playwright() as playwright:
        yield playwright.chromium.launch(
            executable_path=chromium(), args=[*flags, f"--use-file-for-fake-video-capture={film}"]
        )


@pytest.fixture
def page(browser):
    """It fails the test on a script's error, a broken content policy, a pop-up, or a request to another host."""
    with browser.new_context(viewport={"width": WIDTHS["desktop"], "height": 800}) as context:
        context.set_default_timeout(30_000)
        opened, faults = context.new_page(), []
        opened.on("pageerror", faults.append)
        opened.on("dialog", faults.append)
        # Playwright turns interception on without waiting for it, so a key pressed just then would outrun it.
        opened.on("filechooser", lambda _: None)
        opened.on("console", lambda line: "Content Security Policy" in line.text and faults.append(line.text))
        own = ("http://127.0.0.1:", "file:", "data:", "blob:")
        opened.on("request", lambda request: request.url.startswith(own) or faults.append(request.url))
        yield opened
        assert faults == []


@pytest.fixture
def look(page, pytestconfig):
    """The page fits each width, and every control and picture has a name."""

    def at(name):
        for device, width in WIDTHS.items():
            page.set_viewport_size({"width": width, "height": 800})
            assert page.evaluate("document.documentElement.scrollWidth") <= width, name
            if folder := pytestconfig.getoption("screenshots"):
                page.screenshot(path=Path(folder, f"{name}-{device}.png"), full_page=True)
        nameless = (
            "all => all.filter(each => !each.labels?.length && !each.ariaLabel && !each.hasAttribute('alt')).length"
        )
        assert page.locator("input, select, img, progress, meter").evaluate_all(nameless) == 0

    return at


def upload(data, name="eye.jpg"):
    return {"name": name, "mimeType": "application/octet-stream", "buffer": data}
