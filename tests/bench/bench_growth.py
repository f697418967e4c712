"""Whether time and memory grow faster than the job.

Each job runs at one size and at ten times that, bare and supervised, in turn within each round. It
should take at most ten times as long, or as many times as it does bare. Memory is the supervisor's
peak. SECTIONS=files,processes picks some.
"""

import functools
import os
import shutil
import statistics
import subprocess
import time
from pathlib import Path

from timing import bench_world, interleave

from support.world import BUILD, PYTHON, children_of

ROUNDS = 3
CHANGE_FILES = """
import os, sys
names = [f"src/d{i // 100}/f{i}.js" for i in range(int(sys.argv[1]))]
for name in names:
    if sys.argv[2] == "gone":
        os.unlink(name)
        continue
    os.makedirs(os.path.dirname(name), exist_ok=True)
    with open(name, "w") as file:
        file.write(sys.argv[2] + name)
"""


def show_growth(title, small, large, unit, bare=None):
    """Take the measures of each round, at the two sizes."""

    def growth(low, high):
        return statistics.median(b / a for a, b in zip(low, high))

    sizes = f"{statistics.median(small):9.1f} to {statistics.median(large):9.1f} {unit}"
    beside = f" (bare {growth(*bare):.1f}, from {statistics.median(bare[0]):.0f})" if bare else ""
    print(f"  {title:<50} {sizes} {growth(small, large):6.1f} times{beside}", flush=True)


def milliseconds(times):
    return [seconds * 1000 for seconds in times]


def peak_mb(wrapper):
    status = Path(f"/proc/{children_of(wrapper.pid)[0]}/status").read_text()
    return int(status.split("VmHWM:")[1].split()[0]) / 1024


def compare(world, title, script, size, prepare=lambda count: None):
    """Run a shell script that takes the size as $1."""
    peaks = {size: [], 10 * size: []}

    def run(is_wrapped, count):
        prepare(count)
        argv = ["bash", "-c", f"{script}\necho done; read x; exit 0", "job", count]
        start = time.perf_counter()
        process = (world.start if is_wrapped else world.spawn)(*argv, stdin=subprocess.PIPE)
        assert process.stdout.readline() == "done\n"
        if is_wrapped:
            peaks[count].append(peak_mb(process))
        process.communicate("\n", timeout=600)
        return time.perf_counter() - start

    cases = [(is_wrapped, count) for is_wrapped in (True, False) for count in peaks]
    times = interleave({case: functools.partial(run, *case) for case in cases}, ROUNDS)
    small, large, *bare = (milliseconds(times[case]) for case in cases)
    show_growth(title.format(f"{size:,}"), small, large, "ms", bare)
    show_growth("  memory", *peaks.values(), "MB")


def files(world):
    change = world.write(world.home / "change.py", CHANGE_FILES)

    def prepare(count):
        world.run("rm", "-rf", "src", world.state / "undo", check=True)
        world.run(PYTHON, change, count, "old", check=True, timeout=600)

    def undo(count):
        prepare(count)
        world.wrap(PYTHON, change, count, "gone", check=True, timeout=600)
        start = time.perf_counter()
        world.wrap("undo", "--yes", check=True, timeout=600)
        return time.perf_counter() - start

    compare(world, "Rewriting {} files", f"{PYTHON} {change} $1 new", 2000, prepare)
    compare(world, "Deleting {} files", f"{PYTHON} {change} $1 gone", 2000, prepare)
    compare(world, "{} commands that each change a file",
            f"for f in src/*/*; do /bin/cp {change} $f; done", 200, prepare)
    times = interleave({count: functools.partial(undo, count) for count in (1000, 10000)}, ROUNDS)
    show_growth("Undoing 1,000 files", *map(milliseconds, times.values()), "ms")


def processes(world):
    stay = "for ((i = 0; i < $1; i++)); do sleep 600 & {} done; kill $(jobs -p); wait"
    compare(world, "{} programs, one after another", "storm exec $1 >/dev/null", 500)
    compare(world, "{} programs at once", stay.format(""), 200)
    compare(world, "The same, with a file written for each", stay.format("echo >f$i;"), 200)


def record(world):
    logs = {count: {"XDG_STATE_HOME": f"{world.home}/{count}"} for count in (5000, 50000)}
    for count, env in logs.items():
        world.run("record_append", "burst", count, 0, env=env, check=True)

    for words in (["log"], ["log", "verify"], ["/bin/true"]):
        peaks = {count: [] for count in logs}

        def run(count, words=words, peaks=peaks):
            command = ["/usr/bin/time", "-f", "%M", world.binary, *words]
            used = world.run(*command, env=logs[count], check=True).stderr.split()[-1]
            peaks[count].append(int(used) / 1024)

        times = interleave({count: functools.partial(run, count) for count in logs}, ROUNDS)
        title = f"shadow-wrap {' '.join(words)}, with 5,000 lines"
        show_growth(title, *map(milliseconds, times.values()), "ms")
        show_growth("  memory", *peaks.values(), "MB")


def main():
    wanted = os.environ.get("SECTIONS", "")
    for section in files, processes, record:
        if not wanted or section.__name__ in wanted.split(","):
            print(f"\nTen times the {section.__name__}")
            with bench_world() as world:
                for program in ("storm", "record_append"):
                    shutil.copy(BUILD / "bench" / program, world.bin)
                section(world)


if __name__ == "__main__":
    main()
