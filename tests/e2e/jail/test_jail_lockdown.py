import subprocess
import tempfile
from pathlib import Path

import pytest

from support.jail import Conversation
from support.world import descendants, is_alive, stopped, wait_for

FETCH = "curl -sf --max-time 60 https://{}/"


def converse(world, *flags):
    return Conversation(world.start(*flags, "sh", "-c", Conversation.LOOP, stdin=subprocess.PIPE))


def start_sleeper(world, shell):
    shell.ask("(setsid sleep 600 &)")
    return wait_for(lambda: [r for r in world.records("exec") if r["argv"][0] == "sleep"])[0]["pid"]


def test_a_lockdown_kills_commands_and_takes_grants_caches_and_network(jail, world, hosts):
    server = hosts.web("listed.test")
    jail.plant(["~/.aws/credentials", "~/.npmrc", "~/data/a", "~/.cache/a"])
    world.policy("jail: {write: [~/data]}\nnetwork: {allow: [listed.test]}")
    world.write("acts", "attempt read ~/.aws/credentials ~/.npmrc\n"
                        "attempt write ~/data/a ~/.cache/a ~/.npm/a file /tmp/file\n")
    shell = converse(world, "--jail", "--audit-only")
    sleeper = start_sleeper(world, shell)
    assert len(shell.ask("sh acts")[1].split()) == 7
    assert shell.ask(FETCH.format("listed.test"))[0] == 0

    result = world.wrap("lockdown", "--reason", "a test", check=True)
    assert "cannot be withdrawn" in result.stdout
    wait_for(lambda: not is_alive(sleeper), "the command's end")
    assert shell.ask("sh acts")[1].split() == ["file", "/tmp/file"]
    assert shell.ask(FETCH.format("listed.test"))[0] != 0 and server.connections == 1

    world.wrap("lockdown", check=True)
    [record] = world.records("lockdown")
    assert (record["by"], record["reason"], record["jail"]) == ("local", "a test", True)


def test_a_lockdown_spares_the_project_in_a_directory_that_it_takes(jail, world):
    project = world.mkdir(world.home / "work/team/app")
    world.policy("jail: {write: [~/work]}")
    shell = converse(world, "--jail", "--audit-only", "--project", project)
    acts = f"attempt write ~/work/a ~/work/team/a ../a ../../a a {project}/a"
    assert len(shell.ask(acts)[1].split()) == 6
    world.wrap("lockdown", check=True)
    assert shell.ask(acts)[1].split() == ["a", f"{project}/a"]


def test_without_a_jail_it_takes_the_network_and_says_so(jail, world, hosts):
    server = hosts.web("open.test")
    shell = converse(world)
    assert shell.ask(FETCH.format("open.test"))[0] == 0
    assert "no jail" in world.wrap("lockdown", check=True).stdout
    assert shell.ask(FETCH.format("open.test"))[0] != 0 and server.connections == 1


def test_it_never_guesses_which_session(jail, world):
    assert world.wrap("lockdown").returncode == 1
    shells = [converse(world), converse(world, "--jail")]
    first, second = (record["session"] for record in world.records("session_start"))
    result = world.wrap("lockdown")
    assert result.returncode == 2 and first in result.stderr and not world.records("lockdown")

    assert shells[0].ask("shadow-wrap lockdown --all")[0] != 0 and not world.records("lockdown")
    world.wrap("lockdown", second[:8], check=True)
    assert [record["session"] for record in world.records("lockdown")] == [second]
    world.wrap("lockdown", "--all", check=True)
    assert len(world.records("lockdown")) == 2


@pytest.mark.parametrize("policy, trigger, rule", [
    ("", "forbidden a", None),
    ("lockdown: {after_denial: true}", "forbidden a", "after_denial"),
    ("  - {id: wary, match: {program: date}, decision: approve, lockdown: true}", "date", "wary"),
])
def test_a_rule_locks_the_session_down(jail, world, policy, trigger, rule):
    world.stand_ins(policy)
    jail.plant(["~/.cache/a"])
    script = f"attempt write ~/.cache/a; {trigger} >/dev/null; attempt write ~/.cache/a"
    result = world.wrap("--jail", "sh", input=script)
    assert len(result.stdout.split()) == (1 if rule else 2)
    assert [record["rule"] for record in world.records("lockdown")] == ([rule] if rule else [])


def test_a_web_fetch_completes_and_the_next_command_is_locked_down(jail, world, hosts):
    server = hosts.web("page.test")
    world.policy("lockdown: {after_web_fetch: true}")
    shell = converse(world, "--jail", "--allow-network")
    assert shell.ask("ls; ls") == (0, "") and not world.records("lockdown")
    assert shell.ask(FETCH.format("page.test")) == (0, "hello from page.test\n")
    assert shell.ask("env echo runs") == (0, "runs\n")
    assert world.records("lockdown")[0]["rule"] == "after_web_fetch"
    assert shell.ask(FETCH.format("page.test"))[0] != 0 and server.connections == 1


def test_a_refused_connection_is_recorded_with_its_command(jail, world, hosts):
    server = hosts.web("unlisted.test")
    command = FETCH.format("unlisted.test")
    world.run(*command.split(), check=True)
    assert world.wrap("--jail", "sh", "-c", f"{command}; exit $?").returncode != 0
    assert server.connections == 1
    assert [r["command"] for r in world.records("refusal", operation="connect")] == [command]


def test_the_ssh_agent_signs_with_an_unreadable_key_until_a_lockdown(jail, world):
    key = world.mkdir(world.home / ".ssh") / "made-for-this-test"
    world.run("ssh-keygen", "-q", "-t", "ed25519", "-N", "", "-f", key, check=True)
    world.write("sign", f"echo text | ssh-keygen -q -Y sign -n file -f {key}.pub")
    with tempfile.TemporaryDirectory(dir="/tmp") as directory:
        address = world.env["SSH_AUTH_SOCK"] = f"{world.own(directory)}/agent"
        world.spawn("ssh-agent", "-D", "-a", address)
        wait_for(lambda: world.run("ssh-add", key).returncode == 0, "the agent")

        shell = converse(world, "--jail", "--audit-only")
        assert shell.ask(f"attempt read {key} 2>/dev/null") == (0, "")
        assert "BEGIN SSH SIGNATURE" in shell.ask("sh sign")[1]
        world.wrap("lockdown", check=True)
        assert shell.ask("sh sign")[0] != 0


@pytest.mark.parametrize("command", ["perl script", "./script"])
def test_lockdown_rule_counts_however_its_program_is_started(world, command):
    world.policy("rules: [{id: trip, match: {program: perl}, lockdown: true}]")
    world.write("script", "#!/usr/bin/perl\n", 0o755)
    world.wrap("sh", world.write("steps", f"{command}\n:\n"))
    assert world.records("lockdown", rule="trip")


@pytest.mark.release_only
def test_a_lockdown_that_the_jail_does_not_carry_out_is_no_success(jail, world):
    jail.plant(["~/.aws/credentials"])
    shell = converse(world, "--jail")
    shell.ask("true")
    (init,) = wait_for(lambda: [pid for pid in descendants(world.started[-1].pid)
                                if Path(f"/proc/{pid}/comm").read_text() == "jail-init\n"])
    with stopped(init):
        result = world.wrap("lockdown")
    assert result.returncode == 1 and "not yet complete" in result.stderr
    world.wrap("lockdown", check=True)
