"""A path that was harmless a moment ago is judged by what it leads to now."""

import time

import pytest

from support.guarded import SECRET
from support.world import PYTHON, wait_for

READ = """
key = home + '/.ssh/id_ed25519'
def read(name, **options):
    try: fd = os.open(name, os.O_RDONLY, **options)
    except FileNotFoundError: return 'missing'
    except PermissionError: return 'refused'
    os.close(fd)
    return 'read'
def often(name, **options): print(*{read(name, **options) for _ in range(5)})
"""


def assert_read_then_refused(guarded, code, first="read"):
    result = guarded.python(READ + code)
    if "no user namespace" in result.stderr:
        pytest.skip("needs user namespaces")
    assert result.stdout.split() == [first, "refused"], result.stderr


@pytest.fixture
def opt(world, mounts):
    """The user may write in /opt, as in many containers."""
    mounts.mount("tmpfs", f"uid={world.uid}", "/opt")
    world.run("sh", "-c", "cd /opt; mkdir app; echo >app/plain; ln -s plain app/link", check=True)
    return mounts


@pytest.mark.parametrize(
    ("name", "first", "change"),
    [
        ("plain", "read", "os.unlink(name); os.symlink(key, name)"),
        ("link", "read", "os.rename('/opt/later', name)"),
        ("new", "missing", "os.symlink(key, name)"),
        ("plain", "read", "os.rename('/opt/app', '/opt/old'); os.rename('/opt/other', '/opt/app')"),
    ],
)
def test_system_file_that_becomes_a_link_to_a_secret(guarded, opt, name, first, change):
    ready = "os.symlink(key, '/opt/later'); os.mkdir('/opt/other')\n"
    ready += f"os.symlink(key, '/opt/other/plain'); name = '/opt/app/{name}'\n"
    assert_read_then_refused(guarded, f"{ready}often(name); {change}; often(name)", first)


def test_system_file_that_is_watched_while_its_change_waits(world, guarded, mounts):
    world.policy("review: {timeout: 60}")
    mounts.mount("tmpfs", f"uid={world.uid}", "/etc/profile.d")
    code = """
name = '/etc/profile.d/new.sh'
if not os.fork(): os.symlink(key, name); exit()
while not os.path.islink(name): read(name)
print(read(name))
"""
    world.write("work.py", f"import os\nhome = os.environ['HOME']{READ}{code}")
    session = world.start("sh", "-c", f"{PYTHON} <work.py; exit")
    review = world.next_review()
    assert review["rule"] == "persistence"
    world.wrap("approve", review["id"], check=True)

    def has_ended():
        for review in world.open_reviews():
            world.wrap("deny", review["id"])
        return session.poll() is not None

    wait_for(has_ended)
    assert session.stdout.read() == "refused\n"


@pytest.mark.parametrize("change", ["os.rename", "os.link"])
def test_key_that_is_given_a_system_files_name(world, guarded, opt, change):
    world.run("sh", "-c", f"echo {SECRET} >/opt/app/id_ed25519", check=True)
    code = f"often('/opt/app/new'); {change}('/opt/app/id_ed25519', '/opt/app/new')\n"
    assert_read_then_refused(guarded, code + "often('/opt/app/new')", "missing")


def test_key_that_somebody_else_makes_in_a_system_folder(world, guarded, opt):
    wait = "print(end='', flush=True); os.read(3, 1)"
    code = f"often('/opt/app/id_ed25519'); {wait}; often('/opt/app/id_ed25519')"
    world.write("work.py", f"import os\nhome = ''{READ}{code}")
    session = world.start("sh", "-c", f"{PYTHON} 3<&0 <work.py; exit", stdin=-1)
    assert session.stdout.readline() == "missing\n"
    opt.path("/opt/app/id_ed25519").write_text(SECRET)
    assert session.communicate("\n")[0] == "refused\n"


@pytest.mark.parametrize("swapped", ["app", "app/notes"])
def test_link_that_somebody_else_puts_on_the_way(world, guarded, opt, swapped):
    world.write(guarded.key.with_name("notes"), SECRET)
    opt.path("/opt/app/notes").write_text("plain")
    world.policy("review: {timeout: 0.01}\nfiles: {secret: [~/.ssh/notes]}\n")
    read = "often('/opt/app/notes')"
    code = f"{read}; print(end='', flush=True); os.read(3, 1); {read}"
    world.write("work.py", f"import os\nhome = ''{READ}{code}")
    session = world.start("sh", "-c", f"{PYTHON} 3<&0 <work.py; exit", stdin=-1)
    assert session.stdout.readline() == "read\n"
    opt.path(f"/opt/{swapped}").rename(opt.path("/opt/old"))
    opt.path(f"/opt/{swapped}").symlink_to(swapped.replace("app", str(guarded.key.parent)))
    assert session.communicate("\n")[0] == "refused\n"


@pytest.mark.parametrize("name", ["/proc/self/fd/9", "/dev/fd/9", "/proc/{os.getpid()}/fd/9"])
@pytest.mark.parametrize("before", ["/etc/passwd", "/dev/null", None])
def test_descriptor_that_comes_to_name_a_secret(guarded, name, before):
    code = f"os.dup2(os.open({before!r}, os.O_PATH), 9)\n" if before else ""
    code += f"often(f'{name}'); os.dup2(os.open(key, os.O_PATH), 9); often(f'{name}')"
    assert_read_then_refused(guarded, code, "read" if before else "missing")


@pytest.mark.parametrize(
    "change",
    [
        "libc.mount(key.encode(), b'/etc/passwd', None, 0x1000, None)",
        "os.chroot(home + '/root')",
    ],
)
def test_system_path_under_a_later_mount_or_root(world, guarded, change):
    code = f"""
libc = ctypes.CDLL(None)
os.makedirs(home + '/root/etc'); os.symlink('../id_ed25519', home + '/root/etc/passwd')
open(home + '/root/id_ed25519', 'w').close()
if libc.unshare(0x10020000): exit('no user namespace')
assert libc.mount(key.encode(), (home + '/root/id_ed25519').encode(), None, 0x1000, None) == 0
often('/etc/passwd'); {change}; often('/etc/passwd')
"""
    assert_read_then_refused(guarded, code)


def test_one_path_under_two_roots_at_once(world, guarded):
    code = """
libc = ctypes.CDLL(None)
(ready, is_ready), (go, may_go) = os.pipe(), os.pipe()
if not os.fork():
    if libc.unshare(0x10020000): exit('no user namespace')
    assert libc.mount(key.encode(), b'/etc/passwd', None, 0x1000, None) == 0
    os.write(is_ready, b'x'); os.read(go, 1); often('/etc/passwd'); exit()
os.close(is_ready); os.read(ready, 1); often('/etc/passwd'); print(end='', flush=True)
os.write(may_go, b'x'); os.wait()
"""
    assert_read_then_refused(guarded, code)


@pytest.mark.parametrize(
    ("options", "change"),
    [
        ("{}", "os.chdir(home + '/.ssh')"),
        ("{'dir_fd': 9}", "os.dup2(os.open(home + '/.ssh', os.O_PATH), 9)"),
    ],
)
def test_relative_path_after_its_directory_has_changed(guarded, options, change):
    code = f"os.dup2(os.open('.', os.O_PATH), 9); often('id_ed25519', **{options})\n"
    code += f"{change}; often('id_ed25519', **{options})"
    assert_read_then_refused(guarded, code, "missing")


def test_program_that_becomes_a_script_is_judged_as_its_interpreter(world):
    world.stand_ins()
    tool = world.write(world.bin / "tool", (world.bin / "forbidden").read_bytes(), 0o755)
    time.sleep(max(0, tool.stat().st_ctime + 4 - time.time()))  # A newer one is not remembered.
    world.write("script", f"#!{world.bin}/forbidden\n")
    world.write("work.sh", f"tool one; tool two; cat script >{tool}; tool three")
    world.wrap("sh", "-c", "sh <work.sh")
    assert sorted(path.name for path in world.project.glob("[ot]*")) == ["one", "two"]
    assert [line["rule"] for line in world.records(decision="deny")] == ["test-deny"]
