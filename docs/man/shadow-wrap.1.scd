shadow-wrap(1)

# NAME

shadow-wrap - run a coding agent under supervision

# SYNOPSIS

*shadow-wrap* [_OPTIONS_] [--] _COMMAND_ [_ARGS_...]

*shadow-wrap* _SUBCOMMAND_ [_OPTIONS_]

# DESCRIPTION

*shadow-wrap* runs _COMMAND_ on your terminal as it would run bare, and judges every program that
it starts and every TCP connection that it opens. Each gets a score from 0 to 100. By default, up
to 25 is approved, 75 and over is denied, and a person reviews what lies between. A denial fails
the call, tells the caller why, and kills the caller with its descendants. A review that nobody
approves in time is a denial. Every verdict goes into a record that can be followed and verified.

There are three levels.

_supervised_ (the default)
	Stops mistakes and injected commands that ordinary programs carry out. It needs no root and no
	configuration. It does not stop hostile native code, or edits made without starting a program.

*--jail*
	Also keeps hostile code from secrets, start-up files and unlisted hosts. It does not stop
	damage inside the project, or the use of what was granted.

*--stage*
	Also keeps every change to the project in a layer until a person applies it.

Under supervision *sudo* does not work, and nothing that the command started outlives it.

# OPTIONS

@HELP shadow-wrap@

# SUBCOMMANDS

To supervise a program that has one of these names, put *--* before it.

@SUBCOMMANDS shadow-wrap@

# EXIT STATUS

The command's own, or:

*2*
	A mistake in the command line or the configuration.

*124*
	*--timeout* ran out.

*125*
	The command could not be supervised as asked.

*126*
	The command itself was denied, or cannot run.

*127*
	The command was not found.

# ENVIRONMENT

*SHADOW_WRAP_TOKEN*
	The credential for the backend. It is never passed to the command.

*SHADOW\_WRAP\_*..., *AGENT\_SHIELD\_*...
	Settings, which override the policy files; see *shadow-wrap-policy*(5).

*XDG_CONFIG_HOME*, *XDG_STATE_HOME*
	Where the files below are, instead of _~/.config_ and _~/.local/state_.

# FILES

_/etc/shadow-wrap/policy.yaml_, _~/.config/shadow-wrap/policy.yaml_ and _policy.d/_, _.shadow-wrap.yaml_
	The policy of the machine, the user and the project.

_~/.local/state/shadow-wrap/audit.jsonl_
	The record, as JSON Lines.

_~/.local/state/shadow-wrap/undo_
	The files that sessions overwrote or deleted, kept for *undo*.

_@DOCDIR@_
	The manual, with the threat model.

# EXAMPLES

See what this machine can enforce, and how a command would be judged:

```
shadow-wrap doctor
shadow-wrap check -- ls -l
```

Supervise a command, and read what it did:

```
shadow-wrap sh -c 'ls | wc -l'
shadow-wrap log --tree
```

See which command changed which file, and take the last session back:

```
shadow-wrap sh -c 'echo draft >notes.txt'
shadow-wrap undo --list
shadow-wrap undo --yes
```

# SEE ALSO

*shadow-wrap-policy*(5), *shadow-wrap-observe*(8), *shadow-wrap-server*(8)
