"""Uses the review page and opens the report in Chromium, at laptop and phone widths.

Leaves screenshots in the working directory, and prints what it read.
"""

import json
import shutil
import sys
from pathlib import Path

from playwright.sync_api import expect, sync_playwright

address, report = sys.argv[1:]
seen, problems = {"ids": []}, []


def check_layout(page, name):
    for width, height in [(390, 844), (1366, 768)]:
        page.set_viewport_size({"width": width, "height": height})
        page.wait_for_load_state("networkidle")
        assert page.evaluate("document.documentElement.scrollWidth") <= width, f"{name} overflows {width}"
        page.screenshot(path=f"{name}-{width}.png", full_page=True)
    assert page.evaluate("[...document.images].every(image => !image.complete || image.naturalWidth > 0)")


def current_id(page):
    return page.locator("#facts dd").last.inner_text()


with sync_playwright() as playwright:
    page = playwright.chromium.launch(executable_path=shutil.which("chromium")).new_page()
    page.on("pageerror", lambda error: problems.append(str(error)))
    page.on("dialog", lambda dialog: problems.append("a script ran"))
    page.on("request", lambda sent: sent.url.startswith((address, "file:")) or problems.append(sent.url))

    page.goto(address)
    seen["ids"].append(current_id(page))
    page.keyboard.press("a")
    expect(page.locator("#list button").nth(1)).to_have_attribute("aria-current", "true")
    seen["ids"].append(current_id(page))
    before = page.inner_text("#real-caption")
    page.keyboard.press("ArrowLeft")
    expect(page.locator("#real-caption")).not_to_have_text(before)
    page.keyboard.type('n=<b>far</b>, "foggy"\nr')
    expect(page.locator("#counts")).to_contain_text("1 accepted, 1 rejected")
    expect(page.locator("#list button").nth(2)).to_have_attribute("aria-current", "true")
    seen["review_title"] = page.inner_text("h1")
    check_layout(page, "review")

    page.reload()
    current_id(page)
    page.select_option("[name=show]", "rejected")
    expect(page.locator("#list button")).to_have_count(1)
    expect(page.locator("#reject")).to_have_attribute("aria-pressed", "true")
    seen["note_after_reload"] = page.input_value("#note")
    page.select_option("[name=show]", "refused")
    expect(page.locator("#tags")).to_contain_text("refused: ")

    page.goto(Path(report).as_uri())
    seen["report_title"] = page.inner_text("h1")
    expect(page.locator(".strip img")).to_have_count(30)
    check_layout(page, "report")

assert not problems, problems
print(json.dumps(seen))
