"""Git is whole after every undo, whatever the session and the user did to it."""

import os
import random

import pytest

from support.world import SANITIZED

PRUNE = "git reflog expire --expire=now --all; git gc -q --prune=now"


def refs(repo):
    """Also checks the repository."""
    lines = repo.sh("git fsck --no-dangling 2>&1 | grep -v ^notice >&2 && exit 1; git show-ref; :")
    return dict(reversed(line.split()) for line in lines.splitlines())


def state(repo):
    words = "git status -sb --ignored; git diff --cached; git stash list; git reflog"
    return refs(repo), repo.sh(words), repo.tree([".git"])


@pytest.mark.release_only
@pytest.mark.parametrize("damage", [
    "git reset -q --hard HEAD~1",
    "git clean -qfdx",
    "git stash drop -q",
    "git stash -qu; git rebase -q side",
    "git commit -qam wip; git rebase -q --onto HEAD~2 HEAD~1; true",
    "git show HEAD:a > a",
    "git branch -qD side; git tag -d v1",
    f"git branch -qD side; git stash clear; {PRUNE}",
    "git switch -qc new; git commit -qam three; git gc -q",
    "rm -rf .git",
    "rm -rf .git; git init -q; git add .; git commit -qm fresh",
])
def test_the_repository_comes_back_as_it_was(repo, damage):
    before = state(repo)
    repo.session(damage)
    ended = repo.tree([".git"]), (repo.path / ".git").exists() and refs(repo)
    repo.undo()
    assert state(repo) == before
    repo.undo("--redo")
    assert (repo.tree([".git"]), (repo.path / ".git").exists() and refs(repo)) == ended


def test_no_object_is_removed(repo):
    repo.session("git commit -qam agent")
    repo.sh("git tag keep")
    repo.undo()
    assert repo.sh("git log -1 --format=%s keep; git log -1 --format=%s") == "agent\ntwo\n"
    refs(repo)


def test_the_user_s_later_commit_stays_and_the_rest_is_undone(repo):
    side = refs(repo)["refs/heads/side"]
    repo.session("git branch -qD side; git commit -qam agent; rm new")
    repo.sh("echo 4 > d; git add d; git commit -qm user")
    assert ".git/refs/heads/main" in repo.undo(status=1).stderr
    assert repo.sh("git log --format=%s; git status -s") == "user\nagent\ntwo\none\n?? new\n"
    assert refs(repo)["refs/heads/side"] == side


@pytest.mark.release_only
@pytest.mark.parametrize("tidying", ["git pack-refs --all", "git gc -q", "touch a; git status"])
def test_git_s_own_housekeeping_is_no_conflict(repo, tidying):
    before = refs(repo)
    repo.session("git commit -qam agent; git tag t; git branch -f side; git tag -d v1")
    repo.sh(tidying)
    repo.undo()
    assert refs(repo) == before


def test_a_ref_whose_commit_was_pruned_since_does_not_come_back(repo):
    repo.session("git branch -qD side")
    repo.sh(PRUNE)
    assert "pruned" in repo.undo(status=1).stderr
    assert "refs/heads/side" not in refs(repo)


def test_a_branch_that_the_user_has_checked_out_stays(repo):
    repo.session("git branch new")
    repo.sh("git switch -q new")
    repo.undo(status=1)
    assert "refs/heads/new" in refs(repo)


def test_a_session_that_only_looked_hides_no_earlier_one(repo):
    repo.session("rm new")
    repo.sh("touch -d 2001-01-01 .gitignore")
    index = (repo.path / ".git/index").read_bytes()
    repo.session("git status")
    assert (repo.path / ".git/index").read_bytes() != index
    repo.undo()
    assert repo.read("new") == "new\n"


def test_a_new_repository_goes_whole_or_stays_whole(project):
    made = "echo 1 > a; git init -q; git add a; git commit -qm one"
    project.session(made)
    project.undo()
    assert project.tree() == {}
    project.session(made)
    project.sh("git commit -q --allow-empty -m user")
    assert "used since" in project.undo(status=1).stderr
    assert project.sh("git fsck; git log --format=%s") == "user\none\n"


@pytest.mark.parametrize("dropping", ["git stash drop -q", "git stash drop -q stash@{1}",
                                      "git stash clear"])
def test_a_dropped_stash_comes_back_among_newer_ones(repo, dropping):
    repo.sh("git stash -qm second")
    repo.session(dropping)
    repo.sh("echo later >a; git stash -qm later")
    repo.undo()
    listed = repo.sh("git stash list --format=%gs; git rev-parse -q stash@{2} stash 2>&1")
    *names, oldest, newest = listed.splitlines()
    assert names[:2] == ["On main: later", "On main: second"] and len(names) == 3
    assert repo.sh(f"git show {oldest}:a {newest}:a") == "stashed\nlater\n"
    assert "left alone" not in repo.undo().stderr


def test_a_branch_that_stays_with_the_index_is_named(repo):
    repo.session("git commit -qam agent")
    repo.sh("git add new")
    assert "refs/heads/main is left alone" in repo.undo(status=1).stderr


def test_a_linked_worktree_s_commit_is_undone(world, repo):
    repo.sh("git worktree add -q ../linked side")
    before, linked = refs(repo), world.home / "linked"
    repo.session("echo 5 > b; git commit -qam agent", cwd=linked)
    repo.undo(cwd=linked)
    assert refs(repo) == before and repo.sh("git status -s", cwd=linked) == ""


def git_work(chance, who, count):
    lines = []
    for _ in range(count):
        name, word = chance.choice(["x", "x/y", "side"]), f"{who}{chance.randrange(999)}"
        lines.append(chance.choice([
            f"echo {word} > {who}; git add {who}; git commit -m {word}",
            f"git branch -f {name} $(git commit-tree -p HEAD -m {word} HEAD^{{tree}})",
            f"git tag -f v/{name}",
            f"git branch -D {name}",
            f"git switch {name}",
            chance.choice(["git stash", "git stash drop", "git reset --hard HEAD~1"]),
            chance.choice(["git pack-refs --all", "git gc", PRUNE]),
        ]))
    return "set +e; { " + "; ".join(lines) + "; } >/dev/null 2>&1; true"


# More can be tried with UNDO_SEEDS=500.
@pytest.mark.parametrize("seed", range(int(os.environ.get("UNDO_SEEDS", 1 if SANITIZED else 2))))
def test_random_work_on_both_sides_loses_no_ref_of_the_user_s(world, repo, seed):
    chance = random.Random(seed)
    start = refs(repo)
    session = repo.start()
    session.step(git_work(chance, "agent", 3))
    between = refs(repo)
    session.step(git_work(chance, "agent", 2))
    session.end()
    ended = refs(repo)
    repo.sh(git_work(chance, "user", 2))
    theirs = refs(repo)
    result = world.wrap("undo", "--yes")
    undone = refs(repo)
    for ref in {*start, *ended, *theirs, *undone}:
        # To take the last step back by hand is no work of the user's.
        if theirs.get(ref) not in (ended.get(ref), between.get(ref), None):
            assert undone.get(ref) == theirs[ref], ref
        elif result.returncode == 0 and theirs.get(ref) == ended.get(ref):
            assert undone.get(ref) == start.get(ref), ref
        else:
            assert undone.get(ref) in (start.get(ref), theirs.get(ref)), ref
    if "Undid" in result.stdout:
        repo.undo("--redo")
        assert refs(repo) == theirs


def test_sources_in_folders_named_like_dependencies_or_output_are_kept(project):
    sources = ["fixtures/node_modules/a/index.js", "lib/venv/create.py", "obj/chair.obj"]
    project.files({name: "mine\n" for name in [*sources, "node_modules/b/index.js"]})
    project.sh("git init -q; git add fixtures lib")
    project.session("echo agent > lib/venv/create.py", "rm -r fixtures obj node_modules")
    project.undo()
    assert [project.read(name) for name in sources] == ["mine\n"] * 3
    assert not (project.path / "node_modules").exists()
