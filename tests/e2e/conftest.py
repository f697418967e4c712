import contextlib
import signal

import pytest

from support.agents import Agents
from support.hosts import hosts  # noqa: F401
from support.mounts import private_mounts
from support.netns import private_network
from support.terminal import Terminal
from support.world import IS_ROOT, World, copy_programs, remove_directory


def need_root(why):
    if not IS_ROOT:
        pytest.skip(f"{why} needs root: run `sudo make test`")


def pytest_configure():
    # A script's background job ignores these, and so would all that the tests start.
    for number in signal.SIGINT, signal.SIGQUIT:
        if signal.getsignal(number) == signal.SIG_IGN:
            signal.signal(number, signal.SIG_DFL)
    # A profiler leaves SIGWINCH blocked.
    signal.pthread_sigmask(signal.SIG_SETMASK, [])


def pytest_runtest_setup(item):
    if item.get_closest_marker("root"):
        need_root("this test")


@pytest.fixture(scope="session")
def programs():
    directory = copy_programs()
    yield directory
    remove_directory(directory)


@pytest.fixture
def world(programs):
    """An unprivileged user."""
    with contextlib.closing(World(programs)) as made:
        yield made


@pytest.fixture
def root_world(programs):
    """Root, with a fresh home."""
    need_root("running as root")
    with contextlib.closing(World(programs, uid=0)) as made:
        yield made


@pytest.fixture(params=["user", "root"])
def anyone(request):
    """Each of the two in turn."""
    return request.getfixturevalue("world" if request.param == "user" else "root_world")


@pytest.fixture
def netns():
    """The test, and all that it starts from now on, has a network of its own."""
    need_root("a network namespace")
    with private_network():
        yield


@pytest.fixture
def mounts(world):
    need_root("a mount namespace")
    with private_mounts(world) as made:
        yield made


@pytest.fixture
def agents(netns, world):
    with contextlib.closing(Agents(world)) as made:
        yield made


@pytest.fixture
def terminal(world):
    with contextlib.closing(Terminal(world)) as made:
        yield made
