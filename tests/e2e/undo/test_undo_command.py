"""What `undo` takes back, what it leaves, and what it shows."""

import os
import re

import pytest

from support.kept import Session
from support.trees import snapshot
from support.world import PYTHON, REPO, wait_for

FILES = {"src/parser/lex.c": "lex\n", "src/main.c": "main\n", "notes": "mine\n"}


def settled(project, count):
    """Wait until the running session has recorded this many steps as ended."""
    wait_for(lambda: len(project.world.records("changes")) >= count, "the step's end")


def test_a_session_is_undone_whole_and_redone(world, project):
    project.files(FILES)
    project.sh("ln -s notes link; chmod 750 src/parser; mkdir empty; mkfifo pipe")
    before = project.tree()
    project.session("rm -rf src/parser empty pipe link", "echo new > src/main.c",
                    "mkdir -p a/b; echo x > a/b/c; chmod 600 notes")
    ended = project.tree()
    counts = [(r["created"], r["modified"], r["deleted"]) for r in world.records("changes")]
    assert counts == [(0, 0, 2), (0, 1, 0), (1, 1, 0)]

    shown = project.undo().stdout
    assert project.tree() == before
    assert re.search(r"bring back +src/parser/lex.c\n", shown) and "remove      a/b/c" in shown
    assert "Nothing is left to undo" in project.undo().stdout
    project.undo("--redo")
    assert project.tree() == ended
    assert "no undo to take back" in project.undo("--redo", status=1).stderr


def test_it_asks_first_and_a_dry_run_changes_nothing(world, project):
    project.files(FILES)
    project.session("rm notes")
    assert "notes" in project.undo("--dry-run").stdout
    assert "--yes" in world.wrap("undo").stderr
    assert world.wrap("undo", input="n\n").returncode == 1
    assert "notes" not in project.tree()
    assert world.wrap("undo", input="y\n").returncode == 0
    assert project.read("notes") == "mine\n"


def test_the_list_says_which_command_changed_what(world, project):
    project.files(FILES)
    project.session("cat notes", "rm src/main.c", "PASSWORD=dummy0001abcd; echo 2 >> notes",
                    "touch \"$(printf 'e\\033[2J')\"")
    steps = project.steps()
    assert [step["files"] for step in steps] == [
        [{"path": "src/main.c", "change": "deleted"}],
        [{"path": "notes", "change": "modified"}],
        [{"path": "e\033[2J", "change": "created"}],
    ]
    assert set(steps[0]) == {"step", "session", "ts", "command", "files"}
    assert steps[0]["session"] == world.records("changes")[0]["session"]
    assert [s["step"] for s in steps] == [r["step"] for r in world.records("changes")]
    text = project.undo("--list").stdout
    assert re.search(r"step \d+  [\d:]+  .*rm src/main.c.*\n  D src/main.c\n", text)
    assert "\033" not in text and "dummy0001" not in text + str(steps)
    assert len(project.steps("src")) == 1


def test_the_diff_is_a_patch_that_does_the_undo(world, project):
    project.files({**FILES, ".env": "KEY=dummy0001abcd\n"})
    before = project.tree()
    project.session("echo more >> notes; rm src/main.c; echo x > new")
    patch = project.undo("--diff").stdout
    assert "-more\n" in patch and "+main\n" in patch
    world.run("git", "apply", input=patch, check=True)
    assert project.tree() == before
    project.session("rm .env")
    assert "dummy0001" not in project.undo("--diff").stdout
    assert "dummy0001" in project.undo("--diff", "--show-sensitive").stdout


def test_a_path_a_step_and_the_steps_from_one_on(project):
    project.files(FILES)
    project.session("echo 1 > notes; rm -r src", "echo 2 > notes", "echo 3 > other")
    project.undo("src/parser/lex.c")
    assert sorted(project.tree()) == ["notes", "other", "src", "src/parser", "src/parser/lex.c"]
    first, second = project.step_of("echo 1"), project.step_of("echo 2")
    assert f"step {second} changed it too" in project.undo("--step", first, status=1).stderr
    assert (project.read("notes"), project.read("src/main.c")) == ("2\n", "main\n")
    project.undo("--from", second)
    assert project.read("notes") == "1\n" and "other" not in project.tree()
    project.undo("../notes", cwd=project.path / "src")
    assert project.read("notes") == "mine\n"


@pytest.mark.release_only
@pytest.mark.parametrize("args, status, message", [
    (["--step", "x"], 2, "a step is a number"),
    (["--step", "1", "--from", "1"], 2, "exclude each other"),
    (["--redo", "notes"], 2, "take no paths"),
    (["--step", "99"], 1, "changed nothing in step 99"),
    (["--session", "zz"], 1, "nothing is kept for a session"),
    (["never"], 1, "changed /.*/never"),
])
def test_a_mistake_is_named(project, args, status, message):
    project.session("echo 1 > notes")
    assert re.search(message, project.undo(*args, status=status).stderr)
    assert project.read("notes") == "1\n"


def test_what_the_user_changed_since_is_left_and_named(project):
    project.files({**FILES, "gone": "old\n", "timed": "old\n"})
    project.session("echo agent > notes; rm gone src/main.c; mkdir new; echo 1 > new/a",
                    "echo one > timed; echo 1 > same")
    project.sh("echo user > notes; echo user > gone; echo user > new/mine; touch same;"
               "cp -p timed ../t; echo two > timed; touch -r ../t timed")
    edited = project.tree()
    left = project.undo(status=1).stderr
    assert re.findall(r"conflict: (\S+)", left) == ["gone", "new", "notes", "timed"]
    assert project.tree() == {
        **{path: entry for path, entry in edited.items() if path not in ("new/a", "same")},
        "src/main.c": ("0o100644", b"main\n"),
    }
    project.undo("--force", "notes")
    assert project.read("notes") == "mine\n"
    project.undo("--redo")
    assert project.read("notes") == "user\n"


def test_an_edit_of_the_user_s_during_the_session_is_not_the_session_s(project):
    project.files({"a": "0\n", "b": "0\n"})
    session = project.start()
    session.step("echo 1 > a; echo 1 > b")
    session.step("true")
    settled(project, 1)
    project.sh("echo user >> a; echo user >> b")
    session.step("echo 2 >> b")
    session.end()
    left = project.undo(status=1).stderr
    assert "a is left alone" in left and "someone else changed it before step" in left
    project.undo("--from", project.step_of("echo 2"))
    assert (project.read("a"), project.read("b")) == ("1\nuser\n", "1\nuser\n")


def test_a_file_that_stays_open_is_the_session_s_until_it_is_closed(world, project):
    project.sh("echo old > log; mkfifo ../go ../done")
    session = project.start()
    session.step("{ echo first; read x < ../go; echo last; echo > ../done; } >> log &")
    session.step("echo 1 > other")
    session.step("true")
    settled(project, 1)
    session.step("echo > ../go; cat ../done")
    session.end()
    assert project.read("log") == "old\nfirst\nlast\n"
    project.undo()
    assert project.tree() == {"log": ("0o100644", b"old\n")}


def test_a_step_is_undone_while_its_session_goes_on(project):
    project.files(FILES)
    before = project.tree()
    session = project.start()
    session.step("echo 1 > notes; rm -r src")
    session.step("true")
    settled(project, 1)
    project.undo()
    assert project.tree() == before
    assert "still running" in project.undo("--forget", status=1).stderr
    session.step("echo 2 > notes")
    session.end()
    project.undo()
    assert project.tree() == before


def test_redo_destroys_no_later_work(project):
    project.files(FILES)
    project.session("rm notes")
    project.undo()
    project.sh("echo later >> notes")
    assert "notes" in project.undo("--redo", status=1).stderr
    assert project.read("notes") == "mine\nlater\n"


@pytest.mark.release_only
@pytest.mark.parametrize("damage", [
    "mv papers/* sorted && rm -rf sorted",
    f"{PYTHON} -c 'import shutil; shutil.rmtree(\"papers\")'",
    "mv papers $TMPDIR/x && rm -r $TMPDIR/x",
    "ln papers/a $TMPDIR/a && echo lost > $TMPDIR/a",
    "mv papers old; mv old older; echo lost > older/a",
    "cd ..; rm -rf project",
    "cd ..; mv project elsewhere",
])
def test_work_that_was_moved_or_deleted_comes_back(world, project, damage):
    project.files({"papers/a": "a\n", "papers/b": "b\n"})
    world.mkdir("sorted")
    temporary = world.mkdir(world.root / "temporary")
    before = project.tree()
    project.session(damage, env={"TMPDIR": str(temporary)})
    project.undo(cwd=project.path if project.path.exists() else world.home)
    assert project.tree() == before and not (world.home / "elsewhere").exists()


def test_a_moved_file_goes_back_and_is_never_just_removed(project):
    project.files({"a": "only copy\n"})
    project.session("mv a b")
    project.sh("echo user > a")
    assert "only copy of a" in project.undo(status=1).stderr
    project.sh("rm a")
    project.undo("b")
    assert project.tree() == {"a": ("0o100644", b"only copy\n")}


def test_the_user_s_files_elsewhere_are_kept_and_caches_are_not(world, project):
    project.files({"build/deploy.sh": "source\n", "out/app": "made\n", ".gitignore": "out\n*.db\n",
                   "dev.db": "ignored\n", "tmp/idea": "mine\n", "node_modules/x/i.js": "x\n"})
    project.sh("git init -q; mkdir ~/papers ~/.cache; echo 1 > ~/papers/a; echo 1 > ~/.cache/a")
    project.session("rm -r build out dev.db tmp node_modules ~/papers ~/.cache/a",
                    "mkdir -p new/__pycache__; touch new/m.py new/__pycache__/m.pyc")
    assert sorted(project.changed()) == [
        f"{world.home}/papers/a", "build/deploy.sh", "dev.db", "new/m.py", "tmp/idea"]
    project.undo()
    assert sorted(os.listdir(project.path)) == [".git", ".gitignore", "build", "dev.db", "tmp"]
    assert snapshot(world.home / "papers") == {"a": ("0o100644", b"1\n")}


def test_calls_that_fail_or_write_nothing_leave_no_trace(world, project):
    project.files({"locked/a": "a\n", "b": "b\n"})
    project.sh("chmod 555 locked")
    project.session("rm -f locked/a; mv b locked; : >> b; rmdir locked; true")
    assert world.records("changes") == project.steps() == []
    assert os.stat(project.path / "locked/a").st_nlink == 1
    assert "Nothing to undo" in project.undo().stdout


@pytest.mark.parametrize("source, target", [("dir", "file"), ("dir", "full"), ("file", "full")])
def test_a_refused_move_does_not_count_when_its_target_then_goes(project, source, target):
    project.files({"dir/a": "a\n", "file": "b\n", "full/c": "c\n"})
    before = project.tree()
    rename = f"python3 -c 'import os; os.rename(\"{source}\", \"{target}\")' 2>/dev/null"
    project.session(f"{rename}; rm -r {target}")
    assert all(path.startswith(target) for path in project.changed())
    project.sh(f"rm -r {source}")
    project.undo()
    assert project.tree() == {p: v for p, v in before.items() if not p.startswith(source)}


def test_two_sessions_in_one_project_are_undone_apart(world, project):
    project.files({"a": "0\n", "b": "0\n", "both": "0\n"})
    before = project.tree()
    first, second = project.start(), project.start()
    first.step("echo 1 > a; echo 1 > both")
    first.step("true")
    settled(project, 1)
    second.step("echo 2 > b; echo 2 > both")
    first.end()
    second.end()
    one, two = (s["session"] for s in sorted(project.steps(), key=lambda s: s["command"]))
    assert "both" in project.undo("--session", one[:8], status=1).stderr
    assert [project.read(name) for name in ("a", "b", "both")] == ["0\n", "2\n", "2\n"]
    project.undo("--session", two)
    project.undo("--session", one)
    assert project.tree() == before


def test_undo_follows_a_project_that_moves_and_leaves_other_projects(world, project):
    project.files(FILES)
    before, other = project.tree(), world.mkdir(world.home / "other")
    project.session("rm -r src")
    project.session("echo 1 > x", cwd=other)
    project.sh("mv ../project ../moved")
    project.undo(cwd=world.home / "moved")
    assert snapshot(world.home / "moved") == before and (other / "x").exists()


def test_a_jailed_session_is_undone_and_a_staged_one_keeps_nothing(world, project):
    project.files(FILES)
    before = project.tree()
    world.wrap("--stage", "sh", "-c", "echo 1 > notes", check=True)
    assert project.steps() == []
    world.wrap("--jail", "sh", "-c", "echo 1 > notes; rm src/main.c", check=True)
    project.undo()
    assert project.tree() == before


@pytest.mark.parametrize("engine", ["overlay", "copy"])
def test_what_a_stage_changes_for_real_in_a_granted_folder_is_undone(world, project, engine):
    data = world.write(world.home / "data/table", "old\n")
    world.wrap("--stage", "--stage-engine", engine, "--allow-write", data.parent, "sh", "-ec",
               f"echo new >{data}; echo staged >notes", check=True)
    assert data.read_text() == "new\n" and len(project.steps()[0]["files"]) == 1
    project.undo()
    assert data.read_text() == "old\n"


def test_the_agent_can_neither_read_nor_remove_nor_undo_what_is_kept(world, project):
    project.files(FILES)
    project.session("rm notes")
    [copy] = (world.state / "undo").glob("*/0/files/*")
    assert (world.state / "undo").stat().st_mode & 0o077 == 0
    world.write(world.home / "try.py", "import os, sys\nos." + (
        f"open({str(copy)!r}, 0) if sys.argv[1] == 'read' else os.unlink({str(copy)!r})"))
    session = Session(world, "--review-timeout", "0")
    for line in (f"{PYTHON} ../try.py read", f"{PYTHON} ../try.py remove",
                 "shadow-wrap undo --forget", "shadow-wrap undo --yes"):
        assert session.status(line) != 0, line
    session.end()
    project.undo()
    assert project.read("notes") == "mine\n"


def test_the_tour_deletes_a_file_and_brings_it_back(world):
    tour = world.write(world.home / "tour.sh", (REPO / "scripts/tour.sh").read_text())
    shown = world.run("sh", tour, world.binary, check=True).stdout
    assert "bring back  notes.txt" in shown and "$ cat notes.txt\n\nA day of work.\n" in shown
