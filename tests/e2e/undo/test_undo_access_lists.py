"""A mode that is set through an access list, as `cp -p` and `setfacl` do it."""

import os
import stat
import struct

import pytest

from support.world import PYTHON, wait_for

# Arguments: how to name the file, then the bits of its owner, group, others and perhaps a mask.
SET_LIST = """
import os, struct, sys
how, *bits = sys.argv[1:]
entries = sorted(zip([0x01, 0x04, 0x20, 0x10], map(int, bits)))
value = struct.pack("<I", 2) + b"".join(struct.pack("<HHi", *entry, -1) for entry in entries)
path = os.environ["FILE"]
os.setxattr(os.open(path, os.O_RDONLY) if how == "fd" else path,
            "system.posix_acl_access", value, follow_symlinks=how != "link")
"""


@pytest.fixture
def set_list(world):
    return f"{PYTHON} {world.write(world.home / 'set_list.py', SET_LIST)}"


def mode(path):
    return stat.S_IMODE(path.stat().st_mode)


@pytest.mark.parametrize("how", ["path", "link", "fd"])
@pytest.mark.parametrize("bits, changed", [("6 0 4", 0o604), ("6 0 0 4", 0o640)])
def test_it_is_undone(world, project, set_list, how, bits, changed):
    file = world.write("notes", "text", 0o600)
    project.session(f"FILE=notes {set_list} {how} {bits}")
    assert mode(file) == changed
    project.undo()
    assert mode(file) == 0o600


def test_a_folder_that_gets_its_mode_late_is_no_conflict(world, project, set_list):
    session = project.start()
    session.step("mkdir -m 700 copy; echo text >copy/notes")
    wait_for(lambda: world.records("changes"))
    session.step(f"FILE=copy {set_list} path 7 5 5")
    session.end()
    project.undo()
    assert not (world.project / "copy").exists()


def test_it_cannot_open_up_a_key_but_may_close_it(world, set_list):
    key = world.write(world.home / ".ssh/work", "dummy", 0o640)
    words, env = set_list.split(), {"FILE": str(key)}
    assert world.wrap(*words, "path", "6", "4", "4", env=env).returncode == 1 and mode(key) == 0o640
    world.wrap(*words, "path", "6", "0", "0", env=env, check=True)
    assert mode(key) == 0o600


def test_another_attribute_is_no_change(world, project):
    world.write("notes", "text")
    project.session(f"{PYTHON} -c \"import os; os.setxattr('notes', 'user.a', b'12345678')\"")
    assert not world.records("changes")


LIST = "system.posix_acl_access"


DEFAULT_LIST = "system.posix_acl_default"
# Its mode then reads 770, though its group has no access.
FOR_ONE_USER = struct.pack("<I", 2) + b"".join(struct.pack("<HHi", *entry) for entry in [
    (0x01, 7, -1), (0x02, 7, 1), (0x04, 0, -1), (0x10, 7, -1), (0x20, 0, -1)])


def share_with_one_user(file):
    os.setxattr(file, LIST, FOR_ONE_USER)


def is_shared_as_before(file):
    return os.getxattr(file, LIST) == FOR_ONE_USER


@pytest.mark.parametrize("change", ["echo more >>notes", "rm notes", "chmod 600 notes",
                                    "FILE=notes {} path 6 4 4 4", "FILE=notes {} path 7 7 0"])
def test_a_file_comes_back_with_its_list(world, project, set_list, change):
    file = world.write("notes", "text")
    share_with_one_user(file)
    project.session(change.format(set_list))
    project.undo()
    assert is_shared_as_before(file) and file.read_text() == "text"


@pytest.mark.parametrize("change", ["rmdir top/shared", "mv top/shared other", "mv top other",
                                    "FILE=top/shared {} path 7 0 0"])
def test_so_does_a_folder(world, project, set_list, change):
    folder = world.mkdir("top/shared")
    share_with_one_user(folder)
    os.setxattr(folder, DEFAULT_LIST, FOR_ONE_USER)
    project.session(change.format(set_list))
    project.undo()
    assert is_shared_as_before(folder) and os.getxattr(folder, DEFAULT_LIST) == FOR_ONE_USER


def test_a_failed_removal_of_such_a_folder_is_no_change(world, project):
    share_with_one_user(world.write("shared/a", "").parent)
    project.session("rmdir shared; true")
    assert "Nothing to undo" in project.undo().stdout


def test_a_list_that_the_session_added_goes(world, project, set_list):
    file = world.write("notes", "text", 0o640)
    project.session(f"FILE=notes {set_list} path 6 0 0 6")
    project.undo()
    assert LIST not in os.listxattr(file) and mode(file) == 0o640


def share(path):
    """A command that does as share_with_one_user."""
    return f"{PYTHON} -c \"import os; os.setxattr('{path}', '{LIST}', {FOR_ONE_USER})\""


def access(path):
    return mode(path), {name: os.getxattr(path, name) for name in os.listxattr(path)}


@pytest.mark.parametrize("bits", [0o700, 0o770], ids=["another mode", "the same mode"])
@pytest.mark.parametrize("name", ["top", "top/notes"])
def test_and_comes_back_with_a_redo(world, project, name, bits):
    world.write("top/notes", "text")
    path = world.project / name
    path.chmod(bits)
    project.session(share(name))
    shared = access(path)
    assert shared == (0o770, {LIST: FOR_ONE_USER})
    project.undo()
    assert access(path) == (bits, {})
    project.undo("--redo")
    assert access(path) == shared
    project.undo()
    assert access(path) == (bits, {})


def test_a_folders_list_is_listed_and_undone_whatever_was_added_to_it(world, project):
    folder = world.mkdir("top")
    folder.chmod(0o770)
    project.session(share("top"))
    world.write("top/mine", "")
    assert "top" in project.undo("--list").stdout
    project.undo()
    assert access(folder) == (0o770, {})


def test_lists_go_back_step_by_step(world, project, set_list):
    file = world.write("notes", "text", 0o770)
    project.session(share("notes"), "echo more >>notes", f"FILE=notes {set_list} path 7 4 0 7")
    for step, expected in (("3", {LIST: FOR_ONE_USER}), ("2", {LIST: FOR_ONE_USER}), ("1", {})):
        project.undo("--step", step)
        assert access(file) == (0o770, expected)


@pytest.mark.parametrize("change", ["FILE=notes {} path 7 0 0",
                                    "cat notes >new; chmod 770 new; mv new notes"])
def test_a_list_that_was_dropped_comes_back(world, project, set_list, change):
    file = world.write("notes", "text" * 500_000)
    share_with_one_user(file)
    project.session(change.format(set_list))
    project.undo()
    assert access(file) == (0o770, {LIST: FOR_ONE_USER})


@pytest.mark.parametrize("move", ["mv .git .git.bak", "mv .git/hooks hooks",
                                  "git clone -q --bare . new.git; mv new.git other"])
def test_gits_data_can_be_moved_in_a_shared_project(world, project, move):
    os.setxattr(world.project, DEFAULT_LIST, FOR_ONE_USER)
    project.sh("git init -q; touch a; git add a; git commit -qm one")
    project.session(move)
    project.undo()
    assert project.sh("ls -A; git log --format=%s") == ".git\na\none\n"


def test_a_change_that_undo_would_not_notice_needs_no_room(world):
    file = world.write("large", "text" * 2_000_000, 0o770)
    world.write(world.home / ".config/shadow-wrap/policy.yaml", "undo: {max_size: 1M}\n")
    world.wrap("sh", "-c", share("large"), check=True)
    assert is_shared_as_before(file)


@pytest.mark.parametrize("engine", ["overlay", "copy"])
def test_a_stage_leaves_a_folder_the_lists_that_the_user_gave_it_since(world, engine):
    folder = world.mkdir("top")
    share_with_one_user(folder)
    os.setxattr(folder, DEFAULT_LIST, FOR_ONE_USER)
    world.wrap("--stage", "--stage-engine", engine, "chmod", "o+x", "top", check=True)
    os.removexattr(folder, DEFAULT_LIST)
    world.wrap("apply", "--all", "--yes", check=True)
    assert mode(folder) == 0o771 and os.listxattr(folder) == [LIST]
    os.removexattr(folder, LIST)
    world.wrap("apply", "--rollback", check=True)
    assert access(folder) == (0o770, {})


def test_access_that_the_user_took_away_since_is_a_conflict(world, project):
    file = world.write("notes", "text")
    share_with_one_user(file)
    project.session("echo more >>notes")
    os.removexattr(file, LIST)
    assert "notes is left alone" in project.undo(status=1).stderr
    assert access(file) == (0o770, {})


def test_a_list_that_the_user_added_since_stays(world, project):
    file = world.write("notes", "text", 0o770)
    project.session("echo more >>notes")
    project.undo()
    share_with_one_user(file)
    project.undo(status=1)
    assert is_shared_as_before(file)


@pytest.mark.parametrize("change", ["rm -r private", "rm -r private; mkdir private"])
def test_what_comes_back_inherits_no_list(world, project, change):
    file = world.write("private/notes", "text", 0o640)
    before = access(file), access(file.parent)
    os.setxattr(world.project, DEFAULT_LIST, FOR_ONE_USER)
    project.session(change)
    project.undo()
    assert (access(file), access(file.parent)) == before


@pytest.mark.parametrize("engine", ["overlay", "copy"])
def test_what_is_applied_has_the_list_that_it_would_have_without_a_stage(world, engine):
    command = ("echo 1 >new; mkdir made; echo 2 >private/new; echo 3 >>private/notes;"
               "rmdir remade; mkdir remade; rm old; echo 4 >old;"
               "perl -e 'rename qw(shared moved) or die'")
    found = []
    for name in ("bare", "staged"):
        top = world.mkdir(world.home / name)
        for file in ("private/notes", "old", "shared/notes"):
            world.write(top / file, "text", 0o640)
        share_with_one_user(top / "shared")
        world.mkdir(top / "remade").chmod(0o700)
        os.setxattr(top, DEFAULT_LIST, FOR_ONE_USER)
        if name == "bare":
            world.run("sh", "-ec", command, cwd=top, check=True)
        else:
            world.wrap("--stage", "--stage-engine", engine, "sh", "-ec", command, cwd=top,
                       check=True)
            world.wrap("apply", "--all", "--yes", cwd=top, check=True)
        found.append({str(path.relative_to(top)): access(path) for path in top.rglob("*")})
    assert found[0] == found[1] and LIST in found[0]["new"][1]


@pytest.mark.parametrize("engine", ["overlay", "copy"])
@pytest.mark.parametrize("change", ["echo more >>notes", "sed -i 's/$/more\\n/' notes"])
def test_an_apply_keeps_the_list(world, engine, change):
    file = world.write("notes", "text")
    share_with_one_user(file)
    world.wrap("--stage", "--stage-engine", engine, "sh", "-c", change, check=True)
    world.wrap("apply", "--all", "--yes", check=True)
    assert is_shared_as_before(file) and file.read_text() == "textmore\n"
