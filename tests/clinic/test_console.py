"""A therapist's day, in Chromium."""

import http.client
import re
from contextlib import ExitStack, closing, suppress

import pytest
from playwright.sync_api import TimeoutError as BrowserTimeout
from playwright.sync_api import expect

from calibration.site.folder import Site
from clinic.archive import Archive
from clinic.console.guard import set_password
from clinic.subjects import Details, Subjects
from tests.support.broker import wait_until
from tests.support.browser import TABLET, browser, choose, connected, console, press, visit
from tests.support.cli import refusal
from tests.support.delivery import RunningRecorder
from tests.support.node import RunningNode, emulator

HOSTILE = '<img src=x onerror="alert(1)">{{7*7}}\'); --'


def start(page, protocol, subject="P1", button="Practise first"):
    visit(page, "/")
    choose(page, "Subject", subject)
    choose(page, "Protocol", protocol)
    press(page, button)
    expect(page.get_by_text("Choose the arm")).to_be_visible()
    press(page, "Left arm")
    if protocol != "adl":
        press(page, button)
        page.get_by_text("assistance off, and tick the box").wait_for()
        page.get_by_role("checkbox").click()
    press(page, button)
    page.wait_for_url("**/assess/**")
    connected(page)


def go_on(page):
    """On a busy computer, a page may take longer to open than the node waits for it."""
    if page.get_by_role("button", name="Continue").is_visible():
        with suppress(BrowserTimeout):  # it may be on its way out
            page.get_by_role("button", name="Continue").click(timeout=1000)


def until(page, condition):
    wait_until(lambda: go_on(page) or page.wait_for_timeout(100) or condition(), 120)


def until_the_result(page):
    until(page, lambda: "/result/" in page.url)
    expect(page.locator(".chart svg")).to_be_visible()


@pytest.fixture
def clinic(tmp_path, broker):
    with ExitStack() as stack:
        recorder = stack.enter_context(RunningRecorder(tmp_path, broker.url))
        with closing(Archive(recorder.path)) as archive:
            for code in ("P1", "P2"):
                Subjects(archive).add(code, Details())

        def open_with(sources, rig, model, viewport=TABLET):
            node = stack.enter_context(
                RunningNode(tmp_path, broker, sources, rig, model=str(model))
            )
            url = stack.enter_context(console(broker, recorder.path))
            return node, stack.enter_context(browser(url, viewport))

        yield open_with


def test_reaches_through_a_reload_a_broker_restart_and_a_crash(
    clinic, tmp_path, broker, clock_model
):
    with emulator(tmp_path / "port", "--person", "mild", speed=3) as robot:
        node, page = clinic(robot.sources, "robot", clock_model)
        start(page, "clock")
        expect(page.get_by_text("P1, left arm")).to_be_visible()
        until(page, page.get_by_text("Move to the green target").is_visible)
        page.reload()
        until(page, page.locator("#hand").is_visible)

        broker.kill()
        expect(page.get_by_text("The broker cannot be reached")).to_be_visible()
        wait_until(lambda: "so the assessment pauses" in node.log.read_text())
        broker.start()
        node.heard = broker.subscribe("rehabnode/v1/n1/#")
        press(page, "Continue")
        until(page, page.locator("#hand").is_visible)

        node.kill()
        node.start()
        choose(page, "Who is at the platform?", "P2")
        page.get_by_role("checkbox").click()
        press(page, "Continue")
        expect(page.get_by_text("not this assessment's subject")).to_be_visible()
        choose(page, "Who is at the platform?", "P1")
        press(page, "Continue")
        until_the_result(page)
    expect(page.get_by_text(re.compile("EMULATED.*SYNTHETIC.*PRACTICE"))).to_be_visible()
    expect(page.get_by_text("The prior is 0.5")).to_be_visible()
    assert len(node.stored("SELECT 1 FROM trials")) == 16


def test_efforts_with_a_spoiled_trial_and_a_closed_page(clinic, tmp_path, adl_model):
    options = tmp_path / "port", "--rig", "platform", "--person", "moderate"
    with emulator(*options, speed=1) as platform:
        node, page = clinic(platform.sources, "platform", adl_model)
        start(page, "adl")
        until(page, page.get_by_text("Drink from the glass", exact=True).is_visible)
    expect(page.get_by_text("The last trial was spoiled. A sensor has stopped")).to_be_visible()
    with emulator(*options, speed=3):
        until(page, page.get_by_text("Trial 2 of 6").is_visible)
        visit(page, "/nodes")
        node.heard.next("status", lambda status: status.get("progress", {}).get("paused"))
        visit(page, "/")
        page.get_by_text("n1 is assessing").click()
        connected(page)
        press(page, "Continue")
        press(page, "Repeat the last")
        until_the_result(page)
        counts = node.heard.next("result")["counts"]
        assert (counts["completed"], counts["spoiled"], counts["repeated"]) == (6, 2, 2)
        expect(page.get_by_text("The prior is 0.5")).to_be_visible()

        start(page, "adl", button="Start")
        until(page, page.get_by_role("button", name="Unable").is_visible)
        press(page, "Unable")
        node.heard.next("trial", lambda news: news["trial"]["outcome"] == "unable")
        page.get_by_role("button", name="Stop").first.click()
        press(page, "End it")
        expect(page.get_by_text("Too many trials could not be done")).to_be_visible()

        visit(page, "/node/n1")
        press(page, "Check")
        expect(page.get_by_text("sensor thumb")).to_be_visible()
        press(page, "Tare")
        press(page, "Yes")
        expect(page.get_by_text("Done.")).to_be_visible()


def test_subjects_scores_corrections_and_curves(archive, broker):
    with console(broker, archive.path, "--simulated") as url, browser(url) as page:
        visit(page, "/subjects")
        page.get_by_label("Code").fill("sim-01")
        page.get_by_label("Date of stroke").fill("03/04/2026")
        page.get_by_label("Age").fill("old")
        press(page, "Add")
        for message in ("There is a subject SIM-01", "as year-month-day", "a number from 0 to 120"):
            expect(page.get_by_text(message)).to_be_visible()
        for label, text in {"Code": HOSTILE, "Date of stroke": "2026-03-04", "Age": "61,5"}.items():
            page.get_by_label(label).fill(text)
        page.get_by_label("Notes").fill(HOSTILE)
        press(page, "Add")
        expect(page.locator("h1")).to_have_text(HOSTILE)
        connected(page)
        page.get_by_label("Score", exact=True).fill("67")
        press(page, "Add the score")
        expect(page.get_by_text("a number from 0 to 66")).to_be_visible()
        page.get_by_label("Score", exact=True).fill("41")
        press(page, "Add the score")
        expect(page.get_by_role("cell", name="41")).to_be_visible()
        subject = Subjects(archive).by_code(HOSTILE)
        assert (subject.details.age, subject.scores[0].value) == (61.5, 41)

        visit(page, "/recovery/1")
        expect(page.locator(".chart svg").first).to_be_visible()
        expect(page.get_by_text("A real rise").last).to_be_visible()

        visit(page, "/result/1")
        expect(page.locator(".chart svg")).to_be_visible()
        assert len(re.findall(rb"/Type /Page\b", page.pdf(prefer_css_page_size=True))) == 1
        press(page, "Correct")
        choose(page, "Subject", HOSTILE)
        press(page, "Left arm")
        page.get_by_label("Reason").fill("mixed up")
        press(page, "Save")
        expect(page.locator("h1")).to_have_text(f"{HOSTILE}, left arm")
        expect(page.get_by_text("side from right to left (mixed up)")).to_be_visible()
        for path in ("/results", "/subjects", f"/recovery/{subject.key}"):
            visit(page, path)
            expect(page.get_by_text(HOSTILE).first).to_be_visible()
        for path in ("/result/999", "/subject/999", "/node/none"):
            visit(page, path)
            expect(page.locator("h1")).to_contain_text("There is no such")


def test_foreign_hosts_and_origins_are_refused(archive, broker):
    upgrade = {"Connection": "Upgrade", "Upgrade": "websocket", "Sec-WebSocket-Version": "13"}
    upgrade["Sec-WebSocket-Key"] = "A" * 22 + "=="
    with console(broker, archive.path) as url:

        def status(path, headers):
            with closing(http.client.HTTPConnection(url.removeprefix("http://"))) as connection:
                connection.request("GET", path, headers=headers)
                return connection.getresponse().status

        socket = "/_nicegui_ws/socket.io/?EIO=4&transport=websocket"
        for path, headers, fine in (("/results", {}, 200), (socket, upgrade, 101)):
            assert status(path, headers | {"Origin": url}) == fine
            for foreign in (
                {"Host": "other.invalid"},
                {"Origin": "http://127.0.0.1:1"},
                {"Origin": "null"},
            ):
                assert status(path, headers | foreign) == 403


def test_beyond_loopback_it_needs_tls_and_a_login(archive, broker, tmp_path):
    where = "--broker", broker.url, "--archive", archive.path
    assert "--cert, --key and --users" in refusal("console", *where, "--host", "192.0.2.1")
    Site.create(tmp_path / "site", 9, hosts=["127.0.0.1"], port=1, bind=None, broker_dir="/x")
    set_password(tmp_path / "users", "kim", "a long enough one")
    tls = (
        "--cert",
        tmp_path / "site/broker/broker.crt",
        "--key",
        tmp_path / "site/broker/broker.key",
    )
    with (
        console(broker, archive.path, *tls, "--users", tmp_path / "users") as url,
        browser(url, ignore_https_errors=True) as page,
    ):
        for password, lands in (("a wrong one", "/login"), ("a long enough one", "/")):
            page.goto("/result/1")
            assert page.url == f"{url}/login"
            page.get_by_label("Name").fill("kim")
            page.get_by_label("Password").fill(password)
            press(page, "Log in")
            page.wait_for_url(url + lands)
        assert "401" in page.wrong.pop()
        connected(page)
        page.get_by_text("Log out kim").click()
        page.goto("/subjects")
        assert page.url == f"{url}/login"
