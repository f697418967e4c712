"""Nothing of the user's is lost at the border between what is kept and what is not."""

import pytest


@pytest.mark.parametrize("ignoring", [
    "echo out/ >.gitignore", "echo out >>.git/info/exclude", "echo /out >sub/.gitignore",
    "mkdir -p ~/.config/git; echo out >~/.config/git/ignore",
])
def test_a_folder_that_the_session_ignores_first_is_still_kept(project, ignoring):
    project.files({"sub/out/results.csv": "mine"})
    project.sh("git init -q")
    project.session(ignoring, "rm -r sub/out")
    project.undo()
    assert project.read("sub/out/results.csv") == "mine"


@pytest.mark.parametrize("before, ignoring", [
    ("git config core.excludesFile '~/mine'", "echo out >~/mine"),
    ("git config core.excludesFile ~/link; ln -s mine ~/link; touch ~/mine", "echo out >>~/link"),
    ("echo out >~/mine", "git config core.excludesFile ~/mine"),
    ("echo out >~/mine", "git config --global core.excludesFile '~/mine'"),
    ("echo out >~/mine; git config core.excludesFile ~/mine.old",
     "git config core.excludesFile ~/mine"),
    ("echo out >~/mine; git config --global core.excludesFile ~/mine;"
     "git config core.excludesFile ~/none", "git config --unset core.excludesFile"),
    ("echo out >.gitignore; echo '!out' >sub/.gitignore", "rm sub/.gitignore"),
])
def test_also_when_it_does_so_in_a_roundabout_way(project, before, ignoring):
    project.files({"sub/out/results.csv": "mine"})
    project.sh(f"git init -q; {before}; sleep 0.02")
    project.session(f"sleep 0.02; {ignoring}", "git check-ignore -q sub/out && rm -r sub/out")
    assert project.changed()["sub/out/results.csv"] == "deleted"
    project.undo()
    assert project.read("sub/out/results.csv") == "mine"


@pytest.mark.parametrize("rules", ["*\n!*/\n!*.c\n", "build/*\n!build/main.c\n"])
@pytest.mark.parametrize("tracked", [".gitignore", "build/.gitkeep"])
def test_a_file_that_git_does_not_ignore_is_no_output(project, rules, tracked):
    project.files({"build/main.c": "mine", "build/.gitkeep": "", ".gitignore": rules})
    project.sh(f"git init -q; git add -f {tracked}; git commit -qm one")
    project.session("rm -r build; touch a")
    project.undo()
    assert project.read("build/main.c") == "mine"


def test_another_change_to_gits_settings_keeps_no_output(project):
    project.files({"dist/app.js": "1", "../mine": "dist"})
    project.sh("git init -q; git config core.excludesFile ~/mine")
    project.session("git config user.name Other", "echo 2 >dist/app.js")
    assert "dist/app.js" not in project.changed()


@pytest.mark.parametrize("tracked, mark", [
    ("build/release.sh", "build/CMakeCache.txt"), ("target/notes", "target/CACHEDIR.TAG"),
    (".gradle/init.gradle", "a"), ("sub/.cache/fixture", "a"), ("app.tsbuildinfo", "a"),
    ("build/main.d", "a"), ("node_modules/.gitignore", "a"),
])
@pytest.mark.parametrize("first", ["true", "rm -rf .git"])
def test_what_git_tracks_among_output_and_caches_is_kept(project, tracked, mark, first):
    project.files({tracked: "one\n"})
    project.sh(f"git init -q; git add -f .; git commit -qm one; echo two >>{tracked}; touch {mark}")
    project.session(f"{first}; rm -r {tracked.partition('/')[0]}")
    project.undo()
    assert project.read(tracked) == "one\ntwo\n"


@pytest.mark.parametrize("before, change, file", [
    ("git worktree add -q tree", "git worktree remove --force tree", "tree/.cache/a"),
    ("git worktree add -q tree", "cd tree; git rm -rqf --cached .cache; rm -r .cache",
     "tree/.cache/a"),
    ("git worktree add -q dist", "rm dist/page", "dist/page"),
    ("mkdir venv; touch venv/a; git add -f venv", "git reset -q; rm -r venv", "venv/a"),
    ("touch .cache/.keep; git add -f .cache", "git rm -qf --cached .cache/a; rm .cache/a",
     ".cache/a"),
])
def test_also_in_another_work_tree_or_once_it_is_unstaged(project, before, change, file):
    project.files({".cache/a": "", "page": "", ".gitignore": "dist\ntree\n"})
    project.sh(f"git init -q; git add -f .; git commit -qm one; {before}; echo mine >{file}")
    project.session(change)
    project.undo()
    assert project.read(file) == "mine\n"


@pytest.mark.parametrize("copy", ["git clone -q . new", "git worktree add -q new"])
def test_a_new_work_tree_goes_with_what_it_tracks_there(project, copy):
    project.files({"dist/app.js": "1", "node_modules/a/i.js": "1", ".gitignore": "dist"})
    project.sh("git init -q; git add -f .; git commit -qm one")
    project.session(copy, "cd new; git status -s; mkdir .cache; echo 2 >>dist/app.js")
    project.undo()
    assert project.sh("ls") == "dist\nnode_modules\n"


@pytest.mark.parametrize("folder", [".cache", "build"])
def test_a_placeholder_keeps_nothing_but_itself(project, folder):
    project.files({f"{folder}/.gitkeep": "", ".gitignore": "build/*\n!.gitkeep\n"})
    project.sh("git init -q; git add -f .; git commit -qm one; mkdir -p build;"
               "touch build/CMakeCache.txt")
    project.session(f"echo 1 >{folder}/data; touch a")
    assert project.changed() == {"a": "created"}


@pytest.mark.parametrize("folder", ["build", "node_modules"])
@pytest.mark.parametrize("more", ["true", "git commit -qm untrack"])
def test_so_is_one_that_it_untracks_first(project, folder, more):
    project.files({f"{folder}/release.sh": "one\n", ".gitignore": folder})
    project.sh(f"git init -q; git add -f .; git commit -qm one; echo two >>{folder}/release.sh")
    project.session(f"git rm -rqf --cached {folder}", more, f"rm -r {folder}")
    project.undo()
    assert project.read(f"{folder}/release.sh") == "one\ntwo\n"


@pytest.mark.parametrize("rule", ["dist", "/dist/", "**/d*t", "\ufeffdist \r"])
def test_another_change_to_the_ignore_file_keeps_no_output(project, rule):
    project.files({"dist/app.js": "1", ".gitignore": f"{rule}\n"})
    project.sh("git init -q")
    project.session("echo .env >>.gitignore", "echo 2 >dist/app.js")
    assert project.changed() == {".gitignore": "modified"}


def test_nor_does_a_commit_of_long_ago(project):
    project.files({"dist/app.js": "1", ".gitignore": "dist"})
    project.sh("export GIT_COMMITTER_DATE='1000000000 +0000'; git init -q; git add -f .;"
               "git commit -qm one; git rm -rq --cached dist; git commit -qm two")
    project.session("echo 2 >dist/app.js; touch a")
    assert project.changed() == {"a": "created"}


def test_output_that_the_session_ignores_and_then_makes_is_not_kept(project):
    project.sh("git init -q")
    project.session("echo dist >.gitignore", "mkdir dist; echo 1 >dist/app.js")
    assert project.changed() == {".gitignore": "created"}


@pytest.mark.parametrize("move", ["mv dist/app.tgz .", "mv dist old", "mv node_modules old",
                                  "mv ../.cache/data.csv .; echo more >>data.csv"])
def test_what_is_moved_out_of_an_unkept_place_goes_back(world, project, move):
    project.files({"dist/app.tgz": "1", "node_modules/a/i.js": "2", "../.cache/data.csv": "3",
                   ".gitignore": "dist"})
    project.sh("git init -q")
    before = project.tree()
    project.session(move)
    project.undo()
    assert project.tree() == before and project.read("../.cache/data.csv") == "3"


@pytest.mark.parametrize("more, status", [("true", 1), ("rm -r old", 0)])
def test_a_folder_that_was_made_anew_is_not_mixed_with_the_old_one(project, more, status):
    project.files({"node_modules/p/index.js": "1", "node_modules/p/util.js": "1"})
    project.session("mv node_modules old", "mkdir -p node_modules/p",
                    "echo 2 >node_modules/p/index.js", more)
    complaints = project.undo(status=status).stderr
    assert project.sh("cat node_modules/p/*") == "2\n"
    if status:
        assert complaints.count("left alone") == 1 and "earlier node_modules" in complaints
        assert project.sh("cat old/p/*") == "11"


def test_what_the_session_made_in_an_unkept_place_does_not_go_back(world, project):
    world.mkdir(world.home / ".cache")
    project.session("echo 1 >../.cache/draft", "mv ../.cache/draft new")
    project.undo()
    assert project.tree() == {} and not list((world.home / ".cache").iterdir())


@pytest.mark.parametrize("adding", ["echo mine >new/venv/notes", "mv notes new/venv"])
def test_what_the_user_adds_there_at_once_stays(project, adding):
    project.files({"notes": "mine\n"})
    project.session("mkdir -p new/venv; echo 1 >new/a")
    project.sh(f"sleep 0.02; {adding}")
    assert "it holds new/venv" in project.undo(status=1).stderr
    assert project.read("new/venv/notes") == "mine\n"


def test_dependencies_that_a_redo_brought_back_go_again(project):
    project.session("mkdir -p new/node_modules/a; sleep 0.02; echo 1 >new/node_modules/a/i.js")
    project.undo()
    project.undo("--redo")
    project.undo()
    assert project.tree() == {}


def test_an_agents_update_of_itself_is_not_undone(world, project):
    for name in ("bin", "share"):
        world.mkdir(world.home / ".local" / name)
    project.session("mkdir -p ~/.local/share/claude; touch a ~/.local/share/claude/2",
                    "ln -s ../share/claude/2 ~/.local/bin/claude")
    assert project.changed() == {"a": "created"}
