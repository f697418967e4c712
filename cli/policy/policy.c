/* shadow-wrap policy: show, check, suggest and forget. */
#include <stdio.h>
#include <unistd.h>

#include "base/escape.h"
#include "base/path.h"
#include "base/system/dirs.h"
#include "base/text.h"
#include "cli/args.h"
#include "cli/commands.h"
#include "cli/log/log.h"
#include "cli/policy/suggest.h"
#include "cli/policy_open.h"
#include "risk/policy/policy.h"
#include "risk/remembered.h"

enum {
    SHORT_ID_LENGTH = 12
};

struct options {
    struct policy_sources sources;
    struct strv operands;
    const char *session, *since, *log;
    bool json, all;
};

static int show_remembered(struct buf *out)
{
    struct error err;
    struct remembered *remembered = NULL;
    auto_free char *path = remembered_usual_path();
    if (remembered_open(path, &remembered, &err) < 0)
        return error_report(&err, EXIT_USAGE);

    const struct saved_answer *answers = NULL;
    size_t count = remembered_saved(remembered, &answers);
    if (count > 0)
        buf_add_text(out, "\n# Approved always; `shadow-wrap policy forget ID` removes one:\n");
    for (size_t i = 0; i < count; i++) {
        auto_free char *line =
            xasprintf("#   %.*s  %s", SHORT_ID_LENGTH, answers[i].id, answers[i].shown);
        escape_line(out, line);
        buf_add_char(out, '\n');
    }
    remembered_free(remembered);
    return EXIT_SUCCESS;
}

static int show(const struct options *options)
{
    auto_policy struct policy *policy = NULL;
    int status = policy_open(&options->sources, &policy);
    if (status != EXIT_SUCCESS)
        return status;
    auto_buf struct buf out = { 0 };
    if (options->json) {
        policy_show_json(policy, &out);
        puts(buf_text(&out));
        return EXIT_SUCCESS;
    }
    policy_show(policy, &out);
    status = show_remembered(&out);
    fputs(buf_text(&out), stdout);
    return status;
}

static int check_one(const struct policy_sources *sources, const char *file)
{
    auto_policy struct policy *policy = NULL;
    int status = file ? policy_open_alone(sources, &policy) : policy_open(sources, &policy);
    if (status != EXIT_SUCCESS)
        return status;
    const struct rule_set *rules = &policy->core.rules;
    size_t examples = 0;
    for (size_t i = 0; i < rules->count; i++) {
        const struct node *node = node_get(rules->items[i].node, "examples");
        examples += node_length(node_get(node, "match")) + node_length(node_get(node, "no_match"));
    }
    auto_strv struct strv weakened = { 0 };
    policy_list_weakened(policy, &weakened);
    for (size_t i = 0; i < weakened.count; i++)
        say("%s", weakened.items[i]);
    auto_buf struct buf name = { 0 };
    escape_line(&name, file ? file : "policy");
    printf("%s: %s (%zu rule%s, %zu example%s)\n", buf_text(&name),
           policy->warnings.count ? "loads, but see the warnings" : "ok", rules->count,
           rules->count == 1 ? "" : "s", examples, examples == 1 ? "" : "s");
    return EXIT_SUCCESS;
}

/* A named file is checked alone, in the role that its name gives it. */
static int check(const struct options *options)
{
    if (options->operands.count == 0)
        return check_one(&options->sources, NULL);
    auto_free char *home = dirs_home();
    int status = EXIT_SUCCESS;
    for (size_t i = 0; i < options->operands.count; i++) {
        const char *file = options->operands.items[i], *name = path_name(file);
        struct policy_sources alone = { .home = home };
        if (access(file, F_OK) < 0)
            alone.policy_file = file;
        else if (text_is(name, POLICY_PROJECT_FILE))
            alone.project_file = file;
        else if (text_ends(name, ".env") || text_starts(name, ".env"))
            alone.env_file = file;
        else
            alone.system_file = file;
        if (check_one(&alone, file) != EXIT_SUCCESS)
            status = EXIT_USAGE;
    }
    return status;
}

static int suggest(const struct options *options)
{
    int64_t since_ms = 0;
    if (options->since && !log_parse_since(options->since, &since_ms))
        return args_mistake(
            "policy",
            "--since takes 90s, 10m, 2h, 7d, or a time in UTC such as 2026-03-01T09:30:00Z");
    const char *session = options->session || options->since ? options->session : "last";
    auto_policy struct policy *policy = NULL;
    int status = policy_open(&options->sources, &policy);
    if (status != EXIT_SUCCESS)
        return status;
    struct error err;
    auto_buf struct buf out = { 0 };
    const struct suggest_options chosen = { options->log ? options->log : policy->core.log.file,
                                            session, since_ms, options->all };
    if (policy_suggest(policy, &chosen, &out, &err) < 0)
        return error_report(&err, EXIT_FAILURE);
    fputs(buf_text(&out), stdout);
    return EXIT_SUCCESS;
}

/* Open to supervised callers too: forgetting an approval can only tighten. */
static int forget(const struct options *options)
{
    if (options->operands.count == 0)
        return args_mistake("policy", "forget needs the id of a saved answer");
    struct error err;
    auto_free char *path = remembered_usual_path();
    for (size_t i = 0; i < options->operands.count; i++)
        if (remembered_forget(path, options->operands.items[i], &err) < 0)
            return error_report(&err, EXIT_FAILURE);
    puts("Forgotten. Sessions that are running keep it until they end.");
    return EXIT_SUCCESS;
}

static const struct {
    const char *name;
    int (*run)(const struct options *options);
    bool takes_operands;
} actions[] = {
    { "show", show, false },
    { "check", check, true },
    { "suggest", suggest, false },
    { "forget", forget, true },
};

static int dispatch(struct options *options)
{
    if (options->operands.count == 0)
        return args_mistake("policy", "say which: show, check, suggest or forget");
    for (size_t i = 0; i < ARRAY_SIZE(actions); i++) {
        if (!text_is(actions[i].name, options->operands.items[0]))
            continue;
        strv_remove(&options->operands, 0);
        if (options->operands.count > 0 && !actions[i].takes_operands)
            return args_mistake("policy", "unexpected argument %s; a file goes after --policy",
                                options->operands.items[0]);
        return actions[i].run(options);
    }
    return args_mistake("policy", "%s is not show, check, suggest or forget",
                        options->operands.items[0]);
}

int cmd_policy(int argc, char **argv)
{
    struct options options = { 0 };
    const struct arg args[] = {
        { "policy", 0, "FILE", "add this policy file", .text = &options.sources.policy_file },
        { "env-file", 0, "FILE", "add this .env file", .text = &options.sources.env_file },
        { "project", 0, "DIR", "the project (default: this directory)",
          .text = &options.sources.project_dir },
        { "json", 0, NULL, "show: print one JSON object", .flag = &options.json },
        { "session", 0, "ID", "suggest: the session (default: the last)",
          .text = &options.session },
        { "since", 0, "WHEN", "suggest: every session of the last 2h or 7d, or from a UTC time",
          .text = &options.since },
        { "all", 0, NULL, "suggest: also allow what nobody approved, unless it was denied",
          .flag = &options.all },
        { "log", 0, "FILE", "suggest: the record to read", .text = &options.log },
        { 0 },
    };
    const struct usage usage = {
        .synopsis =
            "policy show [--json] | check [FILE...] | suggest [--since WHEN] | forget ID...",
        .summary = "Show each setting and where it came from, check policy files, turn a recorded\n"
                   "session into a policy, or forget an answer that was saved for always.",
        .args = args,
    };
    int status = args_parse(&usage, argc, argv, &options.operands);
    if (status == ARGS_GO_ON)
        status = dispatch(&options);
    strv_free(&options.operands);
    return status;
}
