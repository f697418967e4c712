"""Chromium, with the methods of Playwright's Page and the few that browser_driver.cjs adds.

SHADOW_TEST_SCREENSHOTS names a directory for pictures of the pages.
"""

import json
import os
import shutil
import subprocess
from pathlib import Path

from support.world import PATIENCE, node_tools, wait_for

PICTURES = os.environ.get("SHADOW_TEST_SCREENSHOTS")
# The page before stays on the screen until the next has loaded.
OUTGOING_PAGE = "main[aria-busy=true]"


def card(review):
    """The selector of a review's card, by the review's path."""
    return f'[data-id="{review.rpartition("/")[2]}"]'


class Browser:
    keyboard_only = False

    def __init__(self, world):
        self.world = world
        driver = world.write(
            world.home / "driver.cjs", Path(__file__).with_name("browser_driver.cjs").read_text()
        )
        env = {"NODE_PATH": str(node_tools() / "node_modules"), "TMPDIR": str(world.home)}
        self.process = world.spawn("node", driver, PATIENCE * 1000, env=env, stdin=subprocess.PIPE)

    def __getattr__(self, method):
        def call(*args):
            print(json.dumps([method, *args]), file=self.process.stdin, flush=True)
            line = self.process.stdout.readline()
            assert line, self.process.stderr.read()
            reply = json.loads(line)
            assert "error" not in reply, reply["error"]
            return reply.get("value")

        return call

    def sign_in(self, client):
        self.goto(f"{client.server.url}/#token={client.token}")
        self.sees("Live", "aside")

    def visit(self, address):
        """Open a page of the console, and wait until it is drawn."""
        self.evaluate(
            f"""new Promise((resolve) => {{
            addEventListener('hashchange', resolve, {{once: true}});
            const before = location.hash;
            location.hash = {json.dumps(address)};
            if (location.hash === before) dispatchEvent(new Event('hashchange'));
        }}).then(() => null)"""
        )
        self.settled()

    def settled(self):
        self.waitForSelector("body:not(.settling) main[aria-busy=false]", {"state": "attached"})

    def drawn(self):
        self.waitForSelector(OUTGOING_PAGE, {"state": "detached"})

    def sees(self, text, selector="main"):
        def is_shown():
            return not self.texts(OUTGOING_PAGE) and any(text in t for t in self.texts(selector))

        wait_for(is_shown, f"{text!r} in {selector}")

    def press_button(self, label, within="main"):
        self.activate(f'{within} >> role=button[name="{label}"]')

    def activate(self, selector):
        self.drawn()
        if not self.keyboard_only:
            self.click(selector)
            return
        self.settled()
        self.tabTo(selector)
        self.settled()
        self.key("Enter")

    def enter(self, selector, text):
        self.drawn()
        if self.keyboard_only:
            self.tabTo(selector)
            self.typeKeys(text)
        else:
            self.fill(selector, text)

    def picture(self, name, whole=True):
        if PICTURES:
            self.screenshot({"path": str(self.world.home / "page.png"), "fullPage": whole})
            shutil.copy(self.world.home / "page.png", f"{PICTURES}/{name}.png")

    def close(self):
        problems = self.problems()
        self.process.communicate("", PATIENCE)
        assert problems == []
