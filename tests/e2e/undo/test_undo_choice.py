"""Which session `undo` takes back when none is named."""

import pytest


@pytest.mark.parametrize("steps", [
    ["echo x > scratch", "rm scratch"],
    ["mkdir d; mkfifo d/pipe", "rm -r d"],
])
def test_a_later_session_that_only_had_temporary_files_is_passed_over(project, steps):
    project.files({"notes": "mine\n"})
    before = project.tree()
    project.session("rm notes")
    project.session(*steps)
    project.undo()
    assert project.tree() == before


def test_undoing_twice_goes_no_further_back(project):
    project.session("touch first")
    project.session("touch second")
    project.undo()
    assert "for --session" in project.undo().stdout
    assert list(project.tree()) == ["first"]


def test_in_a_project_that_was_deleted_it_says_where_to_go(world, project):
    project.files({"notes": "mine\n"})
    script = 'shadow-wrap --audit-only rm -r "$PWD"; shadow-wrap undo --yes'
    assert "in the one above it" in world.run("sh", "-c", script).stderr
    project.undo(cwd=world.home)
    assert project.read("notes") == "mine\n"


@pytest.mark.parametrize("steps", [
    ["mv old new; echo more >>new"], ["echo more >>old", "mv old new"],
    ["mv old between", "echo more >>between", "mv between new"],
], ids=" / ".join)
def test_a_new_name_takes_back_the_rename_and_the_edits(project, steps):
    project.files({"old": "mine\n"})
    before = project.tree()
    project.session(*steps)
    project.undo("new")
    assert project.tree() == before


@pytest.mark.parametrize("steps, name, left", [
    (["mv a t", "tr a A <t >a", "tr b B <b >t", "mv t b"], "b", "a:A b:b"),
    (["mv a t", "mv t A", "mv b t", "mv t B"], "B", "A:a b:b"),
])
def test_a_name_that_was_used_twice_draws_in_no_other_file(project, steps, name, left):
    project.files({"a": "a", "b": "b"})
    project.session(*steps)
    project.undo(name)
    assert project.sh("grep . *").split() == left.split()


@pytest.mark.release_only
def test_steps_are_undone_in_turn_after_a_move_of_very_many_files(project):
    project.sh("mkdir d; cd d; seq 4200 | split -l1 -a4 -d")
    before = project.tree()
    project.session("mv d e", "mv e/x4199 e/other; echo new >e/x4199")
    project.undo("--step", project.step_of("other"))
    project.undo("--step", project.step_of("mv d e"))
    assert project.tree() == before


@pytest.mark.parametrize("steps, looks_new", [
    (["sed -i.bak s/0/7/ src/a.c"], True), (["echo 7 >src/a.c", "mv src lib"], True),
    (["echo 7 >src/a.c", "rm src/a.c"], True), (["rm src/a.c"], False), (["mv src lib"], False),
    (["chmod 600 src/a.c"], False),
])
def test_a_file_looks_new_to_make_if_it_had_other_contents(project, steps, looks_new):
    project.files({"src/a.c": "0\n"})
    project.sh("touch -d @1000 src/a.c")
    project.session(*steps)
    project.undo()
    assert ((project.path / "src/a.c").stat().st_mtime > 1000) == looks_new


def test_the_step_in_the_way_is_named_after_a_later_one_was_undone(project):
    project.session("echo 1 >a", "echo 2 >a", "echo 3 >a")
    project.undo("--step", project.step_of("echo 3"))
    refusal = project.undo("--step", project.step_of("echo 1"), status=1).stderr
    assert f"step {project.step_of('echo 2')} changed it too" in refusal
