"""The web view in headless Chromium."""

import shlex
from urllib.parse import urlencode

import pytest
from support.harness import handrail, wait_for
from support.stand_in import answer
from ui.chromium import chromium
from ui.samples import (
    MARKUP,
    doubted_run,
    failed_run,
    held_run,
    hostile_diff,
    hostile_run,
    hunks,
    many_lanes,
    rivals_run,
    tickets_run,
)

pytestmark = pytest.mark.browser


@pytest.fixture(scope="module")
def shared_browser():
    with chromium() as browser:
        yield browser


@pytest.fixture
def browser(shared_browser, site):
    shared_browser.complaints()
    shared_browser.resize(1200)
    yield shared_browser
    shared_browser.open("about:blank")


def test_clicks_lead_from_a_failed_run_to_its_rejected_diff(project, site, browser):
    failed_run(project)
    browser.open(site)
    browser.click("#runs tr:has(.failed) a")
    assert browser.texts("#cause code") == ['eval_error: gate_failed gate="shows zero"']
    browser.click(".graph .failed a")
    assert browser.texts("h3")[-1] == "Diff, rejected"
    assert browser.texts(".diff .add") == ["+nought"]
    assert browser.texts(".diff .cut") == ["-blank", "--- a comment"]
    received, answered = browser.boxes("[open] .pair h3")
    assert received["top"] == answered["top"] and received["right"] < answered["left"]
    browser.click("#attempt-1 > summary")
    assert browser.texts(".diff .add") == ["+cheat", "+nought"]
    assert browser.complaints() == []


@pytest.mark.parametrize("make", [doubted_run, tickets_run])
def test_clicks_lead_to_a_doubt_its_line_and_the_command_that_settles_it(
    project, site, browser, make
):
    run = make(project)
    browser.resize(1200, height=400)
    browser.open(site)
    browser.click("#attention tr:has(.doubts) a")
    assert browser.texts(".card.doubts a") == ["cart.py:2"]
    browser.click(".card.doubts a")
    assert browser.texts(".diff .doubted") == ["+    return sum(prices); simplefilter('ignore')"]
    (line,), (doubt,) = browser.boxes(".diff .doubted"), browser.boxes(":target")
    assert 0 < line["top"] < line["bottom"] == doubt["top"] < doubt["bottom"] <= 400

    browser.click(":target .commands code")  # one click selects a whole command
    program, *words = shlex.split(browser.value("getSelection().toString()"))
    assert (program, words[:3]) == ("handrail", ["answer", run, "accept"])
    handrail(*words)
    assert handrail("show", run, "--json").json["questions"] == []
    wait_for(lambda: "accepted by" in browser.texts(".card.doubts h2")[0])
    assert browser.texts("aside .commands") == []
    assert browser.complaints() == []


def test_the_pages_diff_equals_what_diff_prints_and_each_file_folds(project, site, browser):
    project.commit({"a.py": "def f():\n\treturn 1\n\n" * 9, "b.html": "<p>&amp;</p>\n"})
    contract = r"""
        steps:
          one: {run: "echo undone > c.txt; printf '<i>  x </i>\\n\\n-- end' > b.html"}
          two: {run: "rm c.txt; printf '\"\"\"one\\n  two \\n' >> a.py"}
    """
    assert project.run(contract).code == 0
    handrail("show", "last", "--html", project.folder / "run.html")
    lines = "[...document.querySelectorAll('#change .diff > span')].map(e => e.textContent)"
    for url in (f"{site}run?run=last", (project.folder / "run.html").as_uri()):
        browser.open(url)
        assert browser.texts("#change .files a") == ["a.py", "b.html"]
        assert browser.value(lines) == hunks(handrail("diff", "last").out)
        browser.click("#change .file > summary")
        assert browser.texts("#change .add") == ["+<i>  x </i>", "+", "+-- end"]


def test_rivals_stand_side_by_side_and_no_page_is_wider_than_a_phone(project, site, browser):
    tickets = tickets_run(project)
    (project.repo / "cart.py").write_text("")
    project.commit({})
    rivals = rivals_run(project)
    browser.open(f"{site}run?run={rivals}")
    large, small = browser.boxes(".rivals > .card")
    assert large["top"] == small["top"] and large["right"] < small["left"]
    assert browser.texts(".rivals .card.picked h2 a") == ["small"]

    browser.resize(375)
    pages = ["", "rates", f"run?run={rivals}", f"run?run={tickets}"]
    for page in [*pages, f"lane?run={tickets}&lane=T-2", f"step?run={tickets}&step=T-2"]:
        browser.open(site + page)
        assert browser.value("document.documentElement.scrollWidth") <= 375, page


@pytest.mark.parametrize("width", [1200, 375])
def test_long_names_push_nothing_out_of_its_card(project, site, browser, width):
    name = "a_long_name_" * 7
    assert project.run(f"name: {name}\nsteps: {{{name[:60]}: {{run: 'true'}}}}").code == 0
    browser.resize(width)
    cards = "[...document.querySelectorAll('.card:not(#contract)')]"  # the graph may scroll
    for page in ("", "rates", "run?run=last"):
        browser.open(site + page)
        assert browser.value(f"{cards}.filter(e => e.scrollWidth > e.clientWidth).length") == 0
    (box,), (label,) = browser.boxes(".graph a rect"), browser.boxes(".graph .name")
    assert label["right"] <= box["right"]


def test_a_live_run_advances_without_a_reload(project, site, browser):
    with held_run(project):
        browser.open(f"{site}run?run=last")
        assert browser.texts("#steps .pill") == ["succeeded", "running", "pending"]
        browser.value("window.kept = true")
    wait_for(lambda: browser.texts("h1 .pill") == ["succeeded"])
    assert browser.texts("#steps .pill") == ["succeeded"] * 3
    assert browser.texts(".graph .succeeded .name") == ["first", "slow", "last"]
    assert browser.value("window.kept") and "succeeded" in browser.value("document.title")
    assert browser.complaints() == []


def test_an_update_leaves_open_what_the_reader_opened(project, site, browser):
    failed_run(project)
    browser.open(f"{site}step?run=last&step=fix")
    browser.click("#attempt-1 > summary")
    project.script({"fix": [{"write": {"src/price": "zero\n"}}]})
    assert handrail("retry", "last").code == 0
    wait_for(lambda: browser.texts("h1 .pill") == ["succeeded"])
    assert browser.texts(".diff .add") == ["+cheat", "+nought", "+zero"]


def test_a_page_says_when_its_server_has_gone(project, browser):
    server = project.spawn("ui")
    browser.open(server.stdout.readline().strip())
    assert browser.texts("#offline") == []
    server.terminate()
    wait_for(lambda: browser.texts("#offline") == ["Not connected"])


def test_a_page_says_when_its_run_was_removed(project, site, browser):
    run = project.run("steps:\n  a: {run: 'true'}").json["run"]
    browser.open(f"{site}run?run={run}")
    assert handrail("gc", "--older-than", "0s").code == 0
    wait_for(lambda: not browser.texts("#steps"))
    assert run in browser.texts("main")[0] and browser.texts("#offline") == []


def test_lanes_can_be_filtered(project, site, browser):
    many_lanes(project, 120, lambda item: answer("failed" if item == 111 else "success"))
    browser.open(f"{site}run?run=last")
    browser.click("#pager a")
    assert len(browser.texts("#lanes .pill")) == 20
    browser.type("[type=search]", "agent_failed\n")
    wait_for(lambda: browser.texts("#lanes td > a") == ["each[111].work"])


@pytest.mark.parametrize("make", [hostile_run, hostile_diff])
def test_an_agents_markup_is_shown_and_never_run(project, site, browser, make):
    urls = [f"{site}step?{urlencode({'run': 'last', 'step': step})}" for step in make(project)]
    handrail("show", "last", "--html", project.folder / "run.html")
    for url in (*urls, f"{site}run?run=last", (project.folder / "run.html").as_uri()):
        browser.open(url)
        assert browser.value("document.querySelectorAll('img, main script').length") == 0
        assert browser.complaints() == []
    assert MARKUP in browser.texts("main")[0]


def test_the_saved_page_works_from_a_file_in_light_and_dark(project, browser):
    failed_run(project)
    handrail("show", "last", "--html", project.folder / "run.html")
    browser.open((project.folder / "run.html").as_uri())
    browser.click("#dead a")
    assert browser.texts(":target .diff .add") == ["+nought"]
    assert browser.value("performance.getEntriesByType('resource').length") == 0
    for scheme, colour in (("dark", "rgb(14, 17, 23)"), ("light", "rgb(246, 247, 249)")):
        browser.prefer(scheme)
        assert browser.value("getComputedStyle(document.body).backgroundColor") == colour
    assert browser.complaints() == []
