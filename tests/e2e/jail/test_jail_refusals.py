"""Each refusal of the jail names its cause and its cure, and routine probing stays quiet."""

import socket
import subprocess

import pytest

from support.jail import DUMMY_KEY, in_jail


def lines(result):
    return [line for line in result.stderr.splitlines() if line.startswith("shadow-wrap:")]


def test_a_repository_or_worktree_beside_the_project_is_named_and_suggested(jail, world):
    jail.commit_something()
    jail.git("init", "-q", "--bare", "../x.git")
    script = "git push -q ../x.git main; git worktree add -q --detach ../side"
    first, second = lines(world.wrap("--jail", "sh", "-c", script))
    assert f"--allow-write {world.home}/x.git, or jail.write" in first
    assert f"--allow-write {world.home}/side, or jail.write" in second
    assert [r["value"] for r in world.records("refusal")] == [
        f"{world.home}/x.git", f"{world.home}/side"]

    world.policy(world.wrap("policy", "suggest", "--session", "last", check=True).stdout)
    in_jail(world, "sh", "-ec", script)
    assert jail.path("~/side/.git").exists()


def test_an_unknown_tools_folder_is_one_line(jail, world):
    jail.plant(["~/.local/share/tool/a/b"])
    (line,) = lines(jail.run("attempt write ~/.local/share/tool/a/b ~/.local/share/tool/c"))
    assert f"--allow-write {world.home}/.local/share/tool," in line


@pytest.mark.parametrize("name, cure", [
    ("~/.pgpass", "--allow-read {}/.pgpass"), ("~/.mozilla/a/b", "--allow-read {}/.mozilla"),
    ("~/.ssh/key", "--allow-read {}/.ssh/key"),
])
def test_a_hidden_file_is_named_but_not_suggested(jail, world, name, cure):
    jail.plant([name], DUMMY_KEY)
    (line,) = lines(jail.run(f"attempt read {name}"))
    assert "hidden" in line and cure.format(world.home) in line
    assert cure.format(world.home) in world.wrap("log", "--denied", "--full").stdout
    assert "jail:" not in world.wrap("policy", "suggest", "--session", "last").stdout


@pytest.mark.parametrize("name", ["~/.mozilla", "~/.mozilla/a", "../.mozilla/a/b"])
def test_listing_a_hidden_folder_is_explained(jail, world, name):
    jail.plant(["~/.mozilla/a/b"])
    (line,) = lines(world.wrap("--jail", "sh", "-c", f"ls {name}; ls ~ .; echo {name}"))
    assert f"--allow-read {world.home}/.mozilla" in line


def test_asking_tmux_is_in_passing_wherever_its_socket_is(jail, world):
    path = world.home / "terminal.sock"
    with socket.socket(socket.AF_UNIX) as server:
        server.bind(str(path))
        server.listen()
        world.own(path)
        assert not lines(world.wrap("--jail", "tmux", "-S", path, "display-message", "-p", "x"))
        assert [line["probe"] for line in world.records("refusal")] == [True]
        assert world.wrap("log", "--fail-if-denied").returncode == 0

        world.wrap("--jail", "curl", "--unix-socket", path, "http://localhost/")
        assert world.wrap("log", "--fail-if-denied").returncode == 1


def test_a_file_that_is_granted_by_name_is_not_asked_about(jail, world):
    jail.plant(["~/.pgpass"])
    assert in_jail(world, "--allow-read", "~/.pgpass", "attempt", "read", "~/.pgpass").stdout


def test_a_protected_file_is_named(jail):
    jail.plant([".mcp.json"], "{}")
    (line,) = lines(jail.run("attempt write .mcp.json"))
    assert ".mcp.json is read-only" in line and "outside the jail" in line


def test_a_missing_device_and_a_file_in_the_hosts_tmp_are_named(world, mounts):
    mounts.mount("tmpfs", "mode=1777", "/tmp")
    mounts.path("/tmp/input.csv").write_text("a\n")
    mounts.mount("tmpfs", "mode=755", "/dev/net")
    subprocess.run(["mknod", "-m", "666", mounts.path("/dev/net/gpu"), "c", "1", "5"], check=True)
    head = ["head", "-qc1", "/dev/net/missing", "/dev/net/gpu", "/tmp/input.csv"]
    device, file = lines(world.wrap("--jail", *head))
    assert "--allow-write /dev/net/gpu" in device and "--allow-read /tmp/input.csv" in file
    grants = ["--allow-write", "/dev/net/gpu", "--allow-read", "/tmp/input.csv"]
    assert in_jail(world, *grants, *head[:2], *head[3:]).stdout == "\0a"


def test_probing_is_mentioned_only_when_the_command_fails(jail, world):
    jail.plant(["~/.netrc", "~/lib/tool.py"], "# nothing\n")
    world.write("probe.py", "import netrc, sys, tool\ntry: netrc.netrc()\nexcept OSError: pass\n"
                            "sys.exit(int(sys.argv[1]))")
    world.env["PYTHONPATH"] = str(world.home / "lib")
    assert in_jail(world, "python3", "probe.py", 0).stderr == ""
    assert [(r["target"], r["probe"]) for r in world.records("refusal")] == [
        (str(jail.path("~/.netrc")), True)]
    (line,) = lines(world.wrap("--jail", "python3", "probe.py", 1))
    assert "in case this is why it failed" in line and ".netrc" in line


def test_the_closing_lines_repeat_a_refusal(jail, world, terminal):
    world.mkdir(world.home / "data")
    terminal.enter("shadow-wrap --jail sh -c 'touch ~/data/a; echo $((6 * 7))'")
    assert "--allow-write" in terminal.expect("--allow-write", 2).partition("42\n")[2]


@pytest.mark.parametrize("agent", ["claude", "codex"])
def test_new_work_in_the_home_directory_is_refused_rather_than_lost(jail, world, agent):
    jail.commit_something()
    script = """git worktree add -q --detach ../side && echo made
                echo a >~/report.md && echo made; mkdir ~/.tool && echo made
                ln -s project ~/link && echo made; touch b; mv b ~/moved && echo made"""
    result = jail.run(script, agent=agent, check=False)
    assert result.stdout == "" and jail.path("b").exists()
    for name in ("side", "report.md", ".tool", "link", "moved"):
        assert f"{world.home}/{name} is read-only in the jail" in result.stderr


def test_a_move_that_git_cannot_make_is_explained_and_mv_makes_it(jail):
    jail.plant([".claude/settings.json", "a"], "{}")
    jail.commit_something()
    (line,) = lines(jail.run("git add a; git mv a .claude/a", check=False))
    assert ".claude/a cannot be reached by a rename" in line and "`mv` works" in line
    assert lines(jail.run("mv a .claude/a")) == [] and jail.path(".claude/a").exists()


def test_a_file_outside_can_be_given_the_mode_that_it_has_and_no_other(jail, world):
    program = world.write(world.home / "package/cli.js", "a", 0o755)
    assert lines(jail.run(f"chmod 755 {program}")) == []
    assert jail.run(f"chmod 700 {program}", check=False).returncode == 1
    assert program.stat().st_mode & 0o777 == 0o755


def test_no_grant_is_offered_for_the_temporary_file_of_a_save(jail):
    jail.plant(["~/notes.md"])
    found = lines(jail.run("sed -i s/a/b/ ~/notes.md; touch ~/a.md.tmp.2.f3", check=False))
    assert len(found) == 2 and all("outside the jail" in line for line in found)


def test_the_folder_of_the_users_programs_is_named_but_not_suggested(jail, world):
    jail.plant(["~/.local/bin/other"])
    (line,) = lines(jail.run("attempt write ~/.local/bin/tool"))
    assert f"--allow-write {world.home}/.local/bin," in line
    assert "jail:" not in world.wrap("policy", "suggest", "--session", "last").stdout
