"""Limits, other filesystems, full disks and SIGKILL lose nothing."""

import collections
import contextlib
import os
import signal

import pytest

from support.kept import Session
from support.trees import snapshot
from support.world import children_of, is_alive, wait_for

pytestmark = pytest.mark.release_only

FILES = {"changed": "old\n", "dir/gone": "old\n"}
WORK = "echo new > changed; rm -r dir; echo new > made"


def mount_disk(world, mounts, path, size):
    """Return the path by which the test reaches it."""
    target = world.mkdir(path)
    mounts.mount("tmpfs", f"size={size},uid={world.uid},gid={world.uid},mode=700", target)
    return mounts.path(target)


@pytest.mark.parametrize("victims", ["guardian", "supervisor", "both"])
def test_a_session_whose_wrapper_was_killed_is_undone(world, project, victims):
    project.files({**FILES, "open": "old\n"})
    before = project.tree()
    session = project.start()
    session.send(f"{WORK}; exec 3>> open; echo more >&3; echo $$ > ../pid; exec sleep 99")
    pid_file = world.home / "pid"
    sleeper = int(wait_for(lambda: pid_file.exists() and pid_file.read_text()))
    guardian = session.process.pid
    supervisor = next(pid for pid in children_of(guardian) if children_of(pid))
    if victims == "both":
        tree = [guardian, supervisor, sleeper, *children_of(supervisor)]
        os.kill(guardian, signal.SIGSTOP)
        os.kill(supervisor, signal.SIGSTOP)
        for pid in tree:
            # The kernel ends some of them with their parent.
            with contextlib.suppress(ProcessLookupError):
                os.kill(pid, signal.SIGKILL)
    else:
        os.kill(guardian if victims == "guardian" else supervisor, signal.SIGKILL)
    session.end()
    wait_for(lambda: not is_alive(supervisor))
    if victims != "both":
        project.sh("echo user >> open")
        assert "open is left alone" in project.undo(status=1).stderr
    project.undo("--force" if victims != "both" else "--yes")
    assert project.tree() == before


def test_an_undo_killed_at_any_step_is_finished_or_taken_back(world, project):
    project.files(FILES)
    before = project.tree()
    project.session(WORK)
    ended = project.tree()
    log = world.home / "trace"

    def trace(calls, *options):
        strace = ["strace", "-qq", "-o", log, "-e", f"trace={calls}", *options]
        return world.run(*strace, world.binary, "undo", "--yes").returncode

    assert trace("?rename,?renameat,renameat2,linkat") == 0
    calls = collections.Counter(line.partition("(")[0] for line in log.read_text().splitlines())
    project.undo("--redo")
    outcomes = set()
    for name, number in [(name, n + 1) for name in calls for n in range(calls[name])]:
        assert trace(name, "-e", f"inject={name}:signal=KILL:when={number}") == -9
        torn = project.tree() not in (before, ended)
        project.steps()
        assert project.tree() in (before, ended), (name, number)
        outcomes.add((torn, project.tree() == before))
        if project.tree() == before:
            project.undo("--redo")
    assert {(False, False), (True, False)} < outcomes


def test_the_project_may_be_on_another_filesystem(world, project, mounts):
    disk = mount_disk(world, mounts, world.project, "4m")
    mount_disk(world, mounts, world.home / "disk", "1m")
    project.sh("mkdir dir; echo old | tee changed dir/gone moved ~/disk/far")
    before = snapshot(disk)
    project.session(WORK, "mv moved ~/disk; rm ~/disk/far")
    ended = snapshot(disk)
    project.undo()
    assert snapshot(disk) == before and project.sh("ls ~/disk") == "far\n"
    project.undo("--redo")
    assert snapshot(disk) == ended


def test_an_undo_on_a_full_disk_changes_nothing_and_works_later(world, project, mounts):
    disk = mount_disk(world, mounts, world.project, "1m")
    project.sh("head -c 600000 /dev/urandom > big; echo old > changed")
    before = snapshot(disk)
    project.session("rm big; echo new > changed")
    project.sh("head -c 600000 /dev/zero > filler")
    full = snapshot(disk)
    assert "No space left" in project.undo(status=1).stderr
    assert snapshot(disk) == full
    project.sh("rm filler")
    project.undo()
    assert snapshot(disk) == before


@pytest.mark.parametrize("cause", ["undo.max_size", "too full"])
def test_a_change_that_cannot_be_kept_is_asked_about(request, world, project, cause):
    if cause == "too full":
        mount_disk(world, request.getfixturevalue("mounts"), world.state / "undo", "900k")
    else:
        world.policy("undo: {max_size: 512K}\n")
    project.files({"big": "x" * 10**6, "bigger": "x" * 10**6, "small": "old\n",
                   "medium": "x" * 200_000})
    session = Session(world, "--review-timeout", "60")
    session.step("echo new > small; mv big moved; chmod 600 moved; mv moved big")
    session.step("head -c 1000000 /dev/zero > own")
    session.step("head -c 400000 /dev/zero > own")
    session.step("echo less > own")
    session.step("echo new > medium")
    for name, answer, size in (("big", "deny", 10**6), ("bigger", "approve", 4)):
        session.send(f"echo new > {name}")
        review = world.next_review()
        assert cause in review["reason"] and name in review["reason"]
        world.wrap(answer, review["id"], check=True)
        assert (session.process.stdout.readline() == "status 0\n") == (answer == "approve")
        assert len(project.read(name)) == size
    session.end()
    assert "not kept" in project.undo(status=1).stderr
    assert project.read("small") == "old\n"


def test_the_oldest_sessions_go_first_and_none_drops_its_own(world, project):
    world.policy("undo: {max_size: 250K}\n")
    project.files({name: name * 100_000 for name in "abcd"})
    for name in "ab":
        project.session(f"rm {name}")
    assert list(project.changed()) == ["a", "b"]
    project.session("rm c")
    assert list(project.changed()) == ["b", "c"]
    world.policy("undo: {keep: 1ms}\n")
    project.session("rm d")
    assert list(project.changed()) == ["d"]
    project.session("true")
    assert project.changed() == {}


def test_forgetting_removes_every_copy(world, project):
    project.files({"a": "dummy-secret\n", "b": "dummy-secret\n"})
    project.session("rm a")
    project.session("echo dummy-secret > c; rm b")
    project.undo()
    project.undo("--forget", "--session", project.steps()[0]["session"])
    assert sorted(project.changed()) == ["b", "c"]
    project.undo("--forget")
    assert project.steps() == []
    assert world.run("grep", "-rl", "dummy-secret", world.state / "undo",
                     world.state / "applies").stdout == ""


def test_a_sparse_file_is_kept_by_what_it_holds(world, project):
    world.policy("undo: {max_size: 1M}\n")
    project.sh("echo start > disk; truncate -s 50M disk; echo middle >> disk; truncate -s 60M disk")
    before = project.sh("cksum disk")
    project.session("echo new > disk")
    project.undo()
    assert project.sh("cksum disk") == before


def test_a_log_that_was_cut_short_is_read_and_a_damaged_one_is_named(world, project):
    project.files(FILES)
    project.session(WORK)
    [log] = (world.state / "undo").glob("*/log")
    whole = log.read_bytes()
    log.write_bytes(b"H2" + whole[2:])
    assert "another version" in project.undo(status=1).stderr
    log.write_bytes(whole + b"B1 1")
    project.undo()
    assert project.read("dir/gone") == "old\n"
