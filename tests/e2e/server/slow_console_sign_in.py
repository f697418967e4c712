"""The latest sign-in to the console counts, in whatever order the server's answers arrive."""

import pytest


@pytest.fixture
def server(browser, start_server):
    return start_server()


def signed_in_as(browser):
    """Who the page says is signed in, and who the token that it keeps belongs to."""
    kept = browser.evaluate("import('./api.js').then((api) => api.get('me')).catch(() => ({}))")
    return browser.texts(".account strong"), kept.get("name")


@pytest.mark.parametrize("earlier", ["no token", "a wrong token", "another token"])
def test_a_late_answer_to_an_earlier_sign_in_changes_nothing(browser, server, earlier):
    link = {
        "no token": "",
        "a wrong token": "#token=swr_wrong",
        "another token": f"#token={server.admin.token}",
    }[earlier]
    browser.holdBack("**/api/me")
    browser.goto(f"{server.url}/{link}")
    browser.whenHeld()
    browser.sign_in(server.reviewer)

    browser.letThrough()
    assert signed_in_as(browser) == (["test-reviewer"], "test-reviewer")


def test_a_late_refusal_of_a_revoked_token_does_not_end_the_next_sign_in(browser, server):
    browser.sign_in(server.client("viewer", "leaver"))
    browser.holdBack("**/api/profiles?*")
    browser.click("aside >> text=Profiles")
    browser.whenHeld()
    (leaver,) = (t for t in server.admin.get("/api/tokens")["tokens"] if t["name"] == "leaver")
    server.admin.call("DELETE", f"/api/tokens/{leaver['id']}")
    browser.sees("no longer valid", "form")
    browser.sign_in(server.reviewer)

    browser.letThrough()
    assert signed_in_as(browser) == (["test-reviewer"], "test-reviewer")


def test_signing_in_again_is_not_taken_for_an_outage(browser, server):
    browser.sign_in(server.admin)
    browser.holdBack("**/api/intercepts?*wait=3")
    browser.goto(f"{server.url}/#token={server.reviewer.token}")
    browser.whenHeld()
    browser.sees("test-reviewer", "aside")

    assert browser.texts(".connection, .cut-off") == ["Connecting", ""]
    browser.letThrough()
    browser.sees("Live", "aside")
