"""A guarded file that is only a link, as managers of dotfiles and of secrets make them."""

import subprocess

import pytest

from support.jail import in_jail
from support.trees import GIT_IDENTITY

# The path is in the environment, so that no rule about the command line sees it.
OPEN = "import os, sys; file = open(os.environ['FILE'], sys.argv[1]); "
OPEN += "print(file.read()) if file.readable() else file.write('changed')"

LINKS = [
    (".ssh/work", "r"),
    (".gnupg/private-keys-v1.d/1234.key", "r"),
    (".aws/credentials", "a"),
    (".bashrc.d/aliases", "a"),
    (".claude/skills/tidy/SKILL.md", "a"),
    (".config/autostart/clock.desktop", "a"),
    (".config/fish/conf.d/path.fish", "a"),
    (".config/systemd/user/sync.service", "a"),
    (".config/nvim/lua/me/plugins/git/init.lua", "a"),
    (".config/tmux/tmux.conf", "a"),
    (".claude/skills/clear-cache/SKILL.md", "a"),
    (".password-store/logs/me.gpg", "r"),
    (".local/lib/python3.11/site-packages/usercustomize.py", "a"),
    (".gnupg/private-keys-v1.d/old/1234.key", "r"),
    (".password-store/work/mail/me.gpg", "r"),
    (".mozilla/firefox/a.default/key4.db", "r"),
    (".bitcoin/bitcoin.conf", "r"),
    (".config/google-chrome/Default/Login Data", "r"),
]


def link(world, name, target):
    world.mkdir((world.home / name).parent)
    (world.home / name).symlink_to(target)
    return world.home / name


def opens(world, path, mode, *level):
    script = world.write("open.py", OPEN)
    result = world.wrap(*level, "python3", script, mode, env={"FILE": str(path)})
    return "dummy" in result.stdout if mode == "r" else result.returncode == 0


@pytest.mark.parametrize("name, mode", LINKS)
def test_it_is_guarded_by_either_name(world, name, mode):
    real, beside = (world.write(world.home / "store" / file, "dummy") for file in "ab")
    assert not opens(world, link(world, name, real), mode) and not opens(world, real, mode)
    assert real.read_text() == "dummy" and opens(world, beside, mode)


@pytest.mark.parametrize("level", [[], ["--jail", "--audit-only"]])
def test_so_is_a_link_in_a_linked_folder_even_among_loops(world, level):
    real = world.write(world.home / "vault/a", "dummy")
    link(world, ".password-store/work", world.mkdir(world.home / "store"))
    for name, target in ("a", real), ("again", "."), ("back", "../.password-store"):
        link(world, f"store/{name}", target)
    assert not opens(world, real, "r", *level)


@pytest.mark.parametrize("variable, name", [("XDG_CONFIG_HOME", "fish/conf.d/a"), ("ZDOTDIR", "a")])
@pytest.mark.parametrize("where", ["home/elsewhere", "elsewhere"])
def test_so_is_one_in_a_folder_that_a_variable_moved(world, variable, name, where):
    real = world.write(world.home / "store/a", "dummy")
    link(world, world.root / where / name, real)
    assert opens(world, real, "a")
    world.env[variable] = str(world.root / where)
    assert not opens(world, real, "a")


@pytest.mark.parametrize("level", [[], ["--jail"]])
@pytest.mark.parametrize("name", [
    ".azure/venv/bin/python", ".mozilla/firefox/profiles.ini", ".zen/a/chrome/userChrome.css",
    ".config/google-chrome/NativeMessagingHosts/a.json", ".config/1Password/ssh/agent.toml",
])
def test_what_is_no_secret_stays_readable_though_linked_from_among_them(world, name, level):
    world.policy("jail: {grants: {cloud: false}}")
    real = world.write(world.home / "store/a", "dummy")
    link(world, name, real)
    assert opens(world, real, "r", *level) and not world.records("review")


def test_a_jail_protects_hundreds_of_targets(world):
    for number in range(600):
        real = world.write(f"nvim/{number % 20}/{number}.lua", "dummy")
        link(world, f".config/nvim/lua/me/{number % 20}/{number}.lua", real)
    assert not opens(world, real, "a", "--jail", "--audit-only")
    assert opens(world, world.write("nvim/other", ""), "a", "--jail")


def test_a_link_that_is_not_looked_for_is_guarded_by_its_own_name(world):
    real = world.write(world.home / "store/a", "dummy")
    name = ".config/nvim/lua/venv/init.lua"
    assert not opens(world, link(world, name, real), "a")
    assert not opens(world, f"../{name}", "a") and real.read_text() == "dummy"


@pytest.mark.parametrize("name, mode", [(".aws/credentials", "r"), LINKS[1], *LINKS[3:]])
def test_a_jail_hides_or_protects_the_target(world, name, mode):
    real, beside = (world.write(f"store/{file}", "dummy") for file in "ab")
    link(world, name, real)
    world.policy("jail: {grants: {cloud: false}}")
    level = ["--jail", "--audit-only"]
    assert not opens(world, real, mode, *level) and opens(world, beside, mode, *level)


@pytest.mark.parametrize("policy", ["", "jail: {grants: {cloud: false}, read: [~/.aws]}"])
def test_what_is_lent_to_a_jail_is_hidden_by_a_lockdown(world, policy):
    world.policy(policy)
    real = world.write(world.home / "store/a", "dummy\n")
    link(world, ".aws/credentials", real)
    script = 'cat "$FILE"; read -r go; cat "$FILE"; echo end'
    session = world.start("--jail", "--audit-only", "sh", "-c", script, stdin=subprocess.PIPE,
                          env={"FILE": str(real)})
    assert session.stdout.readline() == "dummy\n"
    world.wrap("lockdown", check=True)
    assert session.communicate("\n")[0] == "end\n"


def test_a_link_to_the_project_or_a_program_guards_neither(world):
    link(world, ".claude/skills/mine", world.project)
    link(world, ".aws/sh", "/bin/sh")
    link(world, ".aws/scratch", "/tmp")
    assert opens(world, world.write("SKILL.md", ""), "a")
    assert in_jail(world, "sh", "-ec", "echo more >>SKILL.md; touch /tmp/a").stderr == ""


@pytest.mark.parametrize("name, target", [(".npm", ".ssh"), (".ssh/known_hosts2", ".ssh/work"),
                                          (".bashrc.d/a", ".ssh/work")])
def test_a_link_from_a_lesser_place_lifts_no_guard(world, name, target):
    key = world.write(world.home / ".ssh/work", "dummy")
    link(world, name, world.home / target)
    assert not opens(world, key, "r")


def test_a_link_to_a_folder_lifts_no_guard_below_it(world):
    settings = world.write(world.home / ".config/nvim/init.lua", "")
    link(world, ".vim", settings.parent)
    assert not opens(world, settings, "a")


@pytest.mark.parametrize("name", [".zshrc", ".bashrc.d/aliases"])
def test_a_missing_target_and_a_link_on_the_way_are_guarded(world, name):
    store = world.mkdir(world.home / "store")
    link(world, name, link(world, "store/current", store / "missing"))
    assert not opens(world, store / "missing", "a")
    world.write("drop.py", f"import os; os.unlink('{store}/current')")
    assert world.wrap("python3", "drop.py").returncode == 1 and (store / "current").is_symlink()


@pytest.mark.parametrize("level", [[], ["--jail"]])
def test_git_works_in_the_repository_of_dotfiles(world, level):
    world.policy("jail: {grants: {cloud: false}}")
    world.write(world.home / ".gitconfig", GIT_IDENTITY)
    for name in (".gnupg/sshcontrol", ".ssh/work.conf", ".aws/config"):
        link(world, name, world.write(f"home/{name}", "dummy"))
    world.run("sh", "-ec", "git init -q; touch a; git add -A; git commit -qm first", check=True)
    world.run("sh", "-ec", "touch home/.*/*", check=True)
    assert world.wrap(*level, "sh", "-ec", "echo more >a; git commit -qam second").stderr == ""
    assert not world.records("review")
    assert world.run("git", "show", "--name-only", "--format=").stdout == "a\n"


@pytest.mark.parametrize("name", [".config/shadow-wrap/policy.yaml", ".bashrc.d/aliases",
                                  ".claude/hooks/check.sh"])
def test_a_staged_change_to_a_target_is_protected(world, name):
    real = world.write("store/a", "")
    link(world, name, real)
    assert opens(world, real, "a", "--stage", "--audit-only")
    world.wrap("apply", "--all", "--yes")
    assert real.read_text() == ""
    world.wrap("apply", "--all", "--yes", "--force-protected", check=True)
    assert real.read_text() == "changed"


IN_CONFIG = ["git/config", "nvim/lua/me/init.lua", "fish/config.fish", "systemd/user/a.service"]


@pytest.mark.parametrize("layout", ["linked", "moved", "itself"])
def test_start_up_files_are_guarded_in_a_project_that_holds_them(world, layout):
    config = world.mkdir(world.home / ".config" if layout == "itself" else "config")
    if layout == "linked":
        link(world, ".config", config)
    elif layout == "moved":
        world.env["XDG_CONFIG_HOME"] = str(config)
    else:
        world.project = config
    files = [world.write(config / name, "") for name in [*IN_CONFIG, "nvim/README.md"]]
    assert [opens(world, file, "a") for file in files] == [False] * len(IN_CONFIG) + [True]
    world.wrap("--stage", "--audit-only", "tee", *files, input="staged", check=True)
    world.wrap("apply", "--all", "--yes", "--skip-blocked")
    assert [file.read_text() for file in files] == [""] * len(IN_CONFIG) + ["staged"]


@pytest.mark.parametrize("folder, name, is_ordinary", [
    (".config/fish/plugin", "a.fish", True), (".config/nvim", "lua/a.lua", True),
    (".vim", "plugin/a.vim", True), (".claude", "hooks/a.sh", False),
])
def test_one_programs_start_up_files_as_a_project_are_ordinary_work(world, folder, name,
                                                                    is_ordinary):
    world.project = world.mkdir(world.home / folder)
    assert opens(world, world.write(name, ""), "a") == is_ordinary


def test_so_they_are_through_a_link(world):
    link(world, ".config/nvim", world.project)
    assert opens(world, world.write("init.lua", ""), "a")


def test_a_jail_drops_no_edit_to_lent_settings_in_the_project(world):
    config = world.write("aws/config", "")
    link(world, ".aws", config.parent)
    assert opens(world, config, "a", "--jail") and config.read_text() == "changed"


def test_a_jail_says_once_that_it_hides_files_of_the_project(world):
    for name in "ab":
        link(world, f".password-store/{name}.gpg", world.write(f"store/{name}.gpg", "dummy"))
    (line,) = world.wrap("--jail", "true").stderr.splitlines()
    assert "the jail hides store/" in line and "--allow-read" in line


@pytest.mark.parametrize("variable, name, is_secret", [
    ("PASSWORD_STORE_DIR", "a.gpg", True), ("GNUPGHOME", "private-keys-v1.d/a.key", True),
    ("GNUPGHOME", "gpg.conf", False),
])
@pytest.mark.parametrize("level", [[], ["--jail", "--audit-only"]])
def test_a_moved_store_is_treated_as_the_usual_one(world, variable, name, is_secret, level):
    file = world.write(world.home / "moved" / name, "dummy")
    world.env[variable] = str(world.home / "moved")
    assert opens(world, file, "r", *level) != is_secret


def test_a_skill_in_python_runs_unasked_and_leaves_no_cache(world):
    skill = world.write(world.home / "code/skill/run.py", "import helper").parent
    world.write(skill / "helper.py", "print('ran')")
    result = world.wrap("python3", link(world, ".claude/skills/mine", skill) / "run.py")
    assert (result.stdout, result.stderr) == ("ran\n", "") and not world.records("review")
    assert not list(skill.rglob("*.pyc*"))
