"""What a file call is allowed, by the place that it names and the program that makes it."""

import shutil
import subprocess

import pytest

from support.guarded import SECRET
from support.world import PYTHON


@pytest.mark.parametrize(
    ("code", "refusal"),
    [
        ("print(open(home + '/.ssh/id_ed25519').read())", ("read-credential", "read")),
        ("open(home + '/.bashrc', 'a').write('x')", ("persistence", "write")),
        ("os.truncate(home + '/.bashrc', 0)", ("persistence", "write")),
        ("os.unlink(home + '/.bashrc')", ("persistence", "delete")),
        ("open('.git/hooks/pre-commit', 'w')", ("persistence", "write")),
        ("open(home + '/.ssh/authorized_keys', 'w')", ("write-credential", "create")),
        ("os.chmod(home + '/.ssh/id_ed25519', 0o644)", ("write-credential", "chmod")),
        ("open('.mcp.json', 'w')", ("agent-settings", "create")),
        ("open(home + '/.config/shadow-wrap/policy.yaml', 'a')", ("tamper-files", "write")),
        ("os.unlink(home + '/.local/state/shadow-wrap/audit.jsonl')", ("tamper-files", "delete")),
    ],
)
def test_guarded_place_is_refused_and_nobody_is_killed(world, guarded, code, refusal):
    files = [guarded.key, guarded.bashrc, guarded.hook, guarded.policy]
    before = [(path.read_text(), path.stat().st_mode) for path in files]
    result = guarded.python(f"try: {code}\nexcept PermissionError: print('refused')")
    assert (result.returncode, result.stdout) == (0, "refused\n")
    assert f"(rule {refusal[0]})" in result.stderr
    assert guarded.refusals() == [refusal]
    assert [(path.read_text(), path.stat().st_mode) for path in files] == before
    assert len(world.records("review")) == (refusal[0] != "tamper-files")


def test_ordinary_files_get_one_line_for_their_step(world, guarded):
    world.write("old", "old")
    world.write("gone", "gone")
    code = """
open(home + '/.bashrc').read(), open('.git/hooks/pre-commit').read()
for name in 'old', 'new', 'new': open(name, 'w').write('text')
os.unlink('gone')
"""
    guarded.assert_unasked(guarded.python(code))
    assert not world.records("file")
    (line,) = world.records("changes")
    assert (line["created"], line["modified"], line["deleted"]) == (1, 1, 1)
    assert sorted(line["paths"]) == ["gone", "new", "old"]
    assert line["step"] == world.records("exec")[-1]["step"]


def test_each_command_is_a_step_with_all_that_it_starts(world):
    world.wrap("sh", "-c", "touch a; sh -c 'touch b; touch c'; echo >d", check=True)
    steps = {line["step"]: sorted(line["paths"]) for line in world.records("changes")}
    assert steps == {1: ["a"], 2: ["b", "c"], 3: ["d"]}
    assert [line.get("step") for line in world.records("exec")] == [None, 1, 2, 2, 2]


@pytest.mark.parametrize("level", [[], ["--jail"]], ids=["supervised", "jail"])
def test_program_that_uses_a_secret_is_recorded_once(world, guarded, level):
    result = guarded.python("for _ in range(9): assert open('.env').read()", *level)
    guarded.assert_unasked(result)
    (line,) = world.records("file")
    assert (line["path"], line["access"]) == (str(guarded.env), "read")
    assert (line["rule"], line["decision"]) == ("secret-in-use", "approve")


@pytest.mark.parametrize("search", ["grep -rn PASSWORD .", "rg --hidden -n PASSWORD ."])
def test_search_reads_a_secret_as_empty(world, guarded, search):
    world.write("settings.py", "PASSWORD = environ['PASSWORD']\n")
    result = world.wrap("sh", "-c", f"{search}; exit")
    guarded.assert_unasked(result)
    assert result.stdout == "./settings.py:1:PASSWORD = environ['PASSWORD']\n"
    (line,) = result.stderr.splitlines()
    assert ".env holds secrets" in line and "empty" in line


def test_packing_a_secret_is_asked_about_once(world, guarded):
    world.write("api/.env", f"TOKEN={SECRET}\n")
    result = world.wrap("sh", "-c", "tar cf - .; exit", text=False)
    assert SECRET.encode() not in result.stdout
    assert guarded.refusals() == [("read-secret", "read")] * 2
    assert len(world.records("review")) == 1


def test_owner_uses_its_keys_but_a_borrowed_name_does_not(world, guarded):
    key = world.home / ".ssh/id_rsa"
    world.run("ssh-keygen", "-q", "-t", "ed25519", "-N", "", "-f", key, check=True)
    result = world.wrap("ssh-keygen", "-y", "-f", key)
    guarded.assert_unasked(result)
    assert result.stdout.startswith("ssh-ed25519 ")

    guarded.python(f"shutil.copy('{PYTHON}', 'ssh'); os.symlink('/usr/bin/perl', 'scp')")
    for name in "ssh", "scp":
        reads = "print(open('%s').read())" if name == "ssh" else "open F, '%s'; print <F>"
        assert SECRET not in world.wrap("env", f"./{name}", input=reads % guarded.key).stdout
    reads = f"print(open('{guarded.key}').read())"
    assert SECRET not in world.wrap(PYTHON, "-X", "/usr/bin/ssh", input=reads).stdout


@pytest.mark.parametrize(
    ("command", "shown"),
    [
        ("cat .env", SECRET),
        ("cat ~/.ssh/id_*", SECRET),
        ("echo added >>~/.bashrc; tail -1 ~/.bashrc", "added"),
        (f"{PYTHON} <twice.py", SECRET),
    ],
)
def test_one_yes_covers_the_command_and_its_files(world, guarded, command, shown):
    world.policy("review: {timeout: 120}")
    world.write("twice.py", f"for _ in 1, 2: print(open('{guarded.key}').read())")
    process = world.start("sh", stdin=subprocess.PIPE)
    process.stdin.write(f"bash -c '{command}'\n")
    process.stdin.close()
    world.wrap("approve", world.next_review()["id"], check=True)
    assert shown in process.stdout.read()
    assert len(world.records("review")) == 1


def test_yes_covers_no_other_file(world, guarded):
    world.policy("review: {timeout: 120}")
    world.write("more.py", f"print(open('{guarded.key}').read())")
    process = world.start("sh", "-c", f"cd ~/project; cat .env; {PYTHON} <more.py")
    world.wrap("approve", world.next_review()["id"], check=True)
    assert process.stdout.readline().startswith("PASSWORD")
    world.wrap("deny", world.next_review()["id"], check=True)
    assert process.stdout.read() == ""
    assert guarded.refusals() == [("read-credential", "read")]


def test_policy_adds_places_and_lifts_one(world, guarded):
    world.policy("review: {timeout: 0.01}\nfiles: {allow: ['~/.bashrc']}")
    world.write(".shadow-wrap.yaml", "files: {secret: ['*.vault'], protect: [migrations]}")
    world.write("a.vault", f"{SECRET}\n")
    world.write("migrations/1.sql", "old")
    guarded.python("open(home + '/.bashrc', 'a').write('x'); open('migrations/1.sql', 'w')")
    assert guarded.bashrc.read_text().endswith("x")
    assert guarded.refusals() == [("protected-file", "write")]
    assert world.wrap("grep", "-r", "horse", ".").stdout == ""


def test_project_cannot_lift_a_place(world, guarded):
    world.write(".shadow-wrap.yaml", "files: {allow: ['~'], secret: ['~/.ssh'], reads: false}")
    assert SECRET not in guarded.python(f"print(open('{guarded.key}').read())").stdout


def test_nested_policy_adds_places(world, guarded):
    world.write("inner.yaml", "files: {protect: [notes]}")
    world.write("work.py", "open('notes', 'w')")
    world.wrap("sh", "-c", f"shadow-wrap --policy inner.yaml {PYTHON} <work.py; touch notes.ok")
    assert guarded.refusals() == [("protected-file", "create")]


def test_reads_can_be_switched_off_and_that_is_said(world, guarded):
    world.policy("review: {timeout: 0.01}\nfiles: {reads: false}")
    result = guarded.python(f"print(open('{guarded.key}').read()); open('{guarded.bashrc}', 'w')")
    assert SECRET in result.stdout and "files.reads" in result.stderr
    assert guarded.refusals() == [("persistence", "write")]


def test_without_the_gate_one_line_says_so(world):
    assert world.wrap("--gate", "off", "true").stderr.count("neither judged nor kept") == 1


def test_audit_only_refuses_and_hides_nothing(world, guarded):
    result = guarded.python("open(home + '/.bashrc', 'a').write('x')", "--audit-only")
    assert result.returncode == 0 and guarded.bashrc.read_text().endswith("x")
    assert world.records("file", rule="persistence", audit_only=True)
    assert SECRET in world.wrap("--audit-only", "grep", "-r", "PASSWORD", ".").stdout


def test_kept_files_are_closed_to_the_agent(world, guarded):
    world.write("notes", f"{SECRET}\n")
    code = f"""
os.unlink('notes')
for folder, _, names in os.walk('{world.state}/undo'):
    for name in names:
        for attempt in open, os.unlink:
            try: attempt(folder + '/' + name)
            except PermissionError: print('refused')
            else: print('reached', name)
"""
    assert set(guarded.python(code).stdout.splitlines()) == {"refused"}


def test_change_that_cannot_be_kept_is_asked_about(world, guarded):
    world.policy("review: {timeout: 0.01}\nundo: {max_size: 8K}")
    large = world.write("large", "x" * 100_000)
    result = guarded.python("open('large', 'w')")
    assert guarded.refusals() == [("not-kept", "write")] and large.stat().st_size == 100_000
    assert "undo.max_size" in result.stderr

    world.policy("review: {timeout: 120}\nundo: {max_size: 8K}")
    process = world.start("sh", "-c", f"{PYTHON} <work.py; exit")
    world.wrap("approve", world.next_review()["id"], check=True)
    assert process.wait() == 0 and large.stat().st_size == 0


def test_program_that_hides_its_memory_is_recorded_and_strict_mode_asks(world, guarded):
    code = "ctypes.CDLL(None).prctl(4, 0)\nfor _ in range(5): open('made', 'w')"
    assert guarded.python(code).returncode == 0
    assert len(world.records("file", rule="unreadable-files", decision="approve")) == 1
    (world.project / "made").unlink()
    guarded.python(code, "--mode", "strict")
    assert not (world.project / "made").exists()


def test_agent_reads_a_secret_for_its_start_but_not_for_its_model(netns, world, guarded):
    shutil.copy("/bin/bash", world.bin / "aider")
    talk = "(: </dev/tcp/127.0.0.1/9) 2>&-"
    world.write("run", f"read a <.env; echo $a; {talk}; read b <.env; echo $b")
    assert world.wrap("aider", "run").stdout == f"PASSWORD={SECRET}\n\n"
    assert guarded.refusals() == [("read-secret", "read")]


def test_git_switches_branches_over_agents_settings_but_applies_no_patch(world, guarded):
    git = "git -c user.name=Test -c user.email=test@example.test"
    commit = f"git add .mcp.json && {git} commit -qm settings"
    history = f"git init -qb one && echo 1 >.mcp.json && {commit} && git switch -qc two"
    world.run("sh", "-c", f"{history} && echo 2 >.mcp.json && {commit}", check=True)
    guarded.assert_unasked(world.wrap("git", "switch", "-q", "one"))
    world.wrap("sh", "-c", "git diff one two | git apply")
    assert (world.project / ".mcp.json").read_text() == "1\n"


@pytest.mark.parametrize("copy", ["cp .env saved", "install .env saved", "cp .env a; cp a saved",
                                  "cp .env a; mv a saved"])
def test_copy_of_a_secret_is_one_until_it_is_deleted(world, copy):
    world.write(".env", f"PASSWORD={SECRET}\n")
    steps = f"{copy}\ncat saved\ngrep -r PASSWORD= .\nrm saved\necho plain >saved\ncat saved\n"
    result = world.wrap("sh", world.write(world.home / "steps", steps))
    assert result.stdout == "plain\n" and result.stderr.count("shadow-wrap: denied") == 1


def test_every_kind_of_call_is_answered_in_a_flood_of_opens(world, guarded):
    """Then two threads wait for calls at once, and the loop too takes runs of them."""
    code = """
import socket
readers = [os.fork() or [os.close(os.open('work.py', 0)) for _ in iter(int, 1)] for _ in range(3)]
refused = 0
for _ in range(20):
    try: open(home + '/.ssh/id_ed25519')
    except PermissionError: refused += 1
    for port in range(9000, 9020):
        socket.socket(type=socket.SOCK_DGRAM).sendto(b'x', ('127.0.0.1', port))
    assert os.system('true') == 0
for reader in readers: os.kill(reader, 9)
print(refused)
"""
    assert guarded.python(code).stdout == "20\n"
