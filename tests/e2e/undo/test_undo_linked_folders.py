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
