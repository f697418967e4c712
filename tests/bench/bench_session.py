"""What supervision costs, with the default policy, scoring and the record on.

Contenders run in turn within each round, as an unprivileged user; a figure is the median of the
rounds' ratios. The storms time themselves, so start-up is not counted twice. "The gate alone" lets
each held call go on unread, and shows what the kernel charges. "Two empty hooks" is the bare agent
with `true` as its hook before and after each tool call. SECTIONS=execs,memory picks some.
"""

import contextlib
import functools
import json
import os
import shutil
import subprocess
import time
from pathlib import Path

from timing import STRACE, bench_world, interleave, report

from support.agents import Agents
from support.netns import private_network
from support.world import BUILD, IS_ROOT, REPO, children_of, node_tools

BWRAP = ["/usr/bin/bwrap", "--unshare-all", "--dev-bind", "/", "/"]
BWRAP_ALL = ["/usr/bin/bwrap", "--unshare-all", "--ro-bind", "/", "/", "--dev", "/dev"]
BWRAP_ALL += ["--proc", "/proc"]


def measured(world, *argv):
    return lambda: float(world.run(*argv, check=True, timeout=600).stdout.split()[-1])


def with_bpf(world):
    """Return a copy of the wrapper whose helper has the file capabilities."""
    directory = world.root / "capable"
    if not directory.exists():
        shutil.copytree(world.programs, directory, symlinks=True)
        helper = directory / "shadow-wrap-observe"
        subprocess.run(["setcap", "cap_bpf,cap_perfmon=ep", helper], check=True)
    return [directory / "shadow-wrap", "--observer", "bpf"]


def start_up(world):
    tools = node_tools() / "node_modules/.bin"
    commands = {"bare": [], "bwrap": BWRAP_ALL, "shadow-wrap": [world.binary]}
    commands["strace"] = ["/usr/bin/strace", *STRACE[1:]]
    contenders = {
        name: measured(world, "storm", "launch", 10, *words, "/bin/true")
        for name, words in commands.items()
    }
    if IS_ROOT:
        once = measured(world, "storm", "launch", 1, *with_bpf(world), "/bin/true")
        contenders["shadow-wrap with eBPF"] = lambda: time.sleep(0.2) or once()
        contenders["the same, straight after another"] = lambda: once() and once()
    others = {"codex sandbox": [tools / "codex", "sandbox", "--"], "srt": [tools / "srt"]}
    for name, words in others.items():
        trial = world.run(*words, "/bin/true")
        if trial.returncode == 0:
            contenders[name] = measured(world, "storm", "launch", 1, *words, "/bin/true")
        else:
            print(f"{name} does not run here: {trial.stderr.strip()[-200:]}")
    report("Start-up", interleave(contenders, 31), "bwrap")


def storm(world, title, *work):
    commands = {"bare": [], "bwrap": BWRAP, "shadow-wrap": [world.binary], "strace": STRACE}
    commands["the gate alone"] = ["floor"]
    contenders = {name: measured(world, *words, "storm", *work) for name, words in commands.items()}
    report(title, interleave(contenders, 15), "bare", "the gate alone", "strace")


def execs(world):
    storm(world, "2,000 execs", "exec", 2000)


def connects(world):
    storm(world, "20,000 loopback connects", "connect", 20000)


def bare_and_wrapped(world, title, argv, rounds, others=None):
    commands = {"bare": argv, "shadow-wrap": [world.binary, *argv], **(others or {})}
    contenders = {
        name: functools.partial(world.run, *words, check=True, timeout=600)
        for name, words in commands.items()
    }
    report(title, interleave(contenders, rounds), "bare")


def build(world):
    for source in (REPO / "base").rglob("*.[ch]"):
        world.write(source.relative_to(REPO), source.read_bytes())
    rules = "CFLAGS = -O2 -D_GNU_SOURCE -I.\n"
    rules += "all: $(patsubst %.c,%.o,$(wildcard base/*.c base/*/*.c))\n"
    world.write("Makefile", rules)
    make = ["make", "-sB", f"-j{os.cpu_count()}"]
    others = {"the gate alone": ["floor", "-j", *make]}
    bare_and_wrapped(world, "A parallel C build", make, 21, others)


def session(world, name, command, hook_options):
    world.write("main.c", "int main(void) { return 0; }\n")
    steps = ["ls -la", "cat main.c", "cc -O2 -o main main.c", "./main", "git status --short"] * 4
    with contextlib.closing(Agents(world)) as agents:
        argv = command(agents, steps)
        hooked = [*argv[:-1], *hook_options, argv[-1]]
        others = {"two empty hooks": hooked, "those and the gate alone": ["floor", *hooked]}
        bare_and_wrapped(world, f"A scripted {name} session of 20 commands", argv, 21, others)


def codex(world, sandbox="danger-full-access"):
    hook = '[{hooks=[{type="command",command="true"}]}]'
    setting = f"hooks={{PreToolUse={hook},PostToolUse={hook}}}"
    options = ["--dangerously-bypass-hook-trust", "-c", setting]
    session(world, f"Codex ({sandbox})", functools.partial(Agents.codex, sandbox=sandbox), options)


def codex_sandboxed(world):
    codex(world, "workspace-write")


def claude(world):
    hook = [{"hooks": [{"type": "command", "command": "true"}]}]
    settings = json.dumps({"hooks": {"PreToolUse": hook, "PostToolUse": hook}})
    session(world, "Claude Code", Agents.claude, ["--settings", settings])


def status_field(pid, name):
    lines = Path(f"/proc/{pid}/status").read_text().splitlines()
    return int(next(line for line in lines if line.startswith(name)).split()[1])


def idle(world):
    process = world.start("sh", "-c", "echo; read x", stdin=subprocess.PIPE)
    process.stdout.readline()
    ours = [process.pid, *children_of(process.pid)]

    def switches():
        return sum(status_field(pid, "voluntary_ctxt_switches") for pid in ours)

    time.sleep(6)  # The record is signed once, 5 s after its last line.
    before = switches()
    time.sleep(15)
    print(f"\nIdle\n  {switches() - before} wake-ups in 15 s")


def memory(world):
    """Nine events in a hundred are execs, and the rest connects."""
    batch = "storm exec 9000; storm connect 91000"
    script = f"echo; read x; {batch}; read x; for i in 1 2 3 4 5 6 7 8 9; do {batch}; done; read x"
    process = world.start("sh", "-c", script, stdin=subprocess.PIPE)
    process.stdout.readline()
    ours = [process.pid, *children_of(process.pid)]

    print("\nResident memory of the guardian and the supervisor")
    for events, lines in (("100,000", 2), ("1,000,000", 18)):
        print(file=process.stdin, flush=True)
        for _ in range(lines):
            process.stdout.readline()
        sizes = " + ".join(f"{status_field(pid, 'VmRSS') / 1024:.2f}" for pid in ours)
        print(f"  after {events:>9} events: {sizes} MB", flush=True)


def interruptions(world):
    commands = {"bare": [], "shadow-wrap": [world.binary]}
    print("\nConnects of 20,000 that fail with EINTR before they have begun, without SA_RESTART")
    for period_us in (10000, 1000):
        work = ["storm", "interrupted", 20000, period_us]
        counts = {name: int(measured(world, *words, *work)()) for name, words in commands.items()}
        print(f"  a signal every {period_us // 1000:>2} ms: {counts}")
    loop = ["dash", "-c", "for i in $(seq 1000); do /bin/true; done"]
    bare_and_wrapped(world, "1,000 execs from dash, which is traced", loop, 5)


def main():
    agents = [codex, codex_sandboxed, claude]
    wanted = os.environ.get("SECTIONS", "")
    if not IS_ROOT:
        print("The real agents run only in a network namespace, which needs root.")
        agents = []
    for section in start_up, execs, connects, build, *agents, idle, memory, interruptions:
        if not wanted or section.__name__ in wanted.split(","):
            with private_network() if IS_ROOT else contextlib.nullcontext(), bench_world() as world:
                for program in ("storm", "floor"):
                    shutil.copy(BUILD / "bench" / program, world.bin)
                section(world)


if __name__ == "__main__":
    main()
