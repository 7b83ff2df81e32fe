"""What the web view serves, and to whom."""

import base64
import hashlib
import re
import signal
import socket
from urllib.parse import urljoin, urlsplit

import pytest
from support.harness import handrail
from support.stand_in import answer
from ui.samples import failed_run, fetch, many_lanes

from handrail.ui import live


def crawl(site):
    pages, waiting = {}, [site]
    while waiting:
        if (url := waiting.pop()) not in pages:
            assert url.startswith(site)
            pages[url] = fetch(url)
            waiting += [
                urljoin(url, link).partition("#")[0].rstrip("?") for link in pages[url].links
            ]
    return pages


def test_the_command_serves_on_loopback_with_a_new_token_until_it_is_stopped(project, site):
    server = project.spawn("ui")
    url = server.stdout.readline().strip()
    port, token = re.fullmatch(r"http://127\.0\.0\.1:(\d+)/([\w-]{32})/", url).groups()
    assert "None yet" in fetch(url).text and token not in site
    with socket.socket() as beside:  # a server on every address would be in the way
        beside.bind(("127.0.0.2", int(port)))
    busy = handrail("ui", "--port", port)
    assert busy.code == 2 and f"cannot listen on port {port}" in busy.err
    assert handrail("ui", "--port", "70000").code == 2
    server.send_signal(signal.SIGTERM)
    ran = project.finish(server)
    assert ran.code == 130 and token not in ran.err and "Traceback" not in ran.err


def test_nothing_is_shown_without_the_token_or_under_another_name(project, site):
    run, root = failed_run(project), urljoin(site, "/")
    token = urlsplit(site).path.strip("/")
    for path in (
        "",
        "/",
        f"run?run={run}",
        f"{token[:-1]}/",
        f"{token}x/",
        f"x/{token}/",
        "%C3%A9/",
    ):
        page = fetch(root + path)
        assert page.status == 403 and run not in page.html and token not in page.html
    for host in ("evil.test", "localhost.evil.test", "127.0.0.1.evil.test:80", ""):
        page = fetch(site, Host=host)
        assert page.status == 403 and run not in page.html
    assert run in fetch(site, Host="localhost:9000").text  # as through a tunnel


def test_every_link_works_nothing_loads_from_outside_and_nothing_is_written(project, site):
    run = failed_run(project)
    before, pages = project.events(), crawl(site)
    assert f"{site}step?run={run}&step=fix&attempt=1" in pages
    for page in pages.values():
        assert page.status == 200
        policy = page.headers["Content-Security-Policy"]
        assert policy.startswith("default-src 'none';") and "frame-ancestors 'none'" in policy
        assert not re.search(r"unsafe|\*|http", policy)
        for tag, code in re.findall(r"<(style|script)>(.*?)</\1>", page.html, re.DOTALL):
            digest = base64.b64encode(hashlib.sha256(code.encode()).digest()).decode()
            assert f"{tag}-src 'sha256-{digest}'" in policy
        assert not re.search(r"https?:|@import|url\((?!#)| src=", page.html)
        assert page.headers["Referrer-Policy"] == "no-referrer"
        assert page.headers["Cache-Control"] == "no-store"
        assert page.headers["Access-Control-Allow-Origin"] is None
    for method in ("POST", "PUT", "PATCH", "DELETE", "OPTIONS"):
        assert fetch(f"{site}run?run={run}", method).status == 501
    assert project.events() == before

    rates = " ".join(pages[f"{site}rates"].text.split())
    assert "shows zero 0%0 of 1" in rates and "tool 66%2 of 3" in rates
    assert "prices · fixer 0%0 of 2" in rates and "status 100%2 of 2" in rates


def test_bad_routes_get_a_plain_page(project, site):
    project.run("steps:\n  a: {run: 'true'}")
    missing = ["nope", "../handrail.db", "style.css", "run", "run?run=%00%ff", "step?run=last"]
    for path in [*missing, "step?run=last&step=%3Cimg%3E%00", "run?run=%27+OR+1=1--"]:
        page = fetch(site + path)
        assert page.status == 404 and "img" not in dict(page.tags), path
    for query in ("page=-1", "page=" + "9" * 5_000, "page=%C2%B2", "status=x&q=%ff", "&&=&"):
        assert fetch(f"{site}run?run=last&{query}").status == 200
        assert fetch(f"{site}?{query}").status == 200
    assert fetch(f"{site}step?run=last&step=a&attempt=99").status == 200


@pytest.mark.parametrize(("query", "found"), [("", range(230)), ("status=failed", [7, 107, 207])])
@pytest.mark.slow
def test_pages_of_lanes_hold_each_once_with_failures_first(project, site, query, found):
    many_lanes(project, 230, lambda item: answer("failed" if item % 100 == 7 else "success"))
    url, keys = f"{site}run?run=last&{query}", []
    while url:
        html = fetch(url).html.partition('id="lanes"')[2]
        keys += map(int, re.findall(r">each\[(\d+)\]\.work</a>", html))
        more = re.search(r'href="([^"]+)">Next<', html)
        url = more and site + more[1].replace("&amp;", "&")
    assert keys[:3] == [7, 107, 207] and sorted(keys) == [*found]


def test_the_list_of_runs_has_pages_and_a_filter(project, site, monkeypatch):
    monkeypatch.setattr(live, "_PAGE", 1)
    contract = "workspace: none\nsteps: {a: {run: '%s', retries: 0}}"
    bad, good = (project.run(contract % word).json["run"] for word in ("false", "true"))

    def listed(query):
        return re.findall(r"run\?run=(\w+)", fetch(site + query).html.partition('id="runs"')[2])

    assert [listed(""), listed("?page=1"), listed("?dead=1")] == [[good], [bad], [bad]]
    assert "./?page=1" in fetch(site).links
    assert [listed("?status=failed"), listed("?status=succeeded")] == [[bad], [good]]
    assert "There is no page 10" in fetch(f"{site}?page=9").text
    assert "No run matches" in fetch(f"{site}?status=paused").text


def test_a_page_that_was_seen_follows_its_run_until_it_is_removed(project, site):
    project.run("steps:\n  ok: {ask: Ship it}")
    assert "handrail answer" in fetch(f"{site}run?run=last").text
    run = handrail("answer", "last", "with care", "--json").json["run"]
    assert "handrail answer" not in fetch(f"{site}run?run={run}").text
    assert re.search("Reply from .+with care", fetch(f"{site}step?run={run}&step=ok").text, re.S)
    assert handrail("gc", "--older-than", "0s").code == 0
    assert fetch(f"{site}run?run={run}").status == 404
