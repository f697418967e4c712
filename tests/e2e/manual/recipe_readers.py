"""Readers of docs/recipes.md. Each starts as a new user, and looks for what the recipe is for."""

import contextlib

from reader import Reader
from support.terminal import Terminal
from support.world import wait_for

FIX = "echo fixed >test.txt"


class EveryDay(Reader):
    release_only = True

    def check(self):
        self.need("agents").claude(["uname"])
        with contextlib.closing(Terminal(self.world, command="bash")) as terminal:
            terminal.enter("claude -p go")
            terminal.expect("Script finished")
        assert self.world.records("exec", argv=["uname"])


class Overnight(Reader):
    release_only = True

    def prepare(self, examples):
        self.world.stand_ins()
        self.need("agents").codex([FIX, "doubtful made"])
        self.file = self.world.write("test.txt", "broken\n")
        self.printed = []

    def run_sh(self, example):
        assert self.file.read_text() == "broken\n"
        self.printed.append(self.shell(example.text))

    def check(self):
        assert "doubtful made" in self.printed[1] and "+fixed" in self.printed[1]
        assert self.file.read_text() == "fixed\n"


class FewerQuestions(Reader):
    def prepare(self, examples):
        self.world.write(".env", "GREETING=hello\n")
        self.world.write(".env.local", "GREETING=hi\n")
        self.world.stand_ins()
        session = self.world.start("--review-timeout", "80", "cat", ".env")
        self.world.wrap("approve", self.world.next_review()["id"], check=True)
        assert session.communicate()[0] == "GREETING=hello\n"
        assert self.world.wrap("cat", ".env.local").returncode == 126

    def check(self):
        assert self.world.wrap("cat", ".env").stdout == "GREETING=hello\n"
        assert self.world.wrap("cat", ".env.local").returncode == 126
        assert self.world.wrap("forbidden", "made").returncode == 126


class JailFailure(Reader):
    def run_yaml(self, example):
        self.world.policy(example.text)
        assert "datasets" in self.world.wrap("log", "--denied").stdout
        self.world.wrap("--jail", "touch", self.world.home / "datasets/more", check=True)


class FilesBack(Reader):
    def prepare(self, examples):
        self.world.write("notes/plan.md", "A day of work.\n")
        self.world.write("../agent.sh", "touch summary.txt\nrm notes/plan.md\n")
        self.world.wrap("sh", "../agent.sh", check=True)

    def check(self):
        assert (self.world.project / "summary.txt").exists()


class InCi(Reader):
    release_only = True

    def run_sh(self, example):
        world, agents = self.world, self.need("agents")
        world.stand_ins()
        self.need("hosts").web("docs.example", port=80)
        agents.codex([FIX, "git add test.txt", "curl -fsSO http://docs.example/page"])
        self.shell(example.text.replace("--jail", "--jail --allow-host docs.example"))
        assert world.run("git", "ls-files").stdout == "test.txt\n"
        assert (world.project / "page").exists()
        for refused in ("doubtful made", "touch ~/outside"):
            (world.home / "agent-record.jsonl").unlink()
            agents.codex([refused])
            job = world.run("sh", "-ec", example.text)
            assert job.returncode == 1 and refused.split()[0] in job.stdout


class CompanyProxy(Reader):
    def prepare(self, examples):
        self.need("hosts").web("proxy.example", port=3128,
                               respond=lambda page, request: page.reply(request.path))

    def check(self):
        assert (self.world.project / "page.html").read_text() == "http://docs.example/"


class Team(Reader):
    def prepare(self, examples):
        self.need("netns")
        assert "listening" in self.world.spawn("shadow-wrap-server").stdout.readline()

    def check(self):
        self.world.stand_ins()
        assert self.world.wrap("forbidden", "refused").returncode == 126
        session = self.world.start("--review-timeout", "80", "doubtful", "made")
        self.world.wrap("approve", self.world.next_review()["id"], check=True)
        assert session.wait() == 0 and (self.world.project / "made").exists()

        words = ["token", "create", "--role", "admin", "--name", "reader"]
        token = self.world.run("shadow-wrap-server", *words, check=True).stdout.strip()
        events = ["curl", "-fsS", "--oauth2-bearer", token, "http://127.0.0.1:3000/api/events"]
        wait_for(lambda: "doubtful made" in self.world.run(*events, check=True).stdout)

        publish = ["-X", "PUT", "-d", '{"policy": "lock: [backend]"}']
        address = "http://127.0.0.1:3000/api/profiles/workspace"
        self.world.run(*events[:-1], *publish, address, check=True)
        self.world.stand_ins("backend: {local_only: true}")
        self.world.start("doubtful", "later")
        queue = [*events[:-1], "http://127.0.0.1:3000/api/intercepts"]
        wait_for(lambda: "doubtful later" in self.world.run(*queue, check=True).stdout)
