"""A session on a terminal ends by saying what was refused and which hosts are new."""

import socket
import subprocess
import threading

from support.world import PYTHON, wait_for


def lines_after(terminal, command):
    """Return our lines that follow the command's own last word."""
    terminal.enter(f"clear; {command}; echo all $((1 + 1)) done")
    after = terminal.expect("all 2 done").rpartition("over\n")[2]
    terminal.tmux("send-keys", "-R", ";", "clear-history")
    return [line for line in after.splitlines() if line.startswith("shadow-wrap: ")]


def test_session_in_which_nothing_happened_ends_in_silence(world, terminal):
    assert lines_after(terminal, "shadow-wrap echo over") == []


def test_question_that_was_answered_late_is_not_called_unanswered(world, terminal):
    world.stand_ins()
    world.write("steps", "doubtful a; until [ -e answered ]; do sleep 0.05; done; echo over\n")

    def answer():
        (denial,) = wait_for(lambda: world.records("exec", decision="deny"))
        world.wrap("approve", denial["review"], check=True)
        world.write("answered", "")

    person = threading.Thread(target=answer)
    person.start()
    lines = lines_after(terminal, "shadow-wrap --review-timeout 0 sh steps")
    person.join()
    assert lines == ["shadow-wrap: refused `doubtful a`: a doubtful stand-in"]


def test_refusals_are_named_once_each_and_counted(world, terminal):
    world.stand_ins()
    world.write("steps", "forbidden a; forbidden a; doubtful b\n"
                         "for i in 1 2 3 4; do forbidden $i; done; echo over\n")
    lines = lines_after(terminal, "shadow-wrap sh steps")
    assert lines[:2] == [
        "shadow-wrap: refused `forbidden a`: a forbidden stand-in (2 times)",
        "shadow-wrap: refused `doubtful b`: a doubtful stand-in",
    ]
    assert "and 2 more" in lines[4] and "nobody answered" in lines[5] and len(lines) == 6
    assert "refused" not in world.wrap("sh", "steps").stderr


def test_host_is_new_once(netns, world, terminal):
    subprocess.run(["ip", "addr", "add", "192.0.2.1/32", "dev", "lo"], check=True)
    world.write("agent.py", "import socket\nsocket.create_connection(('192.0.2.1', 7000))\n"
                            "print('over')\n")
    command = f"shadow-wrap --allow-host 192.0.2.1:7000 {PYTHON} agent.py"
    with socket.create_server(("192.0.2.1", 7000)):
        assert lines_after(terminal, command) == ["shadow-wrap: new host: 192.0.2.1"]
        assert lines_after(terminal, command) == []
