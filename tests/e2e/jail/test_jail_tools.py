"""Developers' tools work in a jail as they do bare, with no configuration and no question."""

import glob
import json
import shutil
import subprocess

import pytest

from support.jail import Conversation, in_jail, needs
from support.world import PYTHON, wait_for

DAEMON_PORT = {"SCCACHE_SERVER_PORT": "4300", "SCCACHE_IDLE_TIMEOUT": "60"}


def test_a_stage_does_not_build_through_a_daemon_outside(netns, world):
    needs("sccache")
    world.env.update(DAEMON_PORT)
    world.write("a.c", "int x;\n")
    world.spawn("sccache", env={"SCCACHE_START_SERVER": "1", "SCCACHE_NO_DAEMON": "1"})
    wait_for(lambda: world.run("nc", "-z", "127.0.0.1", 4300).returncode == 0)
    build = ["sccache", "cc", "-c", "a.c", "-o", "a.o"]

    staged = world.wrap("--stage", "--allow-network", *build, check=True)
    assert "a.o" in staged.stderr and not (world.project / "a.o").exists()
    assert in_jail(world, *build).stderr == "" and (world.project / "a.o").exists()


def test_a_daemon_inside_is_not_published_but_a_development_server_is(netns, world):
    needs("sccache")
    world.env.update(DAEMON_PORT)
    process = world.start("--jail", "sh", "-c", Conversation.LOOP, stdin=subprocess.PIPE)
    shell = Conversation(process)
    assert shell.ask("sccache --start-server >/dev/null && nc -z 127.0.0.1 4300")[0] == 0
    shell.ask("nc -lk 127.0.0.1 8000 >/dev/null 2>&1 & :")
    wait_for(lambda: world.run("nc", "-z", "127.0.0.1", 8000).returncode == 0)
    assert world.run("nc", "-z", "127.0.0.1", 4300).returncode != 0
    shell.end()


def test_a_user_whom_only_a_daemon_knows_has_a_name(world, mounts):
    if not glob.glob("/usr/lib/*/libnss_systemd.so.2"):
        pytest.skip("libnss-systemd is not installed")
    mounts.mount("tmpfs", "mode=755", "/run")
    mounts.path("/run/userdb").mkdir()
    mounts.path("/run/userdb/dev.user").write_text('{"userName":"dev","uid":1500,"gid":1500}')
    mounts.path("/run/userdb/1500.user").symlink_to("dev.user")
    sources = world.write(world.root / "nsswitch.conf", "passwd: files systemd\n")
    world.become(0)
    world.run("mount", "--bind", sources, "/etc/nsswitch.conf", check=True)
    world.become(1500)
    assert in_jail(world, "sh", "-c", 'whoami; ssh-keygen -q -N "" -f key').stdout == "dev\n"


@pytest.mark.parametrize("variable, file, line", [
    ("UV_CACHE_DIR", None, None), ("GOCACHE", None, None), ("npm_config_store_dir", None, None),
    (None, ".npmrc", "store-dir=~/big/moved"), (None, ".config/go/env", "GOMODCACHE={}"),
    (None, ".config/uv/uv.toml", 'cache-dir = "{}"'), (None, ".yarnrc.yml", "cacheFolder: {}"),
])
def test_a_moved_cache_gets_a_private_layer(jail, world, variable, file, line):
    cache = world.mkdir(world.home / "big") / "moved"
    if variable:
        world.env[variable] = str(world.mkdir(cache))
    else:
        world.write(world.home / file, line.format(cache) + "\n")
    assert jail.can("write", ["~/big/moved/a", "~/big/other"]) == ["~/big/moved/a"]
    assert jail.can("read", ["~/big/moved/a"]) and not (cache / "a").exists()


def test_a_tool_that_has_never_run_can_make_its_cache(jail, world):
    for tool in ("uv", "pnpm"):
        world.write(world.bin / tool, "", 0o755)
    world.mkdir(world.home / ".local/share")
    names = ["~/.local/share/uv/tools/a", "~/.local/share/pnpm/store/a"]
    assert jail.can("write", [*names, "~/.local/share/unknown/a"]) == names
    assert not any(jail.path(name).exists() for name in names)


@pytest.mark.parametrize("runtime", ["/tmp", "/var/tmp"])
def test_a_version_manager_can_replace_its_link(world, runtime, request):
    versions = world.home / ".local/share/fnm"
    for version in ("22", "24"):
        world.write(versions / version / "bin/tool", f"#!/bin/sh\necho v{version}\n", 0o755)
    (versions / "default").symlink_to("22")
    run = world.mkdir(f"{runtime}/{world.root.name}-run")
    request.addfinalizer(lambda: shutil.rmtree(run))
    link = world.mkdir(run / "fnm_multishells") / "1_2"
    link.symlink_to(versions / "default")
    world.env.update(XDG_RUNTIME_DIR=str(run), PATH=f"{link}/bin:{world.env['PATH']}")

    assert in_jail(world, "tool").stdout == "v22\n"
    assert in_jail(world, "sh", "-c", f"ln -sfn {versions}/24 {link}; tool").stdout == "v24\n"


@pytest.mark.parametrize("level", [[], ["--jail"]], ids=["supervised", "jail"])
def test_a_version_manager_can_rewrite_its_shims(world, level):
    world.write(world.home / ".pyenv/shims/gone", "")
    rehash = "cd ~/.pyenv/shims && test -w . && rm -f ~/.pyenv/shims/gone && touch new && ls"
    result = world.wrap(*level, "sh", "-c", rehash)
    assert (result.stdout, result.stderr) == ("new\n", "")


@pytest.mark.root
def test_ssh_reads_an_included_file_of_roots(world):
    (world.root / "company.conf").write_text("ServerAliveInterval 31\n")
    config = world.write(world.home / ".ssh/config", f"Include {world.root}/company.conf\n")
    assert "serveraliveinterval 31" in in_jail(world, "ssh", "-F", config, "-TG", "a.test").stdout


def test_npms_update_check_is_refused_without_a_word(hosts, world):
    registry = hosts.web("packages.test", port=80)
    world.write(world.home / ".npmrc", "registry=http://packages.test/\n")
    world.write("package.json", json.dumps({"scripts": {"test": "read line; echo passed"}}))
    process = world.start("--jail", "sh", "-c", "npm test; echo $?", stdin=subprocess.PIPE)
    wait_for(lambda: world.records("connect", host="packages.test", rule="background"))
    out, err = process.communicate("\n")
    assert (out.split()[-2:], err) == (["passed", "0"], "")
    assert not registry.connections and not world.records("review")


@pytest.mark.parametrize("shell, rule", [([], "background"), (["sh", "-c", 'exec "$@"', "-"],
                                                              "unlisted-host")])
def test_an_agents_look_for_updates_is_quiet_unless_the_model_runs_it(netns, world, shell, rule):
    world.write(world.bin / "npm", "#!/usr/bin/env node\nfetch('http://a.test/').catch(Boolean)",
                0o755)
    words = [*shell, "npm", "view", "@anthropic-ai/claude-code@latest", "version"]
    world.write(world.bin / "claude", f"#!{PYTHON}\nimport subprocess\nsubprocess.run({words})",
                0o755)
    world.wrap("--jail", "claude")
    assert [r["rule"] for r in world.records("connect", host="a.test")] == [rule]


def test_a_package_manager_outlives_the_refusal_of_its_registry(netns, world):
    fetch = "fetch('http://packages.test/').finally(() => console.log('carried on'))"
    world.write(world.bin / "pnpm", f"#!/usr/bin/node\n{fetch}\n", 0o755)
    assert world.wrap("--jail", "sh", "-c", "pnpm add ./a.tgz; :").stdout == "carried on\n"
    assert world.records("connect", host="packages.test", decision="deny")


def test_the_work_in_a_worktree_under_tmp_is_kept(jail, world):
    jail.commit_something()
    tree = f"/tmp/{world.root.name}-w"
    script = f"git worktree add -q {tree} && echo draft >{tree}/notes && echo a >/tmp/report.md"
    result = in_jail(world, "sh", "-c", f"{script} && echo a >$(mktemp)")
    (kept,) = world.records("kept_tmp")
    assert kept["names"] == ["report.md", tree[5:]]
    assert (world.root / kept["path"] / tree[5:] / "notes").read_text() == "draft\n"
    assert f"the worktree {tree} " in result.stderr and kept["path"] in result.stderr


@pytest.mark.parametrize("level", [[], ["--jail"]], ids=["supervised", "jail"])
def test_git_as_the_command_itself_can_stash(jail, world, level):
    jail.commit_something()
    world.write("a", "1\n")
    jail.git("add", "a")
    assert world.wrap(*level, "git", "stash", "-q", check=True).stderr == ""
    assert not jail.path("a").exists()


def test_a_program_that_makes_a_sandbox_is_told_the_setting(world):
    result = world.wrap("--jail", "sh", "-c", "bwrap --bind / / true; :")
    assert "jail: {sandboxes: on}" in result.stderr
    assert "sandboxes: on" in world.wrap("policy", "suggest", "--session", "last").stdout


def test_a_session_in_which_nothing_is_refused_is_quiet(world):
    assert in_jail(world, PYTHON, "-c", "import json, ssl, getpass; getpass.getuser()").stderr == ""


@pytest.mark.parametrize("words, rule", [("-y", "background"), ("-y vite", "unlisted-host")])
def test_npm_init_is_asked_about_its_registry_only_for_a_template(netns, world, words, rule):
    script = "#!/usr/bin/env node\nfetch('http://a.test/').catch(Boolean)"
    world.write(world.bin / "npm", script, 0o755)
    world.wrap("--jail", "npm", "init", *words.split())
    assert [r["rule"] for r in world.records("connect", host="a.test")] == [rule]
