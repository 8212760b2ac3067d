"""The page in a real Chromium. Every test also fails on a console error, or on a request to another host."""

import io
import json
import os
import shutil

import numpy as np
import pytest
from PIL import Image
from playwright.sync_api import expect, sync_playwright

from app.catalogue.store import activate, describe_model, read_content, store_model
from app.web.sign_in import sign_in_link
from models.simulator import csv_bytes, locate_body, simulate

pytestmark = pytest.mark.parametrize("backend", ["sqlite"], indirect=True)

PATIENCE_MS = 120_000
MARKUP = "<img src=x onerror=console.error(1)>"
TEAL, ORANGE = (11, 122, 117), (221, 84, 8)

expect.set_options(timeout=PATIENCE_MS)


@pytest.fixture(scope="module")
def browser():
    if not (chromium := shutil.which("chromium") or shutil.which("chromium-browser")):
        reason = "Chromium is not installed (on Debian: apt-get install chromium)"
        (pytest.fail if os.environ.get("CI") == "true" else pytest.skip)(reason)
    with sync_playwright() as playwright:
        no_network = "--host-resolver-rules=MAP * ~NOTFOUND, EXCLUDE 127.0.0.1"
        yield playwright.chromium.launch(executable_path=chromium, args=["--enable-unsafe-swiftshader", no_network])


@pytest.fixture
def page(browser, server):
    with browser.new_context(viewport={"width": 1000, "height": 700}) as context:
        context.set_default_timeout(PATIENCE_MS)
        page = context.new_page()
        page.errors, page.urls = [], []
        context.on("console", lambda message: message.type == "error" and page.errors.append(message.text))
        context.on("weberror", lambda error: page.errors.append(error.error.stack))
        context.on("request", lambda request: page.urls.append(request.url))
        yield page
    assert page.errors == []
    assert [url for url in page.urls if not url.removeprefix("blob:").startswith(server.url) or server.key in url] == []


def click(page, name, role="button"):
    page.get_by_role(role, name=name, exact=True).click()


def drop(page, zone, name, content):
    page.get_by_label(zone).set_input_files({"name": name, "mimeType": "text/csv", "buffer": content})


def expect_refusal(page, status):
    """Chromium logs every reply of 400 and above."""
    assert [f"status of {status}" in error for error in page.errors] == [True]
    page.errors.clear()


def expect_on_map(page, colour):
    """That the map has drawn in this colour, in its middle, where no control lies."""
    for _ in range(100):
        pixels = np.array(Image.open(io.BytesIO(page.locator("#map").screenshot())).convert("RGB"), int)
        if (np.abs(pixels[60:-130] - colour).sum(axis=2) < 90).sum() > 30:
            return
        page.wait_for_timeout(300)
    pytest.fail(f"Nothing on the map has the colour {colour}.")


def test_from_a_sign_in_link_through_upload_training_and_report_to_a_position(page, server, shared, site):
    survey = simulate(seed=71, scale=0.05, tracks=6, scans=100)
    drive = simulate(seed=71, scale=0.05, tracks=1, scans=50, track_seed=1)
    page.goto(sign_in_link(shared.settings, server.url))
    click(page, "New site")
    assert "sign-in" not in page.url
    page.get_by_role("textbox", name="Name").fill(site)
    click(page, "Continue")
    expect(page).to_have_title(f"{site} · Cellfix")
    expect(page.get_by_text("No surveys yet")).to_be_visible()

    drop(page, "Drop survey files here", f"{MARKUP}.csv", csv_bytes(survey) + b"0,2025-01-06T09:00:00Z,,,1,1,1300,7\n")
    card = page.locator("article", has_text=MARKUP)
    expect(card).to_contain_text("Scans600")
    expect(card).to_contain_text("1 row skipped")
    expect_on_map(page, TEAL)
    click(page, "Signal")
    page.get_by_label("Cell", exact=True).select_option(index=1)
    expect(page.locator("#legend")).to_contain_text("RSRP")

    click(page, "Train", "link")
    page.get_by_label("Effort").select_option("quick")
    page.get_by_text("More options").click()
    page.get_by_label("Epochs").fill("1")
    click(page, "Start training")
    expect(page.get_by_text("and activated it")).to_be_visible(timeout=600_000)
    expect(page.get_by_role("img", name="Training loss").locator(".trace").first).to_be_attached()

    click(page, "See the report", "link")
    (model,) = server.client.get("/models", params={"site": site}).json()["items"]
    shown_m = page.locator(".figures.large dd").first.inner_text().removesuffix(" m")
    assert float(shown_m) == pytest.approx(model["report"]["errors"]["fine"]["median_m"], abs=0.5)
    cdf = page.locator(".chart", has=page.get_by_role("img", name="within each error"))
    expect(cdf.locator(".key")).to_have_text(["Fine", "Coarse", "WKNN baseline"])
    expect(cdf.locator(".trace")).to_have_count(3)
    with page.expect_download() as download:
        click(page, "Download GeoJSON")
    assert len(json.loads(download.value.path().read_text())["features"]) == model["report"]["data"]["squares"]

    click(page, "Locate", "link")
    drop(page, "Drop a log to replay", "drive.csv", csv_bytes(drive))
    expect(page.get_by_text("50 of 50")).to_be_visible()
    expect(page.get_by_text("True error")).to_be_visible()
    expect_on_map(page, ORANGE)

    body = locate_body(drive, 45, site=site)
    position = server.client.post("/locate", json=body).json()["position"]
    click(page, "Paste a window")
    page.get_by_label("A /locate request").fill(json.dumps(body))
    click(page, "Locate")
    expect(page.get_by_text(f"{position['lat']:.5f}, {position['lon']:.5f}")).to_be_visible()
    expect(page.get_by_role("img", name="The window's image")).to_have_attribute("height", "30")


def test_models_are_compared_and_rolled_back_and_a_job_is_cancelled(page, server, shared, site, survey, trained):
    server.client.post("/surveys", params={"site": site}, content=csv_bytes(survey)).raise_for_status()
    with shared.database.read() as session:
        content = read_content(session, trained["model_id"])
    description = describe_model(content)
    with shared.database.write() as session:
        older, newer = (store_model(session, site, content, description) for _ in range(2))
        activate(session, site, newer)
    page.goto(sign_in_link(shared.settings, server.url))
    page.get_by_label("Site", exact=True).select_option(site)

    click(page, "Models", "link")
    page.get_by_role("radio", name=older[-8:]).check()
    click(page, "Roll back to this")
    expect(page.get_by_role("row", name=older[-8:])).to_contain_text("Active")
    assert server.client.get(f"/sites/{site}").json()["active_model_id"] == older
    page.get_by_label("Compare with").select_option(newer)
    expect(page.get_by_role("row", name=f"Model {newer[-8:]}")).to_have_count(1)
    drop(page, "Drop a file to score", "drive.csv", csv_bytes(simulate(scale=0.05, tracks=1, scans=50, track_seed=1)))
    expect(page.get_by_role("row", name=f"Model {newer[-8:]}")).to_have_count(2)

    click(page, "Train", "link")
    click(page, "Start training")
    click(page, "Cancel training")
    expect(page.get_by_text("Cancelled", exact=True)).to_be_visible()
    server.client.delete(f"/sites/{site}").raise_for_status()  # Its models would rival those of `trained`.


def test_on_a_phone_a_key_signs_in_bad_files_are_explained_and_a_survey_is_deleted(page, server, site, survey):
    server.client.post("/surveys", params={"site": site}, content=csv_bytes(survey)).raise_for_status()
    page.set_viewport_size({"width": 360, "height": 740})
    page.goto(server.url)
    page.get_by_label("API key").fill("wrong")
    click(page, "Sign in")
    expect(page.get_by_text("The key is unknown")).to_be_visible()
    expect_refusal(page, 401)
    page.get_by_label("API key").fill(server.key)
    click(page, "Sign in")
    page.get_by_label("Site", exact=True).select_option(site)
    expect(page).to_have_title(f"{site} · Cellfix")

    drop(page, "Drop survey files here", "notes.csv", b"<b>bold</b>,other\n1,2\n")
    expect(page.locator("#panel .note.error")).to_contain_text("<b>bold</b>")
    expect(page.locator("#panel .note.error")).to_contain_text("under Reading options")
    expect_refusal(page, 422)
    assert page.evaluate("[document.body, panel].every((box) => box.scrollWidth <= box.clientWidth)")

    click(page, "Delete")
    page.get_by_role("dialog").get_by_role("button", name="Delete").click()
    expect(page.get_by_text("No surveys yet")).to_be_visible()
    assert server.client.get("/surveys", params={"site": site}).json()["items"] == []


def test_the_street_map_is_fetched_only_after_a_click(page, server, shared):
    tile, asked = io.BytesIO(), []
    Image.new("RGB", (256, 256)).save(tile, "PNG")

    def answer(route):
        asked.append(route.request.url)
        route.fulfill(body=tile.getvalue(), content_type="image/png", headers={"Access-Control-Allow-Origin": "*"})

    page.context.route("https://tile.openstreetmap.org/**", answer)
    page.goto(sign_in_link(shared.settings, server.url))
    expect(page.locator("#map")).to_have_attribute("aria-busy", "false")
    assert asked == []
    click(page, "Street map")
    expect_on_map(page, (38, 38, 38))
    expect(page.locator("#attribution")).to_contain_text("OpenStreetMap")
    page.close()
    page.urls[:] = [url for url in page.urls if "openstreetmap" not in url]
