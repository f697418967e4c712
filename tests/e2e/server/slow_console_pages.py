"""The console in Chromium."""

import pytest

import demo_fleet
from browser import PICTURES, card
from support.fleet_server import Client
from support.signed_chain import SignedChain
from support.world import PATIENCE, wait_for

MARKUP = '<img src=x onerror="window.broken=1"><script>window.broken=1</script>'
LOOKS = {"light": ("light", 1280, 800), "dark": ("dark", 1280, 800), "phone": ("light", 375, 760)}


@pytest.fixture
def server(browser, start_server):
    return start_server()


def answer(server, review):
    shown = server.machine.get(review, wait=55)
    return shown["decision"], shown["reviewer"], shown["reason"]


def test_a_reviewer_signs_in_and_answers_by_click_or_key(browser, server):
    browser.goto(server.url)
    for token, complaint in (("swr_wrong", "not valid"), (server.machine.token, "for machines")):
        browser.fill("[name=token]", token)
        browser.key("Enter")
        browser.sees(complaint, "form")
    browser.fill("[name=token]", server.reviewer.token)
    browser.key("Enter")
    browser.sees("Nothing is waiting")
    assert "Tokens" not in browser.innerText("aside")

    clicked = server.machine.ask(
        "git push -f",
        cwd="/work/dir",
        host="git.test",
        timeout_ms=3_599_000,
        ancestry=[{"pid": 1, "command": "npm run release"}],
    )
    first, second, ruled = (
        server.machine.ask(name, suggested_match={"argv": [name]}, timeout_ms=600_000)
        for name in "abc"
    )
    browser.waitForSelector(card(ruled))
    shown = browser.innerText(card(clicked))
    for part in (
        "git push -f",
        "doubtful command",
        "50",
        "/work/dir",
        "git.test",
        "npm run release",
    ):
        assert part in shown
    assert 50 <= int(browser.innerText(f"{card(clicked)} .timer").split(":")[0]) <= 60

    # These letters are also the keys that answer.
    browser.type(f"{card(clicked)} input", "bad")
    browser.press_button("Approve", card(clicked))
    assert answer(server, clicked) == ("approve", "test-reviewer", "bad")
    browser.waitForSelector(card(clicked), {"state": "detached"})
    browser.settled()
    browser.focus(card(first))
    browser.key("j")
    browser.key("d")
    assert answer(server, second)[0] == "deny"
    browser.waitForSelector(card(second), {"state": "detached"})

    # A key that was meant for a review that has just gone answers no other.
    browser.key("k")
    server.machine.call("DELETE", first)
    browser.waitForSelector(card(first), {"state": "detached"})
    browser.settled()
    browser.key("a")
    browser.press_button("Make a rule…", card(ruled))
    browser.sees("exactly these words", "dialog")
    browser.selectOption("dialog select", "deny")
    browser.press_button("Answer and save", "dialog")
    assert answer(server, ruled)[0] == "deny"
    assert [rule["match"] for rule in server.reviewer.get("/api/rules")["rules"]] == [
        {"argv": ["c"]}
    ]
    browser.sees("Withdrawn")

    server.kill()
    browser.sees("Cut off", "aside")
    server.start()
    browser.waitForSelector(card(server.machine.ask()))
    tokens = server.admin.get("/api/tokens")["tokens"]
    server.admin.call(
        "DELETE", "/api/tokens/%d" % next(t["id"] for t in tokens if t["role"] == "reviewer")
    )
    server.machine.ask()
    browser.sees("no longer valid", "form")


def test_an_admin_runs_the_fleet(browser, server, world):
    browser.sign_in(server.admin)
    assert "token" not in browser.url()
    browser.visit("/machines")
    browser.press_button("Enrol machines")
    browser.fill("dialog [name=group]", "ci")
    browser.key("Enter")
    world.run(*browser.innerText(".secret").split(), check=True)
    browser.press_button("Done", "dialog")
    assert [machine["group"] for machine in server.admin.get("/api/machines")["machines"]] == ["ci"]
    machine = server.client("machine", "box-1", "--group", "ci")

    def payload():
        return machine.get("/api/sync", session="running")["payload"]

    browser.visit("/profiles")
    browser.press_button("New profile")
    browser.press_button("Continue", "dialog")
    browser.sees("Group ci", "h2")
    browser.fill("textarea", "on_denny: refuse")
    browser.press_button("Publish")
    browser.sees("on_denny", ".notice.bad")
    browser.fill("textarea", "on_deny: refuse")
    browser.press_button("Publish")
    browser.sees("Published")
    assert "on_deny: refuse" in payload()

    for address, action, reason in (
        ("/sessions/running", "End session", "runaway"),
        ("/machines", "Quarantine", "lost"),
    ):
        browser.visit(address)
        browser.click(f'main >> role=button[name="{action}"] >> nth=0')
        browser.fill("dialog input", reason)
        browser.press_button(action, "dialog")
        browser.waitForSelector("dialog", {"state": "detached"})
        assert reason in payload()

    browser.visit("/tokens")
    browser.press_button("New token")
    browser.fill("dialog [name=name]", "night shift")
    browser.key("Enter")
    assert Client(server, browser.innerText(".secret")).get("/api/me")["name"] == "night shift"
    browser.visit("/tokens?view=activity")
    browser.sees("quarantined machine box-1")


def test_what_an_agent_wrote_stays_text_in_every_view(browser, server):
    machine = server.client("machine", MARKUP)
    parent = (
        SignedChain(agent=MARKUP, cwd=MARKUP, level=MARKUP)
        .exec("sh", pid=2)
        .exec(MARKUP, pid=3, ppid=9, started_by=2)
    )
    parent.connect(MARKUP, pid=3, decision="deny", reason=MARKUP).exec("ls", pid=4).add(MARKUP[:30])
    child = SignedChain(agent="child", parent_session=parent.session)
    machine.upload(parent.text() + child.text())
    machine.ask(
        f"{MARKUP} rm\u202e",
        cwd=MARKUP,
        ancestry=[{"command": MARKUP}],
        session_id=parent.session,
        risk={"summary": MARKUP, "risk_score": MARKUP, "category": {"a": MARKUP}},
    )

    headers = browser.goto(server.url)
    assert "default-src 'none'" in headers["content-security-policy"]
    assert "unsafe" not in headers["content-security-policy"]
    browser.sign_in(server.client("viewer"))
    browser.sees("rmU+202E", ".command")
    assert browser.texts(".review button") == []
    session = f"/sessions/{parent.session}"
    for address in (
        "/overview",
        "/queue",
        "/sessions",
        "/machines",
        "/events",
        session,
        f"{session}?view=reviews",
        f"{session}?view=denials",
        f"{session}?view=tree",
    ):
        browser.visit(address)
        browser.sees(MARKUP)
        assert browser.evaluate(
            "[window.broken, document.querySelector('main img, main script')]"
        ) == [None, None]

    assert browser.texts(".tree > ul > li > div code") == ["sh", "ls"]
    assert browser.texts(".tree ul ul ul code") == [f"{MARKUP}:443"]
    browser.click("main a:has-text('child') >> nth=0")
    browser.sees("Parent session")
    browser.click(".facts a")
    browser.sees("Child sessions")

    browser.visit("/events")
    browser.fill("[name=q]", "onerror")
    browser.key("Enter")
    wait_for(lambda: len(browser.texts("tbody tr")) == 4)
    assert parent.text(2, 4) in browser.download("text=JSONL").encode()


def test_every_page_fits_in_light_in_dark_and_on_a_phone(browser, server):
    session = demo_fleet.populate(server)
    pages = {
        name: f"/{name}"
        for name in "overview queue sessions events machines profiles tokens noise".split()
    }
    pages.update(timeline=f"/sessions/{session}", tree=f"/sessions/{session}?view=tree")
    browser.sign_in(server.client("admin", "platform-team"))

    backgrounds = {}
    for look, (scheme, width, height) in LOOKS.items():
        browser.emulateMedia({"colorScheme": scheme})
        browser.setViewportSize({"width": width, "height": height})
        browser.waitForSelector(f"html[data-theme={scheme}]")
        backgrounds[look] = browser.evaluate("getComputedStyle(document.body).backgroundColor")
        # The dark pages have the layout of the light ones, so one will do unless they are wanted.
        for name, address in list(pages.items())[: 1 if look == "dark" and not PICTURES else None]:
            browser.visit(address)
            assert "could not be loaded" not in browser.innerText("main")
            assert browser.evaluate("document.documentElement.scrollWidth") <= width, (look, name)
            if name == "queue":
                browser.waitForSelector(".recent-steps code")
            browser.picture(f"{name}-{look}", whole=False)
    assert backgrounds["light"] != backgrounds["dark"]

    browser.visit("/overview")
    days = server.reviewer.get("/api/stats")["days"]
    assert browser.texts(".tile strong")[0] == str(sum(day["sessions"] for day in days))
    assert len(browser.texts(".panel:has(h2:text-is('Jail')) .day i")) == sum(
        bool(day["refusals"]) + bool(day["lockdowns"]) for day in days
    )


def test_one_held_command_of_the_real_codex_is_approved_and_another_denied(
    browser, server, world, agents
):
    world.stand_ins()
    world.wrap("enroll", server.url, server.token("enroll", "test"), check=True)
    browser.sign_in(server.reviewer)
    session = world.start(*agents.codex(["doubtful wanted", "doubtful unwanted"]))

    for name, label in (("wanted", "Approve"), ("unwanted", "Deny")):
        held = f".review:has(.command:has-text('doubtful {name}'))"
        assert str(world.project) in browser.innerText(held)
        assert not (world.project / name).exists()
        browser.fill(f"{held} input", f"it is {name}")
        browser.picture(f"codex-{name}", whole=False)
        browser.press_button(label, held)
    session.communicate(timeout=PATIENCE)
    assert (world.project / "wanted").exists() and not (world.project / "unwanted").exists()
    assert "it is unwanted" in agents.outputs()[1]
    assert server.reviewer.get("/api/intercepts")["total"] == 2

    world.wrap("log", "upload", check=True)
    (start,) = world.records("session_start")
    for view in ("timeline", "tree"):
        browser.visit(f"/sessions/{start['session']}?view={view}")
        for text in ("Verified", "Blocked", "doubtful wanted", "Denied"):
            browser.sees(text)
        browser.picture(f"codex-{view}", whole=False)
        if view == "timeline":
            titles = browser.texts("[data-step] summary")
            assert [title for title in titles if "doubtful wanted" in title], titles
            browser.sees("that the agent took for itself")


def test_a_card_leaves_when_another_reviewer_wins_the_race(browser, server):
    review = server.machine.ask()
    browser.sign_in(server.admin)
    # Holds this page's answer back, and afterwards every request that could bring a later change.
    browser.evaluate(
        """{
        const real = fetch, released = new Promise((resolve) => { window.release = resolve; });
        window.fetch = (url, options) => options.method === 'PUT'
            ? released.then(() => real(url, options))
            : url.includes('wait=') && !document.querySelector('.waiting').textContent
                ? new Promise(() => {}) : real(url, options);
        null;
    }"""
    )
    browser.press_button("Approve", card(review))
    server.reviewer.decide(review, "deny")
    wait_for(lambda: browser.texts(".waiting") == [""], "the change")
    browser.evaluate("release()")
    browser.sees("test-reviewer has already decided", "#toasts")
    browser.sees("Nothing is waiting")
    browser.waitForSelector(".review", {"state": "detached"})


def test_the_menu_refreshes_its_page_and_going_back_closes_a_dialog(browser, server):
    browser.sign_in(server.admin)
    browser.visit("/machines")
    server.client("machine", "newcomer")
    browser.click(".menu >> text=Machines")
    browser.sees("newcomer")

    browser.press_button("Remove")
    browser.goBack()
    browser.waitForSelector("dialog", {"state": "detached"})
    assert not server.admin.get("/api/machines")["machines"][0]["revoked"]
