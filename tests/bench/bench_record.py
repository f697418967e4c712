"""What it costs to record one act: redaction, JSON, the hash, the lock and the write.

Each round appends a few thousand lines in one process, beside bare writes of a short line's size.
Times are for 1,000 lines, so milliseconds read as microseconds a line.
"""

import json
import os
import shutil
import subprocess
from pathlib import Path

from support.world import BUILD
from timing import bench_world, interleave, report


def report_false_hits(corpus):
    commands = [json.loads(line)["command"] for line in corpus.read_text().splitlines()]
    data = "\0".join([*commands, ""]).encode()
    redacted = subprocess.check_output([BUILD / "bench/redact_lines"], input=data).split(b"\0")
    changed = [after for before, after in zip(commands, redacted) if before.encode() != after]
    print(f"\nRedaction changes {len(changed)} of {len(commands)} ordinary commands")


def main():
    if os.environ.get("CORPUS"):
        report_false_hits(Path(os.environ["CORPUS"], "ordinary.jsonl"))
    with bench_world() as world:
        program = shutil.copy(BUILD / "bench/record_append", world.bin)

        def appending(*arguments):
            return lambda: float(world.run(program, *arguments, check=True).stdout) * 1000

        contenders = {
            "bare write": appending("plain", 3000, 0),
            "an ordinary command": appending("record", 3000, 0),
            "the same in a burst": appending("burst", 3000, 0),
            "a command after a 38 KB prelude": appending("record", 200, 38000),
        }
        report("Recording 1,000 acts", interleave(contenders, 7), "bare write")


if __name__ == "__main__":
    main()
