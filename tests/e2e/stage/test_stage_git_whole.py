"""Whatever the user does to a repository meanwhile, apply and rollback leave it whole."""

import os
import random

import pytest

from support.world import SANITIZED

PRUNE = "git reflog expire --expire=now --all; git gc -q --prune=now"
OLD_BRANCH = "git checkout -qb old; git commit -q --allow-empty -m old; git checkout -q main"


def refs(stage):
    """Return {ref: id}, of a repository in which git finds nothing wrong."""
    lines = stage.sh("git fsck --no-dangling >&2; git show-ref").splitlines()
    return dict(reversed(line.split()) for line in lines)


@pytest.fixture
def repo(stage):
    stage.files({"a": "1\n"})
    stage.commit_all()
    return stage


@pytest.mark.parametrize("engine", ["overlay", "copy"])
@pytest.mark.parametrize("first, agent, user", [
    ("", "git commit -q --allow-empty -m agent; git tag v1", "git tag v1; git pack-refs"),
    (OLD_BRANCH, "git tag v1 old", f"git branch -qD old; {PRUNE}"),
    (OLD_BRANCH, "git branch new $(git commit-tree -p old -m new old^{tree})",
     f"git branch -qD old; {PRUNE}"),
    ("", "git tag v1/rc", "git tag v1; git pack-refs"),
    ("", "git tag v1", "git tag v1/rc; git pack-refs"),
    ("git tag v1", "git pack-refs --all", "git tag -d v1"),
    ("git tag v1", "git tag -d v1", "git pack-refs"),
    ("git gc -q", "git commit -q --allow-empty -m agent",
     "git update-ref refs/heads/main $(git commit-tree -m user HEAD^{tree}); git pack-refs --all"),
], ids=["moved", "pruned", "pruned-parent", "below", "above", "deleted", "packed", "committed"])
def test_a_ref_that_clashes_with_the_user_s_work_is_a_conflict(repo, engine, first, agent, user):
    repo.engine = engine
    repo.sh(first)
    repo.run(agent)
    repo.sh(user)
    theirs = refs(repo)
    assert "conflict" in repo.apply("--force-protected", check=False).stderr
    assert refs(repo) == theirs


@pytest.mark.parametrize("user", [
    "git checkout -q old; git checkout -q main", "echo 3 >>a; git stash -q; git stash pop -q",
    "git checkout -q old; git commit -q --allow-empty -m user; git checkout -q main",
])
def test_git_s_notes_of_where_the_user_has_been_are_no_conflict(repo, user):
    repo.sh(OLD_BRANCH)
    repo.run("git reset -q; echo 2 >b; git add b; git commit -qm agent")
    repo.sh(user)
    log = repo.read(".git/logs/HEAD")
    repo.apply()
    assert repo.sh("git log -1 --format=%s") == "agent\n"
    assert repo.read(".git/logs/HEAD").startswith(log)


def test_nor_are_those_of_a_linked_worktree(world, repo):
    repo.sh(f"{OLD_BRANCH}; git worktree add -q ../linked")
    world.project = world.home / "linked"
    script = "echo 2 >b; git add b; git commit -qm agent"
    world.wrap("--stage", "sh", "-ec", script, check=True)
    world.run("sh", "-ec", "git checkout -q old; git checkout -q linked", check=True)
    world.wrap("apply", "--all", "--yes", check=True)
    assert world.run("git", "log", "-1", "--format=%s").stdout == "agent\n"


def test_a_deleted_inner_repository_can_be_applied_again(repo):
    repo.sh("git clone -q . inner")
    repo.run("rm -rf inner", "--audit-only")
    repo.apply("--force-protected")
    repo.wrap("apply", "--rollback")
    repo.apply("--force-protected")
    assert repo.sh("ls") == "a\n"


def test_a_cache_that_both_sides_wrote_is_no_conflict(repo):
    repo.files({"m.py": "print(1)\n"})
    repo.run("echo 'print(22)' >m.py; python3 -c 'import m'")
    repo.sh("python3 -c 'import m'")
    repo.apply()
    assert repo.sh("python3 -c 'import m'") == "22\n"


@pytest.mark.parametrize("cache", ["app.tsbuildinfo", ".pytest_cache/notes"])
def test_but_one_that_git_tracks_is(repo, cache):
    repo.files({cache: "old\n"})
    repo.sh(f"git add -f {cache}; git commit -qm cache")
    repo.run(f"echo agent >{cache}")
    repo.sh(f"echo mine >{cache}")
    applied = repo.world.wrap("apply", "--all", "--yes")
    assert applied.returncode and cache in applied.stdout + applied.stderr
    assert repo.sh(f"cat {cache}") == "mine\n"


@pytest.mark.parametrize("packed", ["", "git gc -q"], ids=["loose", "packed"])
def test_packing_is_no_conflict_for_apply_or_rollback(repo, packed):
    repo.sh(packed)
    before = refs(repo)
    repo.run("echo 2 > a; git commit -qam agent; git tag -am note v1; git branch topic/x")
    repo.sh("git tag mine; git gc -q")
    repo.apply()
    applied = refs(repo)
    assert len(applied) == 4 and applied["refs/heads/main"] != before["refs/heads/main"]
    repo.sh("git gc -q")
    repo.wrap("apply", "--rollback")
    assert refs(repo) == {**before, "refs/tags/mine": before["refs/heads/main"]}
    repo.apply()
    assert refs(repo) == applied


def test_a_rollback_keeps_the_objects_that_a_later_tag_needs(repo):
    repo.run("git commit -q --allow-empty -m two")
    repo.apply()
    repo.sh("git tag keep")
    repo.wrap("apply", "--rollback")
    assert len(set(refs(repo).values())) == 2
    assert repo.sh("git log -1 --format=%s keep; git log --format=%s") == "two\nfirst\n"


@pytest.mark.parametrize("user", ["git prune", "git branch old; git pack-refs --all",
                                  "git branch old/x; git pack-refs --all"])
def test_a_rollback_brings_back_no_ref_that_cannot_stand(repo, user):
    repo.sh("git branch old $(git commit-tree -m old HEAD^{tree})")
    repo.run("git branch -qD old")
    repo.apply("--force-protected")
    repo.sh(user)
    theirs = refs(repo)
    assert repo.wrap("apply", "--rollback", check=False).returncode == 1
    assert refs(repo) == theirs


def test_a_new_repository_is_not_rolled_back_once_the_user_has_used_it(stage):
    stage.run("git init -q; git commit -q --allow-empty -m root")
    stage.apply("--force-protected")
    stage.sh("git tag keep")
    assert stage.wrap("apply", "--rollback", check=False).returncode == 1
    assert len(refs(stage)) == 2


def test_an_apply_removes_no_object(repo):
    repo.sh("git branch old $(git commit-tree -m old HEAD^{tree})")
    repo.run(f"git branch -qD old; {PRUNE}")
    repo.sh("git branch mine $(git commit-tree -p old -m mine HEAD^{tree})")
    repo.apply("--force-protected")
    assert sorted(refs(repo)) == ["refs/heads/main", "refs/heads/mine"]


def test_commits_of_one_second_are_listed_in_order(repo):
    repo.run("export GIT_COMMITTER_DATE='2030-01-01 12:00'; for n in 1 2 3 4; do"
             " git commit -q --allow-empty -m $n; git branch b$n; done")
    assert [commit["subject"] for commit in repo.diff()["git"]["commits"]] == list("4321")


def git_work(chance, who, count):
    """Return shell text for random work on a repository, of which any part may fail."""
    lines = []
    for _ in range(count):
        name, word = chance.choice(["x", "x/y", "z"]), f"{who}{chance.randrange(999)}"
        lines.append(chance.choice([
            f"echo {word} > {who}; git add {who}; git commit -m {word}",
            f"git branch -f {name} $(git commit-tree -p HEAD -m {word} HEAD^{{tree}})",
            f"git tag -f v/{name} {chance.choice(['HEAD', 'x', 'z'])}",
            f"git tag -d v/{name}",
            f"git branch -D {name}",
            "git pack-refs --all",
            chance.choice(["git gc", PRUNE]),
        ]))
    return "set +e; { " + "; ".join(lines) + "; } >/dev/null 2>&1; true"


def changed(old, new):
    return {ref: new.get(ref) for ref in {*old, *new} if old.get(ref) != new.get(ref)}


# More can be tried with STAGE_SEEDS=500.
@pytest.mark.parametrize("seed", range(int(os.environ.get("STAGE_SEEDS", 1 if SANITIZED else 8))))
def test_random_work_on_both_sides_loses_no_ref_and_no_object(repo, seed):
    chance = random.Random(seed)
    repo.engine = chance.choice(["overlay", "copy"])
    repo.sh(git_work(chance, "early", 6))
    start = refs(repo)
    shown = repo.run(git_work(chance, "agent", 3) + "; git show-ref").stdout.splitlines()
    agents = changed(start, dict(reversed(line.split()) for line in shown))
    repo.sh(git_work(chance, "user", 2))
    theirs = refs(repo)

    if repo.apply("--force-protected", check=False).returncode:
        assert refs(repo) == theirs
        return
    applied = refs(repo)
    assert changed(theirs, applied) == {r: v for r, v in agents.items() if theirs.get(r) != v}
    assert all(applied.get(ref) == value for ref, value in changed(start, theirs).items())

    repo.sh(git_work(chance, "later", 2))
    later = refs(repo)
    if repo.wrap("apply", "--rollback", check=False).returncode:
        assert refs(repo) == later
        return
    wanted = {**theirs, **changed(applied, later)}
    assert refs(repo) == {ref: value for ref, value in wanted.items() if value}
