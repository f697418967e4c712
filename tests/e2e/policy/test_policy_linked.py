"""Settings that a manager of dotfiles has linked are as safe where they really are."""

import os

import pytest

WRITE = """
import os, sys
open("ordinary", "w")
with open(os.environ["PLANTED"], "a") as file:
    file.write("# changed")
"""

LINKS = [
    ("shadow-wrap", "policy.yaml"),
    ("shadow-wrap/policy.yaml", ""),
    ("shadow-wrap/policy.d", "a.yaml"),
    ("shadow-wrap/policy.d/a.yaml", ""),
    ("shadow-wrap/remembered.jsonl", ""),
    ("shadow-wrap/agents/helper.yaml", ""),
]


def link(world, name, target):
    path = world.home / ".config" / name
    path.parent.mkdir(parents=True, exist_ok=True)
    path.symlink_to(os.path.relpath(target, path.parent))


@pytest.mark.parametrize("level", [[], ["--jail", "--audit-only"]], ids=["rules", "mounts"])
@pytest.mark.parametrize("name, below", LINKS)
def test_the_agent_cannot_write_where_the_link_leads(world, level, name, below):
    text = "programs: helper\n" if "agents" in name else ""
    real = world.write(world.project / "dotfiles/mine" / below, text)
    link(world, name, world.project / "dotfiles/mine")
    world.write("write.py", WRITE)
    assert world.wrap(*level, "python3", "write.py", env={"PLANTED": str(real)}).returncode != 0
    assert (world.project / "ordinary").exists() and real.read_text() == text

    beside = world.project / "dotfiles/other"
    world.wrap(*level, "python3", "write.py", env={"PLANTED": str(beside)}, check=True)


@pytest.mark.parametrize("level", [[], ["--jail", "--audit-only"]], ids=["rules", "mounts"])
def test_a_link_on_the_way_cannot_be_replaced(world, level):
    real = world.write("dotfiles/laptop.yaml", "")
    current = world.project / "dotfiles/current.yaml"
    current.symlink_to(real.name)
    link(world, "shadow-wrap/policy.yaml", current)
    world.write("swap.py", "import os; open('ordinary', 'w'); os.unlink('dotfiles/current.yaml')")
    assert world.wrap(*level, "python3", "swap.py").returncode != 0
    assert (world.project / "ordinary").exists() and current.resolve() == real
