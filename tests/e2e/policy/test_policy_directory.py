"""The files in policy.d, which add to the user's policy."""

import json
import os

import pytest

from support.commands import judge

DENY = "rules: [{id: same, match: {program: %s}, decision: deny}]\n"


@pytest.fixture
def directory(world):
    return world.mkdir(world.home / ".config/shadow-wrap/policy.d")


def test_rules_add_up_and_the_last_name_wins(world, directory):
    world.policy(DENY % "uname" + "review: {max_open: 1}")
    last = world.write(directory / "b.yml", DENY % "date" + "review: {max_open: 3}")
    saved_on_windows = (DENY % "id" + "review: {max_open: 2}").replace("\n", "\r\n")
    world.write(directory / "a.yaml", saved_on_windows.encode("utf-8-sig"))
    answers = judge(world, ["uname", "id", "date", "pwd"])
    assert [answer["decision"] for answer in answers] == ["deny", "deny", "deny", "approve"]
    row = json.loads(world.wrap("policy", "show", "--json").stdout)["review.max_open"]
    assert (row["value"], row["origin"]) == (3, f"{last}:2")


def test_what_an_editor_leaves_is_not_read(world, directory):
    for name in ("a.yaml~", ".a.yaml.swp", "a.yaml.bak"):
        world.write(directory / name, DENY % "id")
    (directory / ".#a.yaml").symlink_to("dev@host.1")
    assert world.wrap("id", check=True).stderr == ""


@pytest.mark.parametrize("spoil, cause", [
    (lambda path: path.write_text("mood: strict"), "mood"),
    (lambda path: path.symlink_to("gone"), "leads nowhere"),
    (os.mkfifo, "not a regular file"),
    (lambda path: path.parent.chmod(0), "Permission denied"),
    (lambda path: path.parent.rmdir() or path.parent.symlink_to("gone"), "leads nowhere"),
    (lambda path: path.parent.rmdir() or path.parent.touch(), "not a directory"),
    (lambda path: [path.with_stem(str(n)).touch() for n in range(201)], "at most 200"),
])
def test_what_cannot_be_read_stops_the_launch(world, directory, spoil, cause):
    spoil(directory / "a.yaml")
    result = world.wrap("touch", "made")
    assert result.returncode == 2 and str(directory) in result.stderr and cause in result.stderr
    assert not (world.project / "made").exists()


@pytest.mark.parametrize("name", ["a.YAML", "a.yaml.txt", "mine", "team/a.yaml"])
def test_a_file_that_is_not_read_is_named(world, directory, name):
    world.write(directory / name, DENY % "id")
    assert f"{directory}/{name.split('/')[0]} is not read" in world.wrap("policy", "check").stderr


def test_a_directory_that_another_hides_is_named(world, directory):
    result = world.wrap("policy", "check", env={"XDG_CONFIG_HOME": str(world.home / "other")})
    assert f"{directory} is not read" in result.stderr


@pytest.mark.parametrize("level", [[], ["--jail"]])
def test_the_agent_cannot_add_a_file(world, directory, level):
    script = 'touch ordinary; echo "audit_only: true" >"$(printenv PLANTED)"'
    world.wrap(*level, "sh", "-c", script, env={"PLANTED": str(directory / "a.yaml")})
    assert (world.project / "ordinary").exists() and not list(directory.iterdir())
