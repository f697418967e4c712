"""A real terminal: an interactive bash of the world's user, in a tmux server of the test's own."""

from support.world import wait_for, where_they_wait


class Terminal:
    def __init__(self, world, name="terminal", command="bash --norc --noprofile"):
        self.world = world
        self.socket = world.home / f".tmux-{name}"
        size = ["-x", "120", "-y", "50"]
        self.server = world.spawn("tmux", "-f", "/dev/null", "-S", self.socket, "-D")
        wait_for(self.socket.exists, "tmux")
        path = f"PATH={world.env['PATH']}"
        self.tmux("new-session", "-d", *size, f"exec env PS1='$ ' {path} {command}")
        # Keys that come before the prompt are echoed twice.
        wait_for(lambda: self.screen().strip(), "the first output")

    def tmux(self, *args):
        return self.world.run("tmux", "-S", self.socket, *args, check=True).stdout

    def keys(self, *keys):
        """Press keys, by tmux's names: "C-c", "Enter", "y"."""
        self.tmux("send-keys", *keys)

    def enter(self, line):
        self.tmux("send-keys", "-l", line)
        self.keys("Enter")

    def screen(self):
        return self.tmux("capture-pane", "-p", "-J", "-S", "-200")

    def expect(self, text, count=1):
        """Wait until the screen has shown `text` that many times, and return the screen."""
        try:
            wait_for(lambda: self.screen().count(text) >= count, repr(text))
        except AssertionError as error:
            print(*self.world.records()[-12:], where_they_wait(self.server.pid), sep="\n")
            raise AssertionError(f"{error}; the screen shows:\n{self.screen()}") from None
        return self.screen()

    def close(self):
        self.server.terminate()
        self.server.wait()
