"""The reports, in a real Chromium."""

import json
import shutil

import pytest
from playwright.sync_api import expect, sync_playwright

import aegis_core
from aegis_core.report.overview import Overview
from aegis_core.report.scoring import write_report
from aegis_core.testing import sample_table

HOSTILE = "</script><img src=//x.invalid onerror=alert(1)>{{7*7}}"


@pytest.fixture(scope="module")
def browser():
    program = shutil.which("chromium")
    assert program, "these tests need Chromium"
    with sync_playwright() as playwright:
        flags = ["--disable-background-networking", "--disable-component-update"]
        yield playwright.chromium.launch(executable_path=program, args=flags)


@pytest.fixture
def show(browser):
    """Opens a folder's report. An error, a dialog or any other request fails the test."""
    page, trouble = browser.new_page(viewport={"width": 1280, "height": 720}), []
    page.on("console", lambda message: trouble.append(message.text))
    page.on("pageerror", lambda error: trouble.append(str(error)))
    page.on("dialog", lambda dialog: (trouble.append("dialog"), dialog.dismiss()))
    page.on("request", lambda r: r.url.endswith("report.html") or trouble.append(r.url))

    def show(folder):
        page.goto((folder / "report.html").as_uri())
        return page

    yield show
    assert page.locator("img").count() == 0
    page.close()
    assert trouble == []


def test_the_first_screen_says_who_did_what(show, scene, result):
    verdict = show(result).locator(".verdict")
    for words in ("Attacks found", "scan", scene.cast[0].ue, scene.cast[0].imsi, "%"):
        expect(verdict).to_contain_text(words)
    box = verdict.bounding_box()
    assert box["y"] + box["height"] < 720


def test_incidents_sort_filter_and_open(show, result):
    page = show(result)
    rows = page.locator("tr.incident")
    expect(rows).to_have_count(2)
    for label in ("gtp_in_gtp", "scan"):
        page.click("[data-sort=label]")
        expect(rows.first).to_contain_text(label)
    page.fill("input[type=search]", "400 ports")
    expect(rows).to_have_count(1)
    rows.click()
    for words in ("FGT1046", "catboost", "signatures", "frame.number"):
        expect(page.locator("tr.detail")).to_contain_text(words)
    page.click("text=Copy")
    assert "frame.number" in page.evaluate("getSelection().toString()")


def test_text_from_rules_and_file_names_stays_text(show, capture, tmp_path):
    rules = tmp_path / "my.rules"
    rules.write_text(f'alert udp any any -> any any (msg:"{HOSTILE}"; content:"xx"; sid:1;)\n')
    named = capture.rename(tmp_path / "<img src=x onerror=alert(1)>.pcap")
    aegis_core.score(named, "suricata", rules=rules, output=tmp_path / "out")
    page = show(tmp_path / "out")
    page.click("tr.incident")
    expect(page.locator("tr.detail")).to_contain_text(HOSTILE)
    expect(page.locator("header")).to_contain_text(named.name)


def test_ten_thousand_incidents_stay_small(show, result, tmp_path):
    summary = json.loads((result / "summary.json").read_text())
    summary["incidents"] = [
        {**summary["incidents"][n % 2], "id": n, "source": f"10.1.{n >> 8}.{n & 255}"}
        for n in range(1, 10_001)
    ]
    write_report(tmp_path, summary, Overview())
    assert (tmp_path / "report.html").stat().st_size < 2_000_000
    page = show(tmp_path)
    expect(page.locator("output")).to_have_text("10,000 of 10,000")
    assert page.locator("tr.incident").count() == 50


def test_evaluate_and_quality_have_reports_too(show, tmp_path):
    table = sample_table(300)
    table["label"] = table["label"].cat.rename_categories({"scan": HOSTILE})
    table[HOSTILE] = 1
    quick = {"experts.catboost.iterations": 5}
    aegis_core.evaluate(
        table, ["catboost", "quality"], label="label", overrides=quick, output=tmp_path / "e"
    )
    page = show(tmp_path / "e")
    assert (page.locator(".matrix").count(), page.locator(".plot").count()) == (2, 2)
    expect(page.locator("#classes")).to_contain_text(HOSTILE)
    aegis_core.quality(table, label="label", quick=True, window=100, output=tmp_path / "q")
    expect(show(tmp_path / "q").locator("#findings")).to_contain_text(HOSTILE)
