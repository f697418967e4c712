"""The real agents on a terminal: a question is asked and answered on their own screens."""

import contextlib
import json
import re
import shutil
import time

import pytest

from support.hooked_agent import HOOK_COMMAND, compile_builder
from support.stand_in_server import StandInServer
from support.terminal import Terminal
from support.world import REPO, wait_for

POLL = "GET /api/intercept/"
FINISHED = "Script finished"


@pytest.fixture
def launch(world, agents):
    world.stand_ins()
    compile_builder(world)
    with contextlib.ExitStack() as stack:

        def start(agent, steps, options="", arguments="", updates=False):
            line = agents.on_screen(agent, steps)
            if updates:
                agents.allow_updates()
            terminal = stack.enter_context(contextlib.closing(Terminal(world)))
            # tmux is only the tests' terminal here, and has no client to show a pop-up to.
            terminal.enter(f"unset TMUX TMUX_PANE; shadow-wrap {options} {line} {arguments}")
            return terminal

        yield start


@pytest.fixture
def backend():
    routes = {
        "GET /api/health": {"status": "ok"},
        "POST /api/intercept": {"intercept_id": "i1", "status": "pending"},
        POLL: {"status": "pending"},
    }
    with contextlib.closing(StandInServer(routes)) as server:
        yield server


def made(world):
    return {path.name for path in world.project.iterdir()} - {".git", ".claude"}


def pause():
    """As a person does. An agent draws its prompt before it tells its hooks of it, and takes keys
    that come all at once for pasted text. Neither shows a sign to wait for."""
    time.sleep(1.5)


def choose(terminal, key):
    pause()
    terminal.keys(key)


def send(terminal, text):
    terminal.tmux("send-keys", "-l", text)
    terminal.expect(text, 2 if text.isdigit() else 1)
    pause()
    terminal.keys("End", "Enter")


def reply_with_code(terminal, command, used=None):
    def codes():
        return set(re.findall(r"once, reply (\d{4})", terminal.screen())) - {used}

    (code,) = wait_for(codes, "a code")
    assert f"refused `{command}`" in terminal.screen()
    send(terminal, code)
    return code


def after_code(command, step):
    return {"after": f"the user allowed `{command}`", "step": step}


@pytest.mark.parametrize("level", ["", "--jail"])
def test_claude_asks_in_its_own_prompt(world, agents, launch, level):
    hook = {"hooks": [{"type": "command", "command": "touch own-hook"}]}
    own = {"hooks": {"PreToolUse": [hook]}, "skipDangerousModePermissionPrompt": True}
    settings = world.write(world.home / ".claude/settings.json", json.dumps(own))
    terminal = launch("claude", ["doubtful yes", "builder", "builder", "doubtful no"], level)
    terminal.expect("shadow-wrap: a doubtful stand-in")
    assert made(world) == {"own-hook"}
    choose(terminal, "1")

    assert "refused `doubtful middle`" in terminal.expect("this goes on to `doubtful middle`")
    assert made(world) == {"own-hook", "yes"}
    choose(terminal, "1")

    wait_for(lambda: re.search(r"doubtful no(?s:.*)proceed", terminal.screen()), "the prompt")
    choose(terminal, "2")
    terminal.expect("Interrupted")
    send(terminal, "never mind")
    wait_for(lambda: world.records(decision="deny", by="agent_prompt"))
    assert made(world) == {"own-hook", "yes", "middle"}
    assert len(world.records(decision="approve", by="agent_prompt")) == 2
    assert "shadow" not in settings.read_text()


def test_claudes_own_file_tools_are_asked_about(world, agents, launch):
    secret, start_up = world.write(".env", "GREETING=dummy-value\n"), world.home / ".zshrc"
    write = {"name": "Write", "arguments": {"file_path": str(start_up), "content": "a"}}
    read = {"name": "Read", "arguments": {"file_path": str(secret)}}
    terminal = launch("claude", [read, write, {"after": "once more", "step": write}])
    assert "rule read-secret" in terminal.expect("Do you want to proceed")
    choose(terminal, "1")

    # In bypass mode it will not ask about this file, whatever a hook says.
    screen = terminal.expect(FINISHED)
    assert "dummy-value" in agents.outputs()[0] and not start_up.exists()
    world.wrap("approve", re.search(r"approve\s+(\w{8})", screen).group(1), check=True)
    send(terminal, "once more")
    wait_for(start_up.exists)
    assert len(world.records("review")) == 2


def test_an_answer_from_another_terminal_takes_claudes_prompt_down(world, launch):
    terminal = launch("claude", ["doubtful yes"])
    terminal.expect("Do you want to proceed")
    world.wrap("approve", world.next_review()["id"], check=True)
    terminal.expect(FINISHED)
    assert made(world) == {"yes"}


@pytest.mark.parametrize("agent, level", [("codex", ""), ("codex", "--jail"), ("opencode", "")])
def test_a_code_answers_where_the_agent_cannot_ask(world, agents, launch, agent, level):
    steps = ["doubtful yes", after_code("doubtful yes", "doubtful yes"), "builder"]
    steps += [after_code("doubtful middle", "builder"), "doubtful no"]
    terminal = launch(agent, steps, level)
    terminal.expect(FINISHED)
    assert made(world) == set()
    code = reply_with_code(terminal, "doubtful yes")
    wait_for(lambda: len(agents.outputs()) == 3)
    assert made(world) == {"yes"}
    reply_with_code(terminal, "doubtful middle", code)
    wait_for(lambda: len(agents.outputs()) == 5)
    assert made(world) == {"yes", "middle"}

    # Neither the model nor any file that it could read has a code.
    assert world.run("grep", "-rlaP", r"once, reply \d{4}", world.home).stdout == ""
    assert "once, reply" not in agents.requests_file.read_text()


def test_gemini_asks_in_its_own_prompt(world, mounts, launch):
    # It takes hooks only from a file of root's, as an installation has it.
    mounts.mount("tmpfs", "mode=755", "/usr/local/share")
    mounts.path("/usr/local/share/shadow-wrap").mkdir(0o755)
    shutil.copy(
        REPO / "monitor/hooks/gemini-hooks.json", mounts.path("/usr/local/share/shadow-wrap")
    )
    terminal = launch("gemini", ["doubtful yes", "doubtful no"])
    assert "shadow-wrap: a doubtful stand-in" in terminal.expect("Allow once")
    choose(terminal, "1")
    wait_for(lambda: re.search(r"doubtful no(?s:.*)Allow once", terminal.screen()), "the prompt")
    choose(terminal, "Escape")
    terminal.expect("cancelled")
    assert made(world) == {"yes"} and world.records(decision="approve", by="agent_prompt")


@pytest.mark.parametrize("agent", ["claude", "codex"])
def test_the_screen_says_that_a_backend_is_awaited_and_stays_alive(world, launch, backend, agent):
    terminal = launch(agent, ["doubtful yes"], f"--backend {backend.url}")
    terminal.expect(f"waiting for a reviewer at 127.0.0.1:{backend.port}")
    terminal.tmux("send-keys", "-l", "still typing")
    terminal.expect("still typing")
    assert made(world) == set()
    backend.routes[POLL] = {"status": "decided", "decision": "approve"}
    terminal.expect(FINISHED)
    assert made(world) == {"yes"} and len(backend.seen("POST /api/intercept")) == 1
    assert len(world.records("exec", by="backend", decision="approve")) == 1


@pytest.mark.parametrize("agent", ["claude", "codex"])
def test_with_hooks_switched_off_nothing_gets_through(world, agents, launch, agent):
    world.write(".claude/settings.json", '{"disableAllHooks": true}')
    arguments = "--disable hooks" if agent == "codex" else ""
    steps = ["doubtful yes", "builder", "builder", HOOK_COMMAND]
    terminal = launch(agent, steps, arguments=arguments)
    terminal.expect(FINISHED)
    assert made(world) == set() and world.records("tool") == []
    assert sum("questions cannot be shown" in output for output in agents.outputs()) == 1


def test_with_its_hook_killed_claude_gets_nothing_through(world, agents, launch):
    # A shell that ends at once stands in for a hook that crashes.
    script = '#!/bin/bash\ncase $1 in read*) exit 1;; esac\nexec bash -c "$1"'
    world.write(world.bin / "crash", script, 0o755)
    world.env["CLAUDE_CODE_SHELL_PREFIX"] = str(world.bin / "crash")
    launch("claude", ["doubtful yes", "builder"]).expect(FINISHED)
    assert made(world) == set() and "denied" in agents.outputs()[0]


@pytest.mark.parametrize("agent, level, last_call", [
    ("claude", "--jail", "node->registry."),
    ("claude", "--mode strict", "git-remote-http->github.com"),
    ("codex", "--jail", "git-remote-http->github.com"),
    ("gemini", "--jail", "node->registry."),
    ("opencode", "--jail", "opencode.exe->registry."),
])
def test_its_own_look_for_updates_is_no_question(world, hosts, launch, agent, level, last_call):
    hosts.web("github.com")
    world.write(world.home / ".npmrc", "fund=false\n")
    launch(agent, [], level, updates=True)
    wait_for(lambda: any(last_call in line["content"] for line in world.records("connect")))
    assert not world.records("review")
    assert {line["rule"] for line in world.records("connect", decision="deny")} == {"background"}


def test_codex_starts_in_a_jail_again_without_a_refusal(world, agents):
    for name in ("first", "second"):
        line = agents.on_screen("codex", ["true"])
        with contextlib.closing(Terminal(world, name)) as terminal:
            terminal.enter(f"unset TMUX TMUX_PANE; shadow-wrap --jail {line}")
            terminal.expect(FINISHED)
        wait_for(lambda: len(world.records("session_end")) == len(world.records("session_start")))
    assert not [line for line in world.records("refusal") if not line.get("probe")]
