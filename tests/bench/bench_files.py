"""What holding, judging and keeping files costs, with the default policy.

A figure is the median of the rounds' ratios, start-up included. "The gate alone" lets each held
call go on unread, and strace stops at the same calls. SECTIONS=opens,search picks some.
"""

import contextlib
import json
import os
import shutil
import subprocess
import time
from pathlib import Path

from timing import STRACE, bench_world, interleave, report, show

from support.netns import private_network
from support.world import BUILD, IS_ROOT, PYTHON, children_of

MAKE_TREE = """
import os, sys
top, count, text = sys.argv[1], int(sys.argv[2]), sys.argv[3]
for i in range(count):
    os.makedirs(f"{top}/d{i // 1000}/d{i // 50}", exist_ok=True)
    with open(f"{top}/d{i // 1000}/d{i // 50}/f{i}.js", "w") as file:
        file.write(f"// {text} {i}\\n" * 20)
"""


def make_tree(world, top, count, text="one"):
    world.run(PYTHON, "-c", MAKE_TREE, top, count, text, check=True, timeout=600)


def compare(world, title, argv, rounds, prepare=lambda: None, floor=("floor",)):
    def contender(*words):
        def run():
            prepare()
            start = time.perf_counter()
            world.run(*words, *argv, check=True, timeout=600)
            return time.perf_counter() - start

        return run

    contenders = {
        "bare": contender(),
        "the gate alone": contender(*floor),
        "shadow-wrap": contender(world.binary),
        "strace": contender(*STRACE),
    }
    report(title, interleave(contenders, rounds), "bare", "strace")


def opens(world):
    def contender(*words):
        return lambda: float(world.run(*words, "storm", "open", 20000, path, check=True).stdout)

    file = world.write("src/parser/main.c", "")
    for kind, path in (("an absolute", file), ("a relative", file.relative_to(world.project))):
        contenders = {"bare": contender(), "the gate alone": contender("floor")}
        contenders["shadow-wrap"] = contender(world.binary)
        report(f"20,000 opens of {kind} path", interleave(contenders, 9), "the gate alone")


def checkout(world):
    world.write(world.home / ".gitconfig", "[user]\nname = Test\nemail = test@example.test\n")
    world.run("git", "init", "-q", "-b", "one", check=True)
    for branch in "one", "two":
        make_tree(world, "src", 5000, branch)
        script = f"git checkout -qB {branch} && git add . && git -c gc.auto=0 commit -qm {branch}"
        world.run("sh", "-c", script, check=True)
    compare(world, "git checkout across 5,000 files", ["git", "checkout", "-q", "-"], 7)


def npm(world):
    names = [f"package{number}" for number in range(40)]
    for name in names:
        make_tree(world, world.home / name, 100)
        world.write(world.home / name / "package.json", f'{{"name": "{name}", "version": "1.0.0"}}')
        world.run("tar", "czf", f"{name}.tgz", "-C", world.home, name, check=True)
    world.write("package.json", json.dumps({"dependencies": {n: f"file:{n}.tgz" for n in names}}))
    quiet = ["--offline", "--no-audit", "--no-fund", "--no-update-notifier"]
    world.run("npm", "install", *quiet, check=True, timeout=600)
    compare(world, "npm ci of 4,000 files, from a local cache", ["npm", "ci", *quiet], 3)


def python_tests(world):
    test = "def test_{}(tmp_path):\n    (tmp_path / 'a').write_text(json.dumps([1]))\n"
    for number in range(30):
        tests = "".join(test.format(index) for index in range(10))
        world.write(f"tests/test_{number}.py", "import asyncio, json, sqlite3\n" + tests)
    compare(world, "A Python suite of 300 tests", [PYTHON, "-m", "pytest", "-q"], 5)


def search(world):
    make_tree(world, "src", 100_000)
    command = ["rg", "-l", "one 99999", "."]
    compare(world, "rg over 100,000 files", command, 5, floor=("floor", "-j"))


def removal(world):
    make_tree(world, "original", 10_000)

    def prepare():
        world.run("cp", "-al", "original", "node_modules", check=True)

    remove = ["rm", "-rf", "node_modules"]
    compare(world, "rm -rf of 10,000 files in node_modules", remove, 5, prepare)


def memory(world):
    world.write("file", "")
    script = "storm open 900000 file; for i in $(seq 100000); do echo >>file; done; echo; read x"
    process = world.start("bash", "-c", script, stdin=subprocess.PIPE)
    process.stdout.readline()
    process.stdout.readline()
    pages = [
        int(Path(f"/proc/{pid}/statm").read_text().split()[1])
        for pid in [process.pid, *children_of(process.pid)]
    ]
    print("\nAfter a million file calls")
    show("Resident, guardian and supervisor", sum(pages) * os.sysconf("SC_PAGE_SIZE") / 2**20, "MB")


def main():
    wanted = os.environ.get("SECTIONS", "")
    for section in opens, checkout, npm, python_tests, search, removal, memory:
        if not wanted or section.__name__ in wanted.split(","):
            with private_network() if IS_ROOT else contextlib.nullcontext(), bench_world() as world:
                for program in ("storm", "floor"):
                    shutil.copy(BUILD / "bench" / program, world.bin)
                section(world)


if __name__ == "__main__":
    main()
