shadow-wrap-policy(5)

# NAME

shadow-wrap-policy - what shadow-wrap approves, reviews and denies

# DESCRIPTION

A policy is a YAML file, and none is needed. An unknown key or a misspelt value is an error.
*shadow-wrap policy check* tests a file, and *shadow-wrap policy show* lists every setting with its
value and where that came from.

Files are read once, at launch. A later layer wins, but lists and rules add up:

. the built-in policy
. _/etc/shadow-wrap/policy.yaml_
. the fleet's profiles
. _~/.config/shadow-wrap/policy.yaml_, then the files in _policy.d_ beside it, by name
. *--policy* _FILE_
. *--env-file* _FILE_, then the environment
. flags
. the project's _.shadow-wrap.yaml_, which the agent can write and so can only tighten

In layers 2 and 3, *lock* names settings that later layers cannot loosen.

# RULES

*rules* is a list, matched against each simple command wherever it stands in a script. The strictest
rule that matches replaces the built-in score of that command.

*match*
	What the rule applies to: *program*, *subcommand*, *option*, *operand*, *word*, *rule*, *verb*,
	*target*, *path*, *host*, *args*, *argv*, *regex*, *parent* and *tool*, joined by *all*, *any* and
	*not*. Every part must hold. *shadow-wrap rules* lists what *rule* can name.

*decision*, or *score*
	_approve_, _review_ or _deny_; or 0 to 100.

*extends*
	A built-in rule whose score and words it takes, in place of a decision.

*id*, *reason*
	Shown to the reviewer and the agent, and recorded.

*safer*
	What the agent is told to do instead.

*examples*
	*match* and *no_match*: commands that are tried against the rule at every load, and never run.

# EXAMPLE

```
thresholds: {approve_max: 25, deny_min: 75}
rules:
  - id: no-destroy
    match: {program: terraform, subcommand: destroy}
    decision: deny
    reason: infrastructure is changed through CI
    examples: {match: [terraform destroy], no_match: [terraform plan]}
network:
  default: review
  allow: ["*.example.com", {host: git.example.net, port: 22}]
  deny: [internal.example.com]
```

# SEE ALSO

*shadow-wrap*(1). The full reference is _policy.md_, with _network.md_, _jail.md_ and _stages.md_
for their sections, in _@DOCDIR@/docs_.
