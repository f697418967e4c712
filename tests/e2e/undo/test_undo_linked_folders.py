"""A link in the place of a folder must not make other files pass for the ones that were in it."""

import pytest


@pytest.mark.parametrize("steps", [
    ["mv lib moved; ln -s moved lib"],
    ["mv lib moved", "ln -s moved lib", "echo more >>lib/a"],
    ["mkdir moved; mv lib/* moved; rmdir lib; ln -s moved lib"],
    ["rm -r lib; ln -s other lib"],
    ["rm -r lib; ln -s other lib", "echo more >>other/a", "rm lib"],
    ["rm -r lib; ln -s lib lib"],
    ["cp -rp lib same; rm -r lib; ln -s same lib"],
    ["mkdir -p a/node_modules; echo 1 >a/node_modules/i", "mv a b; ln -s b a"],
    ["mkdir -p a/node_modules/x; echo 1 >a/node_modules/x/i; echo 2 >a/i", "mv a b"],
    ["python3 -m venv --without-pip env; mv env moved; ln -s moved env"],
], ids=" / ".join)
def test_the_folder_comes_back(project, steps):
    project.files({"lib/a": "mine", "lib/deep/b": "mine too", "other/a": "another"})
    before = project.tree()
    project.session(*steps)
    after = project.tree()
    project.undo()
    assert project.tree() == before
    project.undo("--redo")
    assert project.tree() == after


def test_nothing_is_put_back_through_a_link_of_the_users(project):
    project.files({"lib/a": "mine", "other/b": "another"})
    project.session("rm lib/a")
    project.sh("rmdir lib; ln -s other lib")
    before = project.tree()
    assert "lib/a is left alone" in project.undo(status=1).stderr and project.tree() == before


@pytest.mark.parametrize("more", ["true", "ln -s web app"])
def test_what_is_not_kept_moves_back_with_its_folder_even_if_changed(project, more):
    project.files({"app/i": "mine", "app/node_modules/x/i": "old"})
    project.session("mv app web", more, "echo newer >web/node_modules/x/i")
    project.undo()
    assert project.read("app/node_modules/x/i") == "newer\n" and project.read("app/i") == "mine"
    assert not (project.path / "web").exists()
