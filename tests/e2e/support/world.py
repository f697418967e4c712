"""A user with a fresh home and project, for whom the real binary is run."""

import contextlib
import functools
import json
import os
import shutil
import signal
import subprocess
import tempfile
import time
from pathlib import Path

REPO = Path(__file__).resolve().parents[3]
BUILD = Path(os.environ.get("SHADOW_TEST_BUILD", REPO / "build"))
SANITIZED = BUILD.name == "asan"
IS_ROOT = os.geteuid() == 0
NOBODY = 65534
PYTHON = "/usr/bin/python3"
# Generous, since it bounds only a failure and the machine may be loaded.
PATIENCE = int(os.environ.get("SHADOW_TEST_PATIENCE", 90))

# Stand-ins: harmless programs that this policy reviews or denies. Each creates its arguments.
STAND_IN_POLICY = """
rules:
  - {id: test-review, match: {program: doubtful}, decision: review, reason: a doubtful stand-in}
  - {id: test-deny, match: {program: forbidden}, decision: deny, reason: a forbidden stand-in}
"""


def wait_for(condition, what="the condition", timeout=PATIENCE):
    """Return the first true result of `condition`."""
    deadline = time.monotonic() + timeout
    while True:
        result = condition()
        if result:
            return result
        assert time.monotonic() < deadline, f"timed out waiting for {what}"
        time.sleep(0.02)


def process_state(pid):
    """Return the state letter, or None once the process is gone."""
    try:
        return Path(f"/proc/{pid}/stat").read_bytes().rpartition(b")")[2].split()[0].decode()
    except (OSError, IndexError):
        return None


def is_alive(pid):
    return process_state(pid) not in (None, "Z", "X")


def has_stopped(pid):
    """Each thread stops by itself, and works on until then."""
    states = {process_state(tid) for tid in os.listdir(f"/proc/{pid}/task")}
    return states - {None, "Z", "X"} == {"T"}


@contextlib.contextmanager
def stopped(pid):
    os.kill(pid, signal.SIGSTOP)
    try:
        wait_for(lambda: has_stopped(pid))
        yield
    finally:
        with contextlib.suppress(ProcessLookupError):
            os.kill(pid, signal.SIGCONT)


def only_reports_signals(pid):
    """It takes its own name a moment after it starts, but never has a signal for its end."""
    try:
        name, _, fields = Path(f"/proc/{pid}/stat").read_bytes().rpartition(b")")
    except OSError:
        return False
    return b"(shadow-" in name and fields.split()[35] == b"0"


def children_of(pid):
    """Return the children, but not the one that only tells the guardian of its group's signals."""
    children, threads = [], []
    # The process, or any of its threads, may end while we look.
    with contextlib.suppress(FileNotFoundError, ProcessLookupError):
        threads = list(Path(f"/proc/{pid}/task").iterdir())
    for thread in threads:
        with contextlib.suppress(FileNotFoundError, ProcessLookupError):
            children += map(int, (thread / "children").read_text().split())
    return [child for child in children if not only_reports_signals(child)]


def descendants(pid):
    return [found for child in children_of(pid) for found in [child, *descendants(child)]]


def where_they_wait(pid):
    """Describe each thread of a process and of its descendants, for the report of a hang."""
    lines = []
    for process in [pid, *descendants(pid)]:
        for thread in Path(f"/proc/{process}/task").glob("*"):
            with contextlib.suppress(OSError):
                name, place = ((thread / file).read_text().strip() for file in ("comm", "wchan"))
                lines.append(f"{process}/{thread.name} {name} {process_state(thread.name)} {place}")
    return "\n".join(lines)


def node_tools():
    """Return the directory where tests/package.json is installed."""
    script = REPO / "scripts/install-node-tools.sh"
    return Path(subprocess.check_output([script, "--where"], text=True).strip())


def scratch_directory():
    # Not under /tmp: Codex makes no helper links there, and a jail has a /tmp of its own.
    path = Path(tempfile.mkdtemp(prefix="sw-", dir="/var/tmp"))
    path.chmod(0o755)
    return path


def remove_directory(path):
    if not IS_ROOT:
        subprocess.run(["chmod", "-R", "u+rwX", path], stderr=subprocess.DEVNULL)
    subprocess.run(["rm", "-rf", "--one-file-system", "--", path])


def copy_programs():
    """Copy the build to a directory that any user can reach, and return it."""
    directory = scratch_directory()
    for program in BUILD.glob("shadow-wrap*"):
        shutil.copy2(program, directory / program.name, follow_symlinks=False)
    return directory


@functools.cache
def compiled(source, *flags):
    with tempfile.TemporaryDirectory() as directory:
        program = Path(directory, "program")
        command = ["cc", "-D_GNU_SOURCE", "-x", "c", "-", "-o", program, "-pthread", *flags]
        subprocess.run(command, input=source, text=True, check=True)
        return program.read_bytes()


class World:
    """Commands run as `uid`, in `project`, with `env` and nothing of the caller's environment."""

    def __init__(self, programs, uid=None):
        self.uid = (NOBODY if IS_ROOT else os.getuid()) if uid is None else uid
        self.root = scratch_directory()
        self.home = self.root / "home"
        self.project = self.home / "project"
        self.bin = self.root / "bin"
        self.reports = self.root / "sanitizer"
        self.state = self.home / ".local/state/shadow-wrap"
        self.log = self.state / "audit.jsonl"
        self.programs = programs
        self.binary = str(programs / "shadow-wrap")
        # Words put before every command, which run as the test's user and must exec the rest.
        self.prefix = []
        self.started = []
        self.env = {
            "HOME": str(self.home),
            "PATH": f"{self.bin}:{programs}:/usr/local/bin:/usr/bin:/bin",
            "SHELL": "/bin/bash",
            "LANG": "C.UTF-8",
            "TERM": "dumb",
        }
        if SANITIZED:
            # The leak checker uses ptrace at exit, which a gate or a jail may refuse.
            self.env["ASAN_OPTIONS"] = f"detect_leaks=0:log_path={self.reports}/asan"
            self.env["UBSAN_OPTIONS"] = f"print_stacktrace=1:log_path={self.reports}/ubsan"
        for directory in (self.project, self.bin, self.reports):
            self.mkdir(directory)

    def become(self, uid):
        """Hand all that was made so far to another user. Needs root."""
        self.uid = uid
        for directory in (self.home, self.bin, self.reports):
            subprocess.run(["chown", "-hR", f"{uid}:{uid}", directory], check=True)

    def own(self, path):
        if IS_ROOT:
            os.lchown(path, self.uid, self.uid)
        return path

    def mkdir(self, path):
        """Make a directory of the user's. A relative path is in the project."""
        path = self.project / path
        if not path.exists():
            self.mkdir(path.parent)
            path.mkdir()
            self.own(path)
        return path

    def write(self, path, content, mode=0o644):
        """Make a file of the user's. A relative path is in the project."""
        path = self.project / path
        self.mkdir(path.parent)
        path.write_bytes(content if isinstance(content, bytes) else content.encode())
        self.own(path).chmod(mode)
        return path

    def policy(self, text):
        """Write the user's policy file."""
        return self.write(self.home / ".config/shadow-wrap/policy.yaml", text)

    def stand_ins(self, more_policy=""):
        """Put `doubtful` and `forbidden` on PATH, with the policy that reviews and denies them."""
        for name in ("doubtful", "forbidden"):
            self.write(self.bin / name, Path("/usr/bin/touch").read_bytes(), 0o755)
        self.policy(STAND_IN_POLICY + more_policy)

    def compile(self, name, source, *flags):
        """Build C text into a program on PATH."""
        program = self.bin / name
        program.write_bytes(compiled(source, *flags))
        program.chmod(0o755)
        return program

    def command(self, argv):
        """Return the words that run `argv` as the user."""
        become = []
        if IS_ROOT and self.uid:
            # It unshares nothing, and drops the other groups. setpriv takes twice as long.
            become = ["/usr/bin/unshare", f"--setuid={self.uid}", f"--setgid={self.uid}"]
        words = [*self.prefix, *become, *argv]
        return [word if isinstance(word, bytes) else str(word) for word in words]

    def spawn(self, *argv, env=None, **options):
        """Start any command; it is killed when the test ends. Takes Popen's options."""
        defaults = {
            "cwd": self.project,
            "stdin": subprocess.DEVNULL,
            "stdout": subprocess.PIPE,
            "stderr": subprocess.PIPE,
            "start_new_session": True,
        }
        if options.get("text", True):
            defaults.update(text=True, errors="replace")
        environment = {**self.env, **(env or {})}
        process = subprocess.Popen(self.command(argv), env=environment, **{**defaults, **options})
        self.started.append(process)
        return process

    def run(self, *argv, input=None, timeout=PATIENCE, check=False, **options):
        """Run any command to its end."""
        if input is not None:
            options = {"stdin": subprocess.PIPE, "text": isinstance(input, str), **options}
        process = self.spawn(*argv, **options)
        try:
            out, err = process.communicate(input, timeout)
        except subprocess.TimeoutExpired:
            print(where_they_wait(process.pid))
            raise
        assert not check or process.returncode == 0, f"{argv}: {process.returncode}\n{out}\n{err}"
        return subprocess.CompletedProcess(argv, process.returncode, out, err)

    def wrap(self, *args, **options):
        """Run `shadow-wrap ARGS` to its end."""
        return self.run(self.binary, *args, **options)

    def start(self, *args, **options):
        """Start `shadow-wrap ARGS`."""
        return self.spawn(self.binary, *args, **options)

    def records(self, type=None, log=None, **fields):
        """Return the whole lines of the record that have this type and these fields."""
        path = Path(log or self.log)
        lines = path.read_bytes().split(b"\n")[:-1] if path.exists() else []
        wanted = {"type": type, **fields} if type else fields
        records = [json.loads(line) for line in lines]
        return [r for r in records if all(r.get(key) == wanted[key] for key in wanted)]

    def open_reviews(self):
        return json.loads(self.wrap("approve", "--list", "--json", check=True).stdout)

    def next_review(self):
        """Wait for a question and return it."""
        return wait_for(self.open_reviews, "a review")[0]

    def close(self):
        for process in self.started:
            if process.poll() is None:
                process.kill()
                process.wait()
            for stream in (process.stdin, process.stdout, process.stderr):
                if stream:
                    try:
                        stream.close()
                    except OSError:
                        pass
        reports = [path.read_text(errors="replace") for path in self.reports.glob("*")]
        remove_directory(self.root)
        assert not reports, "\n".join(reports)
