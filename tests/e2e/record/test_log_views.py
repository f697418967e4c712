"""`shadow-wrap log` for people and for other programs."""

import json

import pytest

from support.world import PATIENCE


@pytest.fixture
def history(world):
    """Two sessions, the second with a nested denial."""
    world.stand_ins()
    world.write("inner.sh", "/bin/echo inner\nforbidden made\n")
    world.wrap("/bin/echo", "first")
    world.wrap("sh", "-c", "/bin/echo outer; sh inner.sh; true")
    return [record["session"] for record in world.records("session_start")]


def log(world, *options):
    return world.wrap("log", *options, check=True).stdout.splitlines()


def handwritten(world, *records):
    common = {"v": 1, "ts": "2026-03-01T09:30:00.125Z", "session": "s1", "exe": "/usr/bin/curl"}
    text = "".join(json.dumps({**common, "seq": n, **r}) + "\n" for n, r in enumerate(records))
    return world.write("handwritten", text)


def test_filters(world, history):
    [denial] = log(world, "--denied")
    assert "DENIED forbidden made" in denial and "a forbidden stand-in" in denial
    assert log(world, "--grep", "FORBIDDEN MADE", "--type", "exec") == [denial]
    assert {line.split()[2] for line in log(world, "--session", history[0][:8])} == {history[0][:8]}
    assert {line.split()[2] for line in log(world, "--session", "last")} == {history[1][:8]}
    assert log(world, "--since", "1h") == log(world) and not log(world, "--since", "2999-01-01")
    assert log(world, "--json") == world.log.read_text().splitlines()


def said(world, *options):
    """Each line without its time and session, and with single spaces."""
    return [" ".join(line.split()[3:]) for line in log(world, *options)]


def test_each_step_is_one_line_and_all_shows_every_program(world):
    world.stand_ins()
    world.write("build.sh", "/bin/echo a; /bin/echo b; forbidden made; true\n")
    world.wrap("sh", world.write("agent.sh", "sh build.sh; doubtful made; true"), check=True)

    lines = [line.split(" (rule ")[0].split("  (")[0] for line in said(world)]
    assert lines[1:4] == [
        "step 1 sh build.sh",
        "exec DENIED forbidden made [a forbidden stand-in",
        "step 2 DENIED doubtful made [a doubtful stand-in",
    ]
    assert "; nobody answered]" in said(world)[3] and len(lines) == 5
    assert lines[4].startswith("end finished, exit 0, having carried on after 2 denials")
    assert "exec /bin/echo b" in said(world, "--all")


def test_a_step_says_what_it_changed_and_where_it_connected(world):
    act = {"step": 7, "pid": 9, "decision": "approve", "by": "rule"}
    path = handwritten(
        world,
        {"type": "exec", **act, "argv": ["bash", "-c", "prelude; make"], "content": "make"},
        {"type": "connect", **act, "host": "a.example"},
        {"type": "changes", "step": 7, "command": "make", "created": 2, "deleted": 1},
        {"type": "changes", "step": 8, "command": "Edit a.c", "modified": 1},
    )
    assert said(world, "--log", path) == [
        "step 7 make (created 2 files, deleted 1 file; connected to a.example)",
        "step 8 Edit a.c (changed 1 file)",
    ]


@pytest.mark.release_only
@pytest.mark.parametrize("agent", ["codex", "claude"])
def test_a_real_agents_session_reads_as_its_steps(world, agents, agent):
    world.stand_ins()
    world.wrap(*getattr(agents, agent)(["ls -a | wc -l", "forbidden b", "uname"]), check=True)
    steps = [line.split(" ", 2)[2] for line in said(world) if line.startswith("step")]
    commands = [step.split(" [")[0].replace("bash: ", "") for step in steps]
    assert commands == ["ls -a | wc -l", "DENIED forbidden b", "uname"]
    assert "commands of its own: " in said(world)[1] and len(said(world)) == 6


def test_following_shows_each_step_as_it_comes(world):
    follower = world.start("log", "-f")
    session = world.start("sh", "-c", "/bin/echo hello; read line", stdin=-1)
    assert " start " in follower.stdout.readline()
    assert follower.stdout.readline().endswith("step 1   /bin/echo hello\n")
    session.communicate("\n", PATIENCE)
    assert " finished, exit 0" in follower.stdout.readline()


def test_the_tree_shows_who_started_what(world, history):
    def outline(*options):
        lines = log(world, "--tree", "--session", "last", *options)
        return [(line.index("─") // 3, line.split("─ ")[1].split()[1:3]) for line in lines[1:]]

    assert outline("--type", "exec") == [
        (0, ["sh:", "/bin/echo"]),
        (1, ["/bin/echo", "outer"]),
        (1, ["sh", "inner.sh"]),
        (2, ["/bin/echo", "inner"]),
        (2, ["DENIED", "forbidden"]),
    ]
    assert [words[0] for _, words in outline("--denied")] == ["sh:", "sh", "DENIED"]


def test_hosts_are_summed_by_host_and_program(world):
    api = {"host": "api.example.com", "address": "192.0.2.1", "port": 443}
    path = handwritten(
        world,
        {"type": "connect", **api, "decision": "approve"},
        {"type": "connect", **api, "decision": "deny"},
        {"type": "close", **api, "bytes_out": 1000, "bytes_in": 20},
        {"type": "close", **api, "bytes_out": 500, "bytes_in": 2},
        {"type": "connect", "address": "192.0.2.9", "port": 22, "exe": "/usr/bin/ssh"},
        {"type": "repeated", "address": "192.0.2.9", "port": 22, "count": 4},
    )
    assert [line.split() for line in log(world, "--hosts", "--log", path)[1:]] == [
        ["api.example.com", "curl", "2", "1", "1.5", "kB", "22", "B"],
        ["192.0.2.9", "ssh", "5", "0", "-", "-"],
    ]
    assert json.loads(log(world, "--hosts", "--json", "--log", path)[0])["bytes_out"] == 1500


def test_a_real_connection_is_listed(world, backend):
    world.wrap("curl", "-s", backend.url, check=True)
    assert log(world, "--type", "connect")[0].endswith(f"curl -> 127.0.0.1:{backend.port}")
    assert log(world, "--hosts")[1].split()[:3] == ["127.0.0.1", "curl", "1"]


def test_ocsf_events_have_what_their_classes_require(world, history):
    connection = {"type": "connect", "host": "a.example", "port": 443}
    others = [{"type": kind} for kind in ("lockdown", "changes", "tool", "unknown")]
    path = handwritten(world, connection, *others)
    lines = log(world, "--format", "ocsf") + log(world, "--format", "ocsf", "--log", path)
    events = [json.loads(line) for line in lines]
    required = {1007: "process", 2004: "finding_info", 4001: "dst_endpoint", 6002: "app"}
    required.update({1001: "file", 6003: "api"})

    assert {event["class_uid"] for event in events} == set(required)
    for event in events:
        assert event["type_uid"] == event["class_uid"] * 100 + event["activity_id"]
        assert event["category_uid"] == event["class_uid"] // 1000
        assert event[required[event["class_uid"]]] and event["metadata"]["product"]["name"]
        assert event["time"] > 1e12 and 1 <= event["severity_id"] <= 5
    [denied] = [event for event in events if event.get("action_id") == 2]
    assert denied["process"]["cmd_line"] == "forbidden made" and denied["disposition_id"] == 2


def test_ocsf_says_what_happened_and_invents_nothing(world):
    path = handwritten(
        world,
        {"type": "exec", "decision": "deny", "late": True, "score": 90},
        {"type": "upload", "host": "a.example", "bytes_out": 5},
        {"type": "protected_file", "path": "/p/.envrc"},
        {"type": "deviation", "target": "/etc/hosts"},
        {"type": "fleet", "event": "quarantine"},
        {"type": "file", "access": "rename", "path": "/p/a", "to": "/p/b", "decision": "deny"},
    )
    events = map(json.loads, log(world, "--format", "ocsf", "--log", path))
    late, upload, protected, deviation, quarantine, file = events
    assert (late["action_id"], late["disposition_id"]) == (1, 15)
    assert upload["traffic"] == {"bytes_out": 5} and "duration" not in upload
    assert protected["evidences"][0]["file"]["path"] == "/p/.envrc"
    assert (deviation["class_uid"], deviation["severity_id"]) == (2004, 3)
    assert (quarantine["finding_info"]["title"], quarantine["severity_id"]) == ("quarantine", 4)
    assert (file["type_uid"], file["file_result"]["name"], file["action_id"]) == (100105, "b", 2)


def test_following_starts_before_the_log_exists_and_ends_with_its_reader(world):
    follower = world.start("log", "-f", "--type", "exec")
    world.wrap("/bin/echo", "hello")
    assert follower.stdout.readline().endswith("/bin/echo hello\n")
    follower.stdout.close()
    follower.wait(PATIENCE)


def test_damaged_lines_are_counted_and_the_rest_is_shown(world):
    path = handwritten(world, {"type": "exec", "argv": ["ls", 5], "decision": 1})
    world.write(path, b"\0\xff\n" + b"x" * (1 << 20) + b"\n" + path.read_bytes())
    result = world.wrap("log", "--log", path, check=True)
    assert len(result.stdout.splitlines()) == 1 and "2 line(s) are not records" in result.stderr


@pytest.mark.parametrize(
    "options, cause",
    [
        (["--format", "xml"], "text, json or ocsf"),
        (["--since", "yesterday"], "--since takes"),
        (["--tree", "-f"], "choose one"),
        (["--session", "nope"], "no session 'nope'"),
        (["--log", "missing"], "no log at"),
        (["verify", "--key", "12"], "64"),
    ],
)
def test_mistakes_are_explained(world, options, cause):
    world.write(world.log, "")
    result = world.wrap("log", *options)
    assert result.returncode == 2 and cause in result.stderr


def test_a_script_can_fail_on_a_denial(world):
    world.stand_ins()
    assert world.wrap("log", "--fail-if-denied").returncode == 2
    world.wrap("--audit-only", "forbidden", "a", check=True)
    assert world.wrap("log", "--fail-if-denied").returncode == 0
    world.wrap("forbidden", "b")
    listed = world.wrap("log", "--fail-if-denied")
    assert listed.returncode == 1 and "forbidden b" in listed.stdout
    world.wrap("true", check=True)
    assert world.wrap("log", "--fail-if-denied", "--session", "last").returncode == 0
