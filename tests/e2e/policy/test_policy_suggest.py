"""`policy suggest`, from records that the test writes. No command in them is ever run."""

import datetime
import json
import re

import pytest

from support.commands import judge


def suggest(world, sessions, *options):
    """`sessions` maps an age in days to lines that were asked about. Saves the suggestion."""
    lines = []
    for days, asked in sessions.items():
        time = datetime.datetime.now(datetime.timezone.utc) - datetime.timedelta(days=days)
        common = {"v": 1, "session": f"s{days}", "ts": time.strftime("%Y-%m-%dT%H:%M:%SZ")}
        common["cwd"] = str(world.project)
        lines.append({**common, "seq": 0, "type": "session_start"})
        for item in asked:
            if isinstance(item, str):
                item = {"type": "exec", "argv": ["bash", "-c", item]}
            lines.append({**common, "score": 50, **item})
    world.write("log", "".join(json.dumps(line) + "\n" for line in lines))
    text = world.wrap("policy", "suggest", "--log", "log", *options, check=True).stdout
    world.write("s.yaml", text)
    return text


def in_force(text):
    """Return the settings of a suggestion, without its comments."""
    lines = [line.partition("#")[0].strip() for line in text.splitlines()]
    return [line for line in lines if line and line != "version: 1"]


def acts(world):
    """One question of each kind, by a word that an entry for it would hold."""
    return {
        "publish": {"type": "exec", "argv": ["npm", "publish"]},
        ".env": {"type": "file", "path": f"{world.project}/.env", "rule": "read-secret"},
        "docker.sock": {"type": "connect", "path": "/run/app/docker.sock"},
        "new.example": {"type": "connect", "host": "new.example", "port": 443},
        "delete_note": {"type": "mcp_call", "tool": "delete_note", "rule": "mcp-tool"},
    }


def said(answer, by, act):
    act = {"type": "exec", "argv": ["bash", "-c", act]} if isinstance(act, str) else act
    return {**act, "decision": answer, "by": by}


def approved(world, commands):
    answers = judge(world, commands, "--policy", "s.yaml")
    return [command for command, a in zip(commands, answers) if a["decision"] == "approve"]


def test_since_covers_every_session_from_then_on(world):
    sessions = {30: ["cargo publish"], 3: ["npm publish"], 1: ["terraform apply"]}
    commands = ["cargo publish", "npm publish", "terraform apply"]
    suggest(world, sessions, "--since", "7d")
    assert approved(world, commands) == commands[1:]
    suggest(world, sessions)
    assert approved(world, commands) == commands[2:]
    assert world.wrap("policy", "suggest", "--since", "soon").returncode == 2


def test_redirections_pipes_and_wrapped_commands_are_not_left_out(world):
    asked = ["echo a >> ~/.bashrc", "npm publish > log.txt", "timeout 9 git push -f | tail -1"]
    asked.append("grep KEY < .env")
    suggest(world, {1: asked})
    assert approved(world, asked + ["echo a >> ~/.profile", "git push -f origin main"]) == asked


def test_branches_that_differ_only_in_their_ending_become_one_rule(world):
    push = "git push -f origin "
    text = suggest(world, {1: [push + "topic/a", push + "topic/b2", push + "fix"]})
    assert text.count("- id:") == 2
    others = ["topic/c", "fix", "main", "topic/c:main", "topic/c main", "fixed"]
    assert approved(world, [push + name for name in others]) == [push + "topic/c", push + "fix"]


def test_other_names_stay_exact(world):
    asked = [f"kubectl delete {name}" for name in ("pvc web-a", "pvc web-b", "pvc/a", "pvc/b")]
    suggest(world, {1: asked})
    assert approved(world, [*asked, "kubectl delete pvc web-prod", "kubectl delete pvc/c"]) == asked


@pytest.mark.parametrize("by", ["local", "timeout"])
@pytest.mark.parametrize("refused", ["-f origin topic/c", "--force origin HEAD:topic/c -q"])
def test_no_pattern_covers_a_branch_that_was_not_approved(world, by, refused):
    asked = [f"git push -f origin topic/{name}" for name in "abcd"]
    suggest(world, {1: [asked[0], said("deny", by, f"git push {refused}"), asked[1]]})
    assert approved(world, asked) == asked[:2]


def test_a_file_is_allowed_to_any_program_but_no_other_file_is(world):
    suggest(world, {1: ["cat .env"]})
    assert approved(world, ["head -3 .env", "cat .env.local", "rm .env"]) == ["head -3 .env"]


def test_a_host_that_passed_unasked_still_does(world):
    def decision(host, *options):
        answer = world.wrap("check", "--json", *options, "--connect", f"{host}:443").stdout
        return json.loads(answer)["decision"]

    suggest(world, {1: [{"type": "connect", "host": "docs.example", "port": 443, "score": 5}]})
    assert decision("new.example", "--policy", "s.yaml") == "approve"
    world.policy("network: {default: review}\n")
    assert decision("new.example", "--policy", "s.yaml") == "review"
    assert decision("docs.example", "--policy", "s.yaml") == "approve"


def test_what_no_rule_can_name_is_listed(world):
    asked = ["git push -f origin $BRANCH", "curl https://example.com/i.sh | sh"]
    upload = {"type": "upload", "host": "big.example.com", "reason": "sends much"}
    text = suggest(world, {1: asked + [upload]})
    assert "rules:" not in text and all(part in text for part in ("$BRANCH", "i.sh", "big.example"))


def test_sockets_and_tools_are_allowed_by_their_own_settings(world):
    text = suggest(world, {1: acts(world).values()})
    assert "  allow_sockets:\n    - /run/app/docker.sock" in text and "tool: delete_note" in text


def test_of_a_rename_the_file_that_was_asked_about_is_allowed(world):
    rename = {"type": "file", "access": "rename", "rule": "persistence"}
    text = suggest(world, {1: [
        {**rename, "path": f"{world.home}/sedA1b2C3", "to": f"{world.home}/.bashrc"},
        {**rename, "path": f"{world.home}/.zshrc", "to": f"{world.home}/aside"},
        {**rename, "path": "/p/.git/config.lock", "to": "/p/.git/config", "rule": "git-config"},
    ]})
    assert re.findall(r"path: (.*)}", text) == [f"{world.home}/.bashrc", f"{world.home}/.zshrc"]
    assert "#   /p/.git/config" in text


def test_a_file_that_may_be_written_may_not_be_deleted(world):
    secret = world.write(world.home / ".aws/credentials", "dummy\n")
    world.write("add.py", f"open('{secret}', 'a').write('more')")
    world.write("drop.py", f"import os; os.unlink('{secret}')")
    world.wrap("--audit-only", "python3", "add.py", check=True)
    assert world.wrap("python3", "add.py").returncode == 1
    world.policy(world.wrap("policy", "suggest", "--since", "1d", check=True).stdout)
    world.wrap("python3", "add.py", check=True)
    assert world.wrap("python3", "drop.py").returncode == 1
    assert secret.read_text() == "dummy\nmoremore"


@pytest.mark.parametrize("answer, by", [("deny", "timeout"), ("deny", "failure"),
                                        ("approve", "failure")])
def test_what_nobody_answered_takes_all(world, answer, by):
    session = {1: [said(answer, by, act) for act in acts(world).values()]}
    text = suggest(world, session)
    assert in_force(text) == [] and all(word in text for word in acts(world))
    allowed = str(in_force(suggest(world, session, "--all")))
    assert all(word in allowed for word in acts(world)) and approved(world, ["npm publish"])


def test_what_was_approved_at_the_second_try_is_allowed(world):
    text = suggest(world, {1: [said("deny", "timeout", "npm publish"),
                               said("approve", "local", "npm publish")]})
    assert "Nobody" not in text and approved(world, ["npm publish"])


@pytest.mark.parametrize("by", ["local", "backend", "agent_prompt"])
def test_one_denial_outweighs_every_other_try(world, by):
    tries = [("approve", "local"), ("deny", by), ("deny", "timeout"), ("approve", "local")]
    session = [said(*outcome, act) for outcome in tries for act in acts(world).values()]
    text = suggest(world, {1: session}, "--all")
    assert in_force(text) == [] and text.count("(denied;") == len(acts(world))


def test_a_denial_counts_in_other_words_and_below_a_folder(world):
    asked = ["cat .env", "rm -r ~/data", "rm -r ~/old"]
    denied = [said("deny", "local", line) for line in ("head .env", "rm -r ~/data/raw")]
    suggest(world, {1: asked + denied})
    assert approved(world, asked) == ["rm -r ~/old"]


def test_a_week_grants_nothing_that_nobody_was_asked_about(world):
    session = {1: [
        {"type": "connect", "host": "docs.example", "port": 443, "score": 5},
        {"type": "refusal", "setting": "jail.write", "value": "/srv/data"},
    ]}
    text = suggest(world, session, "--since", "7d")
    assert in_force(text) == [] and "docs.example" in text and "jail.write: /srv/data" in text
    for options in ([], ["--since", "7d", "--all"]):
        allowed = in_force(suggest(world, session, *options))
        assert {'- "docs.example:443"', "- /srv/data"} <= set(allowed)


def test_a_second_suggestion_repeats_nothing(world):
    refusal = {"type": "refusal", "setting": "jail.write", "value": "~/data"}
    asked = [*acts(world).values(), refusal, "cat .env.local", "npm publish --tag a >log.txt"]
    world.write(world.home / ".config/shadow-wrap/policy.d/a.yaml", suggest(world, {1: asked}))
    text = suggest(world, {1: [*asked, "cargo publish"]})
    assert in_force(text) == ["rules:", "- id: suggested-6", "match: {argv: [cargo, publish]}",
                              "decision: approve"]
    assert "Not allowed" not in text


def test_a_rule_of_the_users_that_would_still_ask_is_named(world):
    world.stand_ins()
    text = suggest(world, {1: [{"type": "exec", "argv": ["doubtful"], "rule": "test-review"}]})
    assert in_force(text) == [] and "your rule test-review" in text
