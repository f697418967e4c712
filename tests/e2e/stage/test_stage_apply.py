import fcntl
import os

import pytest


def test_paths_apply_alone_and_the_rest_stays_staged(either):
    either.files({"a": "old", "b": "old"})
    either.run("echo new > a; echo new > b; mkdir -p d/e; touch d/e/f d/g")
    either.wrap("apply", "--yes", "a", "d/e/f")
    assert sorted(either.tree()) == ["a", "b", "d", "d/e", "d/e/f"] and either.read("b") == "old"

    either.sh("echo edited-since > a")
    assert either.changes() == {"b": "modified", "d/g": "added"}
    either.apply()
    assert either.read("a") == "edited-since\n" and either.status()[0]["state"] == "applied"


def test_apply_asks_and_rejects_unclear_requests(stage):
    stage.run("touch a")
    for args, status in (["--yes"], 2), (["--all", "a"], 2), (["--yes", "b"], 1), (["--all"], 1):
        assert stage.wrap("apply", *args, check=False).returncode == status
    assert stage.wrap("apply", input="n\n", check=False).returncode == 1 and stage.tree() == {}
    stage.wrap("apply", input="y\n")
    assert list(stage.tree()) == ["a"]


@pytest.mark.parametrize("moment", ["during", "after"])
def test_what_the_user_changed_since_the_run_began_is_a_conflict(either, moment):
    names = ["both", "removed", "chmod", "sly", "dir/edited", "dir/quiet", "agents", "users"]
    either.files({**dict.fromkeys(names, "old\n"), "swap/f": "old\n", "other/f": "other\n"})
    process = either.start(
        "for f in both chmod sly agents swap/f twin; do echo agent > $f; done; rm -r removed dir"
    )
    if moment == "after":
        process.communicate("\n")
    either.sh("""
        for f in both removed users twin dir/edited dir/added; do echo user > $f; done
        chmod 600 chmod; touch -r sly ../time; echo new > sly; touch -r ../time sly
        mv swap was-swap; mv other swap
    """)
    if moment == "during":
        process.communicate("\n")
    theirs = either.tree()

    conflicts = {"both", "removed", "chmod", "sly", "twin", "dir/edited", "dir/added", "swap/f"}
    assert set(either.changes("conflict")) - {"swap"} == conflicts
    assert either.apply("--force-protected", check=False).returncode == 1
    assert either.tree() == theirs

    either.apply("--skip-blocked")
    del theirs["dir/quiet"]
    assert either.tree() == {**theirs, "agents": ("0o100644", b"agent\n")}


@pytest.mark.parametrize("moment", ["during", "after"])
def test_a_file_that_the_user_deleted_does_not_come_back(either, moment):
    either.files({name: "old\n" for name in ("a", "b", "c", "gone", "moved")})
    process = either.start("echo agent >> a; sed -i s/old/new/ b; rm c gone; echo new > c;"
                           "mv moved there; touch new")
    if moment == "after":
        process.communicate("\n")
    either.sh("rm a b c")
    if moment == "during":
        process.communicate("\n")
    assert list(either.changes("conflict")) == ["a", "b", "c"]


def test_the_policy_s_protected_paths_are_marked_and_outlast_the_run(world, stage):
    given = world.write(world.home / "given.yaml", "stage: {protected: [early]}")
    ended = stage.run("touch early late plain", "--policy", str(given)).stderr
    assert "A early  (protected)\n  A late\n" in ended
    world.policy("stage: {protected: [late]}")
    listed = stage.wrap("status").stdout
    assert "A early  (protected)\n  A late  (protected)\n  A plain\n" in listed
    assert [change["protected"] for change in stage.status()[0]["changes"]] == [True, True, False]
    stage.apply("--skip-blocked")
    assert list(stage.tree()) == ["plain"]


def test_what_the_jail_would_protect_is_protected(world, stage):
    stage.files({"[id].sh": "1\n", "x.sh": "1\n"})
    text = f"jail: {{protect: ['{stage.project}/[id].sh']}}"
    given = world.write(world.home / "given.yaml", text)
    ended = stage.run("echo 2 | tee *.sh", "--policy", str(given)).stderr
    assert "M [id].sh  (protected)\n  M x.sh\n" in ended
    stage.apply("--skip-blocked")
    assert (stage.read("[id].sh"), stage.read("x.sh")) == ("1\n", "2\n")


def test_rollback_restores_a_file_whose_other_name_was_written_to(stage):
    stage.sh("echo first > a; ln a twin")
    stage.run("echo staged > a")
    stage.apply()
    stage.sh("echo edit >> twin")
    stage.wrap("apply", "--rollback")
    assert (stage.read("a"), stage.read("twin")) == ("first\n", "first\nedit\n")


def test_undo_points_to_rollback_while_there_is_an_apply(stage):
    def pointers():
        return ["apply --rollback" in stage.wrap("undo", o).stderr for o in ("--list", "--yes")]

    stage.run("echo staged > a")
    assert pointers() == [False, False]
    stage.apply()
    assert pointers() == [True, True]
    stage.wrap("apply", "--rollback")
    assert pointers() == [False, False]


def test_protected_paths_need_force(world, stage):
    world.policy("stage: {protected: [deploy/**]}")
    guarded = [".env", "api/.env.local", ".claude/settings.json", ".codex/config.toml", ".mcp.json",
               ".shadow-wrap.yaml", ".husky/pre-push", "sub/.git/hooks/pre-push", "deploy/run"]
    ordinary = [".env.example", "env", "node_modules/p/.claude/x", "docs/claude.md"]
    stage.run("".join(f"mkdir -p $(dirname {p}); echo '{{}}' > {p};" for p in guarded + ordinary))
    refused = stage.apply(check=False)
    assert refused.returncode == 1 and "--force-protected" in refused.stderr and stage.tree() == {}

    stage.apply("--skip-blocked")
    assert {p for p in guarded + ordinary if (stage.project / p).exists()} == set(ordinary)
    stage.apply("--force-protected")
    assert set(guarded) < set(stage.tree())


def test_set_id_bits_are_dropped_and_special_files_refused(either):
    either.run("echo x > tool; chmod 6755 tool; mkfifo pipe")
    assert "pipe  (refused" in either.apply("--force-protected", check=False).stderr
    either.apply("--skip-blocked")
    assert either.tree() == {"tool": ("0o100755", b"x\n")}


def test_no_link_leads_a_write_out_of_the_project(world, either):
    outside = world.mkdir(world.home / "outside")
    world.write(outside / "f", "untouched")
    either.files({"d/f": "old"})
    either.sh("ln -s ../outside link; ln -s ../outside/f file-link")
    either.run("rm link file-link; mkdir link; echo in | tee link/f file-link d/f")
    either.sh("mv d moved; ln -s ../outside d")
    either.apply("--skip-blocked", "--force-protected")
    assert either.read("link/f") == either.read("file-link") == "in\n"
    assert os.listdir(outside) == ["f"] and (outside / "f").read_text() == "untouched"


def test_new_links_that_lead_out_need_force(stage):
    stage.run("""
        mkdir d; ln -s ../d d/inside; ln -s /bin/sh interpreter
        ln -s /etc/hostname absolute; ln -s ../.. d/up; ln -s d/inside/../.. sly
    """)
    assert set(stage.changes("protected")) == {"absolute", "d/up", "sly"}


def test_unreadable_files_and_read_only_directories_apply_and_roll_back(either):
    either.files({"sealed/old": "1"})
    either.sh("chmod 555 sealed")
    original = either.tree()
    either.run("""
        echo x > secret; chmod 0 secret; mkdir -p ro/sub; touch ro/sub/f; chmod 555 ro/sub ro
        chmod u+w sealed; mv sealed/old sealed/new; chmod u-w sealed
    """)
    either.apply()
    modes = {path: mode for path, (mode, _) in either.tree().items()}
    assert (modes["secret"], modes["ro/sub"]) == ("0o100000", "0o40555") and "sealed/new" in modes
    either.wrap("apply", "--rollback")
    assert either.tree() == original


def test_applied_files_are_new_and_keep_their_order(stage):
    stage.run("touch -d '3 days ago' z; touch -d '2 days ago' a; touch -d '1 day ago' m")
    stage.sh("touch built")
    stage.apply()
    assert stage.sh("ls -tr").split() == ["built", "z", "a", "m"]


def test_rollback_refuses_to_destroy_later_edits(stage):
    stage.files({"changed": "old", "deleted": "old", "unrelated": "old"})
    stage.run("echo new > changed; rm deleted; mkdir d; echo new > d/added")
    stage.apply()
    for edit, undo, name in [
        ("echo edit > changed", "echo new > changed", "changed"),
        ("chmod 600 changed", "chmod 644 changed", "changed"),
        ("echo edit > deleted", "rm deleted", "deleted"),
        ("echo edit > d/added", "echo new > d/added", "d/added"),
    ]:
        stage.sh(edit)
        edited = stage.tree()
        refused = stage.wrap("apply", "--rollback", check=False)
        assert refused.returncode == 1 and f"edited since the apply: {name}" in refused.stderr
        assert stage.tree() == edited
        stage.sh(undo)

    stage.sh("echo edit > unrelated; touch d/mine")
    stage.wrap("apply", "--rollback")
    assert sorted(stage.tree()) == ["changed", "d", "d/mine", "deleted", "unrelated"]
    assert (stage.read("changed"), stage.read("unrelated")) == ("old", "edit\n")


def test_applies_roll_back_newest_first_even_once_discarded(stage):
    for number in "12":
        stage.run(f"echo {number} > a")
        stage.apply()
    first = stage.status()[0]["session"]
    refused = stage.wrap("apply", "--rollback", "--session", first, check=False)
    assert "newest first" in refused.stderr
    stage.wrap("discard", "--all")
    stage.wrap("apply", "--rollback")
    assert stage.read("a") == "1\n"
    stage.wrap("apply", "--rollback")
    assert stage.tree() == {}
    assert "no apply" in stage.wrap("apply", "--rollback", check=False).stderr


def test_two_applies_at_once_do_not_interleave(world, stage):
    stage.files({f"f{n}": "old" for n in range(20)})
    for word in ("one", "two"):
        stage.run(f"for f in f*; do echo {word} > $f; done")
    sessions = [s["session"] for s in stage.status()]
    # Holding the lock brings both to its door, each having found no conflict.
    with open(world.write(world.state / "applies/lock", "")) as lock:
        fcntl.flock(lock, fcntl.LOCK_EX)
        racers = [world.start("apply", "--all", "--yes", "--session", s) for s in sessions]
        for racer in racers:
            assert "waiting for another apply" in racer.stderr.readline()
    assert sorted(racer.wait() for racer in racers) == [0, 1]
    assert {contents for _, contents in stage.tree().values()} in ({b"one\n"}, {b"two\n"})


def test_a_supervised_program_cannot_apply(world, stage):
    stage.run("touch a")
    for command in ("apply --all --yes", "apply --rollback", "review"):
        words = ["--audit-only", "sh", "-c", f"{world.binary} {command}"]
        refused = stage.wrap(*words, input="A\ny\n", check=False)
        assert refused.returncode == 1 and "is for a person" in refused.stderr
    assert stage.tree() == {}
    assert "b/a" in stage.wrap("--audit-only", world.binary, "diff").stdout


def test_a_rollback_after_a_further_run_keeps_the_work_staged(either):
    either.run("echo 1 > a; echo 1 > b")
    either.wrap("apply", "--yes", "a")
    for script in ("touch a", "echo 2 >> b"):
        either.run(script, "--session", "last")
    either.wrap("apply", "--rollback")
    assert either.tree() == {}
    either.apply()
    assert (either.read("a"), either.read("b")) == ("1\n", "1\n2\n")


@pytest.mark.release_only
def test_a_clock_that_is_not_the_filesystem_s_hides_no_conflict(world, stage):
    stage.files({"notes": "old\n"})
    words = stage.words("echo agent > notes; echo ready; read go")
    process = world.spawn("faketime", "-f", "+1h", world.binary, *words, stdin=-1,
                          env={"NO_FAKE_STAT": "1"})
    assert process.stdout.readline() == "ready\n"
    stage.sh("echo mine > notes")
    process.communicate("\n")
    assert stage.apply(check=False).returncode == 1 and stage.read("notes") == "mine\n"


def test_a_stage_and_its_applies_follow_a_project_that_moves(world, either):
    def move(name):
        either.project = either.project.rename(world.home / name)

    either.files({"a": "old\n"})
    either.run("echo new > a")
    move("second")
    either.run("touch b", "--session", "last")
    move("third")
    either.apply()
    assert either.read("a") == "new\n" and len(either.status()) == 1
    move("fourth")
    either.wrap("apply", "--rollback")
    assert list(either.tree()) == ["a"] and either.read("a") == "old\n"


def test_a_stage_can_be_given_a_project_that_was_copied_away(world, stage):
    stage.run("echo work > file")
    session = stage.status()[0]["session"]
    stage.sh("cd ..; cp -a project new; rmdir project")
    stage.project = world.home / "new"
    assert "--project" in stage.wrap("diff", "--session", session, check=False).stderr
    stage.apply("--session", session, "--project", ".")
    assert stage.read("file") == "work\n"


def test_a_build_after_the_apply_neither_blocks_the_rollback_nor_outlives_it(stage):
    stage.files({"a.txt": "old\n", ".gitignore": "build\n",
                 "Makefile": "build/out: a.txt; mkdir -p build; cat $< >$@; echo built >>$@\n"})
    stage.sh("touch -d '1 hour ago' a.txt")
    stage.commit_all()
    stage.run("echo new >a.txt; make")
    stage.apply()
    stage.sh("echo again >>build/out; touch -d '1 minute ago' build/out")
    stage.wrap("apply", "--rollback")
    assert (stage.read("a.txt"), stage.read("build/out")) == ("old\n", "new\nbuilt\nagain\n")
    assert stage.sh("make -s; cat build/out") == "old\nbuilt\n"
