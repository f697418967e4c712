"""Boxes by the thousand."""


def test_a_thousand_boxes_leave_no_process_mount_or_file(world):
    script = """
import ctypes, os, subprocess, sys
ctypes.CDLL(None).prctl(36, 1)  # PR_SET_CHILD_SUBREAPER: whatever is left becomes ours
def mounts():
    return open("/proc/self/mountinfo").read()
before = mounts()
for _ in range(1000):
    subprocess.run([sys.argv[1], "box", "--", "sh", "-c", ": >/tmp/a; sleep 600 &"], check=True)
print(mounts() == before, open(f"/proc/self/task/{os.getpid()}/children").read().split())
"""
    scratch = world.mkdir(world.root / "tmp")
    files = set(world.root.rglob("*"))
    result = world.run("python3", "-c", script, world.binary, env={"TMPDIR": str(scratch)},
                       check=True, timeout=600)
    assert result.stdout == "True []\n" and set(world.root.rglob("*")) == files
