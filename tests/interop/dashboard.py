"""Works the dashboard in Chromium: dashboard.py SCENE SIGN_IN_LINK."""

import shutil
import sys
import threading
from collections.abc import Callable
from http.server import SimpleHTTPRequestHandler, ThreadingHTTPServer
from pathlib import Path

from playwright.sync_api import Page, expect, sync_playwright

PATIENCE_MS = 50_000


def flow_becomes(page: Page, status: str) -> None:
    """Without a reload: the page must bring itself up to date."""
    expect(page.locator("h1 .badge")).to_have_text(status)


def open_latest_flow(page: Page) -> None:
    page.get_by_role("link", name="Flows", exact=True).click()
    page.get_by_role("main").get_by_role("link", name="brief").click()


def approve(page: Page) -> None:
    page.get_by_role("link", name="Review").press("Enter")
    expect(page.get_by_text("The draft")).to_be_visible()
    page.get_by_label("Comment").fill("Figures checked")
    page.keyboard.press("Tab")
    expect(page.get_by_role("button", name="Approve")).to_be_focused()
    page.keyboard.press("Enter")
    flow_becomes(page, "succeeded")


def reject(page: Page) -> None:
    page.set_viewport_size({"width": 360, "height": 740})
    page.get_by_role("link", name="Review").click()
    page.get_by_label("Comment").fill("Out of date")
    assert page.evaluate("document.documentElement.scrollWidth") == 360
    page.get_by_role("button", name="Reject").click()
    flow_becomes(page, "cancelled")


def answer(page: Page) -> None:
    page.get_by_role("link", name="Answer").click()
    page.get_by_label("urgent").check()
    page.get_by_label("fx").check()
    page.get_by_label("note").fill("one\ntwo")
    page.get_by_label("points").fill("12")
    page.get_by_role("button", name="Send answer").click()
    expect(page.get_by_role("alert")).to_contain_text("maximum of 9")

    page.get_by_label("points").fill("3")
    page.get_by_role("button", name="Send answer").click()
    flow_becomes(page, "succeeded")


def cancel(page: Page) -> None:
    open_latest_flow(page)
    flow_becomes(page, "running")
    Path("go").touch()
    expect(page.locator(".log")).to_have_text("half2")
    page.once("dialog", lambda question: question.accept())
    page.get_by_role("button", name="Cancel flow").click()
    flow_becomes(page, "cancelled")


def retry(page: Page) -> None:
    open_latest_flow(page)
    expect(page.locator(".log")).to_contain_text("needed: No such file")
    Path("needed").touch()
    page.get_by_role("button", name="Retry").click()
    flow_becomes(page, "succeeded")


def job(page: Page) -> None:
    page.get_by_role("button", name="Run now").click()
    expect(page.locator(".strip a.good")).to_have_count(1)
    page.get_by_role("button", name="Pause").click()
    expect(page.get_by_text("No next run")).to_be_visible()
    page.get_by_role("button", name="Resume").click()
    expect(page.get_by_role("button", name="Pause")).to_be_visible()


def cross_site(page: Page) -> None:
    """From another port of the same host, to which the browser does send the cookie."""
    page.get_by_role("link", name="Review").click()
    expect(page.get_by_text("The draft")).to_be_visible()
    gate = page.url
    form = f'<form method="post" action="{gate}"><button name="decision" value="approve">Go</button></form>'
    Path("other.html").write_text(form)
    other = ThreadingHTTPServer(("127.0.0.1", 0), SimpleHTTPRequestHandler)
    threading.Thread(target=other.serve_forever, daemon=True).start()

    page.goto(f"http://127.0.0.1:{other.server_port}/other.html")
    read = "gate => fetch(gate, {credentials: 'include'}).then(() => 'read', () => 'refused')"
    assert page.evaluate(read, gate) == "refused"
    page.get_by_role("button").click()
    expect(page.get_by_role("heading")).to_have_text("Not allowed")


def main(scene: Callable[[Page], None], sign_in_link: str) -> None:
    expect.set_options(timeout=PATIENCE_MS)
    with sync_playwright() as playwright:
        browser = shutil.which("chromium") or shutil.which("google-chrome")
        page = playwright.chromium.launch(executable_path=browser).new_page()
        page.set_default_timeout(PATIENCE_MS)
        faults: list[str] = []
        page.on("pageerror", lambda error: faults.append(error.message))
        page.on("console", lambda line: faults.append(line.text) if "Content Security" in line.text else None)
        page.goto(sign_in_link, wait_until="commit")
        expect(page.get_by_role("button", name="Sign out")).to_be_visible()
        scene(page)
        assert not faults, faults


if __name__ == "__main__":
    main(globals()[sys.argv[1]], sys.argv[2])
