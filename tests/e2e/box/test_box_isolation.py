"""What a box has, and lacks, beside what it must still be able to do."""

import json
import os
import re
import signal
import socket
from pathlib import Path

import pytest

from support.world import descendants, is_alive, wait_for


def test_a_command_gets_the_streams_and_gives_its_status(anyone, engine):
    data = bytes(range(256)) * 2000
    result = anyone.wrap("box", "--", "sh", "-c", "cat; echo oh >&2; exit 3", input=data)
    said = result.stderr.splitlines()[engine.is_vm:]
    assert (result.returncode, result.stdout == data, said) == (3, True, [b"oh"])
    assert anyone.wrap("box", "--", "serve").returncode == 127


def test_nothing_of_the_users_is_inside(anyone):
    secret = anyone.write(anyone.home / "notes", "dummy-secret")
    script = f"""cat {secret}; ls {anyone.project}; env; ls -l /proc/self/fd/
        cat /proc/[12]/environ /proc/1/root{secret} /proc/[12]/mem; echo $USER$(id -un) ends"""
    with open(secret) as held:
        result = anyone.wrap("box", "--", "bash", "-c", script, env={"TOKEN": "dummy-secret"},
                             pass_fds=[held.fileno()])
    assert "dummy-secret" not in result.stdout and str(anyone.root) not in result.stdout
    assert result.stdout.endswith("box ends\n")


def test_the_system_is_read_only_even_for_root_and_the_rest_is_thrown_away(anyone):
    script = "for d in /usr /etc /tmp /work; do test -w $d && echo $d; done; touch a"
    assert anyone.wrap("box", "--", "sh", "-c", script).stdout == "/tmp\n/work\n"
    assert anyone.wrap("box", "--", "ls", "/work", check=True).stdout == ""


def test_files_last_from_call_to_call_and_processes_do_not(serve):
    box = serve(files={"/data/users.txt": "alice\nbob\n", "run.sh": "#!/bin/sh\necho ran\n"})
    assert box.out("grep -c '' /data/users.txt; ./run.sh; echo 6 > n; sleep 600 &") == "2\nran\n"
    assert box.call("python3", code="print(int(open('n').read()) * 7)")["stdout"] == "42\n"
    assert box.call("js", code="console.log(+fs.readFileSync('n') + 1)")["stdout"] == "7\n"
    assert "sleep" not in box.out("cat /proc/[0-9]*/comm; js -e 1")


def test_only_listed_programs_start_whatever_they_are_called(serve):
    box = serve(commands=["cp", "grep"])
    assert box.out("echo a | grep -c a; cp /usr/bin/cat grep") == "1\n"
    for command in ("cat /etc/passwd", "./grep /etc/passwd", "exec -a grep cat /etc/passwd",
                    "/lib*/ld-linux-*.so.? /usr/bin/cat /etc/passwd", "env cat /etc/passwd"):
        result = box.bash(command)
        assert result["isError"] and result["stdout"] == ""
        assert "is not among this box's commands" in result["stderr"], command
    assert "no tool called python3: `shadow-wrap box" in box.call("python3", code="1")["stderr"]


def test_a_program_installed_elsewhere_can_be_granted(world, serve):
    world.write(world.bin / "greet", Path("/usr/bin/echo").read_bytes(), 0o755)
    assert serve(commands=["greet"]).out("greet hello") == "hello\n"


def test_nothing_slips_out_of_the_tracers_sight(world, serve):
    probe = world.compile("probe", r"""
        #include <sched.h>
        #include <signal.h>
        #include <stdio.h>
        #include <sys/syscall.h>
        #include <unistd.h>
        static int starts(long flags) {
            long pid = syscall(SYS_clone, flags | SIGCHLD, 0, 0, 0, 0);
            if (pid == 0) _exit(0);
            return pid > 0;
        }
        static void exit_quietly(int number) { _exit(0); }
        int main(void) {
            printf("%d%d%d", starts(0), starts(CLONE_UNTRACED), starts(CLONE_NEWUSER));
        #ifdef __x86_64__
            long pid = 20; /* getpid, by the 32-bit way in, where the kernel has one */
            signal(SIGSEGV, exit_quietly);
            fflush(stdout);
            __asm__ volatile("int $0x80" : "+a"(pid) : : "memory");
            if (pid > 0) printf("32");
        #endif
        }""")
    assert serve(commands=[str(probe)]).out("probe") == "100"


def test_a_box_that_signals_its_tracer_never_runs_unwatched(serve):
    box = serve()
    box.bash("kill -9 $PPID")
    assert "not among" in box.bash("perl -e 1")["stderr"]


def test_a_command_sets_its_own_limits_and_not_the_tracers(serve):
    box = serve()
    code = "import os, resource as r; r.prlimit({}, r.RLIMIT_NOFILE, (30, 30))"
    assert not box.call("python3", code=code.format(0))["isError"]
    assert "PermissionError" in box.call("python3", code=code.format("os.getppid()"))["stderr"]


def test_a_tool_outside_the_system_runs_by_its_path(world, serve):
    path = world.write(world.home / "tool.sh", "#!/bin/sh\necho ran\n", 0o755)
    box = serve(tools=[{"name": "own", "description": "Runs", "command": [str(path)]}])
    assert box.call("own")["stdout"] == "ran\n"


def test_a_seeded_file_may_lie_in_a_copy_on_write_mount_only(world, serve, folder):
    box = serve(mounts=[{**folder, "mode": "copy-on-write"}], files={"a.txt": "b\n", "new": "c\n"})
    assert box.out("echo d >> a.txt; cat a.txt new") == "b\nd\nc\n"
    world.policy(json.dumps({"box": {"mounts": [folder], "files": {"new": ""}}}))
    assert "make that mount copy-on-write" in world.wrap("box", "--", "true").stderr


@pytest.fixture
def folder(world):
    world.write(world.home / "outside", "dummy-secret")
    for name in ("a.txt", "keys/site.pem", "secret.conf", "private/b.txt", ".git/config"):
        world.write(name, "dummy-secret" if name != "a.txt" else "a\n")
    (world.project / "up").symlink_to("../outside")
    (world.project / "absolute").symlink_to(world.home / "outside")
    (world.project / "alias").symlink_to("keys/site.pem")
    return {"from": str(world.project), "to": "/work"}


@pytest.mark.parametrize("mode, inside, outside", [
    ("read-only", "a\n", "a\n"), ("read-write", "b\n", "b\n"), ("copy-on-write", "b\n", "a\n")])
def test_a_mount_keeps_its_mode_and_nothing_leads_out(world, serve, folder, mode, inside, outside):
    box = serve(mounts=[{**folder, "mode": mode}])
    box.bash("echo b > a.txt; echo b > up; echo b > absolute")
    assert box.out("cat a.txt") == inside
    assert (world.project / "a.txt").read_text() == outside
    assert "dummy" not in box.bash("cat up absolute ../outside /work/../outside")["stdout"]
    assert (world.home / "outside").read_text() == "dummy-secret"


@pytest.mark.parametrize("mode", ["read-only", "copy-on-write"])
def test_refused_files_cannot_be_read_and_hidden_ones_are_absent(world, serve, folder, mode):
    box = serve(mounts=[{**folder, "mode": mode}], refuse=["*.pem", ".git/**"],
                hide=["secret.conf", "private"],
                files={"/x/a.pem": "dummy-secret", "/x/secret.conf": "dummy-secret"})
    kernel = tuple(map(int, re.findall(r"\d+", os.uname().release)[:2]))
    listed = box.out("ls . /x" if kernel >= (6, 6) else "ls -I private . /x")
    assert listed.split() == ".: a.txt absolute alias keys up /x: a.pem".split()
    for path in ("keys/site.pem", "alias", ".git/config", "/x/a.pem"):
        assert "Permission denied" in box.bash(f"cat {path}")["stderr"]
    assert "dummy" not in box.bash("mv keys moved; grep -r dummy . /x")["stdout"]
    assert box.bash("touch new")["isError"] == (mode == "read-only")
    assert (world.project / "secret.conf").exists()


def test_a_read_write_mount_refuses_and_says_that_it_cannot_hide(world, serve, folder):
    mounts = [{**folder, "mode": "read-write"}]
    box = serve(mounts=mounts, refuse=["keys/*.pem"])
    box.bash("echo x > keys/site.pem; rm -rf keys; mv keys moved; echo new > keys/other")
    assert (world.project / "keys/site.pem").read_text() == "dummy-secret"
    assert (world.project / "keys/other").exists()

    world.policy(json.dumps({"box": {"mounts": mounts, "hide": ["secret.conf"]}}))
    result = world.wrap("box", "--", "touch", "ran")
    assert (result.returncode, "cannot hide" in result.stderr) == (125, True)
    assert not (world.project / "ran").exists()


def test_a_socket_in_a_mounted_folder_does_not_lead_out(world, serve, folder):
    with socket.socket(socket.AF_UNIX) as server:
        server.bind(str(world.project / "socket"))
        os.chmod(world.project / "socket", 0o777)
        server.listen()
        code = "import socket as s; s.socketpair(); print(1); s.socket(s.AF_UNIX).connect('socket')"
        assert world.run("python3", "-c", code).returncode == 0
        result = serve(mounts=[folder]).call("python3", code=code)
    assert (result["stdout"], "PermissionError" in result["stderr"]) == ("1\n", True)


def test_a_projects_policy_grants_a_box_nothing(world):
    world.write(".shadow-wrap.yaml", "box: {mounts: [{from: ~/}], limits: {commands: 1}}")
    assert world.wrap("box", "--", "ls", "/work", check=True).stdout == ""
    assert "box.limits.commands" in world.wrap("box", "--", "env", "true").stderr


@pytest.mark.parametrize("ending", [signal.SIGTERM, signal.SIGKILL])
def test_a_box_dies_with_its_starter(world, engine, ending):
    process = world.start("box", "--", "sh", "-c", "sleep 600 & echo up; sleep 600")
    assert process.stdout.readline() == "up\n"
    inside = descendants(process.pid)
    process.send_signal(ending)
    assert process.wait() == -ending and len(inside) >= (2 if engine.is_vm else 4)
    wait_for(lambda: not any(map(is_alive, inside)), "the box to end")
