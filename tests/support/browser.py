"""A console in its own process, and real Chromium."""

import subprocess
from contextlib import contextmanager

from playwright.sync_api import expect, sync_playwright

from tests.support.broker import program
from tests.support.cli import command_line

DESKTOP, TABLET = {"width": 1366, "height": 850}, {"width": 820, "height": 1180}
_QUIET = ["--disable-background-networking", "--disable-component-update", "--disable-quic"]
expect.set_options(timeout=30_000)


@contextmanager
def console(broker, archive, *options):
    """Gives its address."""
    command = command_line(
        "console", "--broker", broker.url, "--archive", archive, "--port", 0, *options
    )
    with (
        (log := archive.with_name("console.log")).open("w") as errors,
        subprocess.Popen(command, stdout=subprocess.PIPE, stderr=errors, text=True) as process,
    ):
        try:
            yield process.stdout.readline().strip()
        finally:
            process.terminate()
    assert "Traceback" not in log.read_text(), log.read_text()


@contextmanager
def browser(url, viewport=DESKTOP, **options):
    """Gives a page. It must log no error, and ask nothing of any other address."""
    with sync_playwright() as playwright:
        chromium = playwright.chromium.launch(executable_path=program("chromium"), args=_QUIET)
        page, wrong = chromium.new_page(base_url=url, viewport=viewport, **options), []
        page.on("console", lambda line: line.type == "error" and wrong.append(line.text))
        page.on("pageerror", lambda error: wrong.append(error))
        page.on(
            "request", lambda r: r.url.startswith((url, "data:", "blob:")) or wrong.append(r.url)
        )
        page.wrong = wrong
        yield page
        chromium.close()
    assert not wrong


def visit(page, path):
    """Returns once the page can talk to the console."""
    page.goto(path)
    connected(page)


def connected(page):
    page.wait_for_function("window.did_handshake")


def choose(page, label, option):
    page.get_by_label(label, exact=True).click()
    page.get_by_role("option", name=option, exact=True).click()
    expect(page.get_by_role("listbox")).to_have_count(0)


def press(page, name):
    page.get_by_role("button", name=name, exact=True).click()
