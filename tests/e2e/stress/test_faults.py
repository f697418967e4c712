"""Nothing denied runs, nothing survives its session, nothing hangs, and the record verifies."""

import json
import os
import signal
import subprocess
import time

import pytest

from support.racer import race
from support.world import PYTHON, children_of, wait_for

PATIENT = ["--review-timeout", "600"]

STORM = r"""
#include <stdlib.h>
#include <unistd.h>
/* 64 lines of descent, in which each process forks, leaves its session and ends. Each line stops
 * by itself after 20,000 generations, and then holds descriptor 3 open. */
int main(int argc, char **argv)
{
    for (int i = 0; i < 64; i++) {
        if (fork() != 0) continue;
        for (int left = 20000; left; left--) {
            if (fork() > 0) _exit(0);
            setsid();
            usleep(2000);
        }
        sleep(600);
        _exit(0);
    }
    usleep(atoi(argv[1]));
    execlp("forbidden", "forbidden", "denied", NULL);
}
"""


def test_fork_storm_under_a_denial(world, cell, chance, rounds):
    world.compile("storm", STORM)
    delays = [chance.randrange(30000) for _ in range(2 * rounds)]
    # cat ends only when the last process of that storm has.
    world.write("steps", "".join(f"storm {delay} 3>&1 | cat\n" for delay in delays))
    assert world.wrap("sh", "steps").returncode == 0
    assert len(world.records("exec", decision="deny")) == len(delays)
    cell.assert_sound()


def test_reused_pid_is_not_taken_for_the_process_that_had_it(world, cell, rounds):
    world.write("parent", "setsid sleep 601 &\necho $$\nread line\nexec forbidden denied\n")
    world.write("steps", "while read line; do sh parent; echo killed; done")
    process = world.start("sh", "steps", stdin=subprocess.PIPE)
    bystanders, reused = [], 0
    # Now and then a new thread of the supervisor's gets the pid first.
    while reused < 3 * rounds:
        assert len(bystanders) < 10 * rounds
        print("\n", file=process.stdin, flush=True)
        pid = int(process.stdout.readline())
        process.stdout.readline()
        wait_for(lambda: not {pid, pid + 1} & set(cell.inmates()), "the pids to be free")
        # Give the same pids to the user's processes outside the tree. The counter is the cell's.
        cell.as_root("sh", "-c", f"echo {pid - 1} >/proc/sys/kernel/ns_last_pid")
        bystanders.append(world.spawn("sh", "-c", "echo $$; exec sleep 600"))
        reused += int(bystanders[-1].stdout.readline()) == pid
    process.communicate()
    assert all(bystander.poll() is None for bystander in bystanders)
    for bystander in bystanders:
        os.kill(children_of(bystander.pid)[0], signal.SIGKILL)
    cell.assert_sound()


@pytest.mark.release_only
def test_500_reviews_are_open_while_other_calls_flow(world, cell, chance):
    world.stand_ins("review: {max_open: 500}\n")
    many = "i=0; while [ $i -lt 500 ]; do doubtful held$i & i=$((i + 1)); done"
    world.write("steps", f"{many}\nread x\n/bin/echo flowing\ndoubtful denied\necho $?\nread x\n")
    process = world.start(*PATIENT, "sh", "steps", stdin=subprocess.PIPE, stderr=subprocess.DEVNULL)
    wait_for(lambda: len(world.records("review")) == 500, "500 reviews")
    print(file=process.stdin, flush=True)
    assert process.stdout.readline() + process.stdout.readline() == "flowing\n137\n"

    chosen = chance.sample(world.open_reviews(), 10)
    for review in chosen:
        world.wrap("approve", review["id"], check=True)
    names = sorted(review["content"].split()[1] for review in chosen)
    wait_for(lambda: len(list(world.project.glob("held*"))) == len(names), "the approved ones")
    process.communicate()
    assert sorted(path.name for path in world.project.glob("held*")) == names
    cell.assert_sound()


def test_callers_die_or_are_signalled_while_held(world, cell, chance, rounds):
    code = """
import json, os, signal, sys, time
for number, (pause, name) in enumerate(json.load(open('plan'))):
    pid = os.fork()
    if pid == 0:
        signal.signal(signal.SIGUSR1, lambda *_: None)
        try: os.execvp('doubtful', ['doubtful', f'denied{number % 7}'])
        finally: os._exit(1)
    time.sleep(pause)
    for sent in (name, 'SIGCONT', 'SIGKILL'):
        os.kill(pid, getattr(signal, sent))
    os.waitpid(pid, 0)
print(flush=True)
input()
"""
    names = ["SIGKILL", "SIGTERM", "SIGSTOP", "SIGUSR1", "SIGWINCH"]
    plan = [(chance.random() / 200, chance.choice(names)) for _ in range(100 * rounds)]
    world.write("plan", json.dumps(plan))
    world.write("agent.py", code)
    options = {"stdin": subprocess.PIPE, "stderr": subprocess.DEVNULL}
    process = world.start(*PATIENT, PYTHON, "agent.py", **options)
    process.stdout.readline()
    wait_for(lambda: not world.open_reviews(), "every question to be withdrawn")
    process.communicate("\n")
    assert process.returncode == 0 and world.records("review")
    cell.assert_sound()


@pytest.mark.parametrize("level", [[], ["--jail"]], ids=["supervised", "jail"])
def test_sigkill_of_our_processes_at_random_moments(world, cell, chance, rounds, level):
    busy = "setsid sleep 600 & forbidden denied; doubtful denied; /bin/true"
    world.write("steps", f"for i in $(seq 200); do {busy}; done; exec sleep 600")
    world.wrap("true", check=True)

    def ours(pid):
        """The guardian, the supervisor and a jail's init, as far as they exist yet."""
        found = []
        for child in children_of(pid):
            with open(f"/proc/{child}/cmdline", "rb") as file:
                if file.read().startswith(world.binary.encode()):
                    found += [child, *ours(child)]
        return found

    def pick(process):
        try:
            return chance.choice(ours(process.pid))
        except (OSError, IndexError):
            return None

    for _ in range(5 * rounds):
        process = world.start(*level, "sh", "steps", stderr=subprocess.DEVNULL)
        time.sleep(chance.random() / 20)
        os.kill(wait_for(lambda: pick(process), "the wrapper"), signal.SIGKILL)
        process.wait()
        wait_for(lambda: not cell.inmates(), "every process to end")
    cell.assert_sound()


def test_moved_log_is_made_again_and_a_removed_one_stops_all(world, cell, chance, rounds):
    world.write("steps", "while read line; do forbidden denied; /bin/echo $line; done")
    process = world.start("sh", "steps", stdin=subprocess.PIPE, stderr=subprocess.DEVNULL)
    for number in range(10 * rounds):
        print(number, file=process.stdin, flush=True)
        assert process.stdout.readline() == f"{number}\n"
        assert world.records("exec", argv=["/bin/echo", str(number)])
        if number == 0 or chance.random() < 0.5:
            world.log.rename(world.home / f"moved{number}")
    world.log.unlink(missing_ok=True)
    for moved in world.home.glob("moved*"):
        moved.unlink()
    assert process.communicate("unrecorded\n")[0] == ""
    assert not list(world.project.glob("denied*"))


@pytest.mark.release_only
def test_descriptor_exhaustion_fails_closed(world, cell, chance, rounds):
    many = "for i in $(seq 40); do doubtful denied$i & done"
    world.write("steps", f"{many}\nsleep 0.1; setsid sleep 600 & forbidden denied; exit 0\n")
    for limit in chance.sample(range(5, 50), min(45, 6 * rounds)):
        command = ["prlimit", f"--nofile={limit}", world.binary, "--review-timeout", "1"]
        world.run(*command, "sh", "steps")
        wait_for(lambda: not cell.inmates(), f"every process to end, at a limit of {limit}")
    world.wrap("true", check=True)
    cell.assert_sound()


@pytest.mark.release_only
def test_denied_program_never_runs_however_it_is_raced(world, cell, rounds):
    caught = race(world, 1000 * rounds)
    assert caught, "the race was never won, so the test shows nothing"
    cell.assert_sound()
