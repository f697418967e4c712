/* shadow-wrap check: what would be decided about a command, without running it. */
#include <stdarg.h>
#include <stdio.h>
#include <unistd.h>

#include "base/escape.h"
#include "base/formats/json.h"
#include "base/formats/text_file.h"
#include "base/path.h"
#include "base/system/dirs.h"
#include "base/text.h"
#include "cli/advice.h"
#include "cli/args.h"
#include "cli/commands.h"
#include "cli/policy_open.h"
#include "monitor/decide/fs_view.h"
#include "risk/agents/config.h"
#include "risk/network.h"
#include "risk/policy/policy.h"
#include "risk/score.h"

#define MAX_LINE ((size_t)4 * 1024 * 1024)

struct check {
    bool json, batch, as_agent, explain, live, jail;
    const char *policy_file, *env_file, *mode, *cwd, *home, *shell, *destination, *program;
    struct strv argv;
    struct scorer *scorer;
};

static void add_line(struct buf *out, int64_t depth, const char *format, ...) PRINTF_LIKE(3, 4);
static void add_line(struct buf *out, int64_t depth, const char *format, ...)
{
    auto_buf struct buf line = { 0 };
    va_list args;
    va_start(args, format);
    buf_vprintf(&line, format, args);
    va_end(args);
    buf_printf(out, "\n%*s", 2 * (int)depth, "");
    escape_line(out, buf_text(&line));
}

static void add_command(const cJSON *command, struct buf *out)
{
    int64_t depth = json_get_int(command, "depth", 0);
    const char *runs = json_get_text(command, "runs");
    add_line(out, depth++, "> %s", json_get_text(command, "command"));
    if (!text_is(runs, "here"))
        add_line(out, depth, "runs elsewhere: %s", runs);
    const cJSON *item = NULL;
    json_for_each(item, json_get(command, "touches"))
        add_line(out, depth, "%s %s (%s)", json_get_text(item, "access"),
                 json_get_text(item, "path"), json_get_text(item, "place"));
    json_for_each(item, json_get(command, "rules")) {
        char standing[32];
        text_copy(standing, sizeof(standing), json_get_text(item, "standing"));
        if (text_is(standing, "counts"))
            snprintf(standing, sizeof(standing), "score %d", (int)json_get_int(item, "score", 0));
        add_line(out, depth, "rule %s (%s): %s", json_get_text(item, "id"), standing,
                 json_get_text(item, "reason"));
    }
}

static void add_explanation(const struct buf *json, struct buf *out)
{
    auto_json cJSON *answer = NULL;
    struct error err;
    if (json_parse(json->data, json->len, &answer, &err) < 0)
        return;
    buf_add_char(out, '\n');
    const cJSON *command = NULL;
    json_for_each(command, json_get(answer, "commands"))
        add_command(command, out);
}

/* `act` is an exec, or gives the directory of `text`; NULL if there is nothing to explain. */
static void print_risk(const struct check *check, const struct risk *risk, const struct act *act,
                       const char *text)
{
    auto_buf struct buf json = { 0 };
    json_open(&json, NULL, '{');
    json_text(&json, "decision", decision_name(risk->decision));
    json_int(&json, "score", risk->score);
    json_text(&json, "category", category_name(risk->category));
    json_text(&json, "rule", risk->rule);
    json_text(&json, "reason", risk->reason);
    json_text_if(&json, "safer", *risk->safer ? risk->safer : NULL);
    json_text(&json, "action_type", risk->action_type);
    json_text_if(&json, "content", risk->content);
    if (check->explain && act)
        scorer_explain(check->scorer, act, text, &json);
    json_close(&json, '}');
    if (check->json || check->batch) {
        puts(buf_text(&json));
        return;
    }

    auto_buf struct buf out = { 0 };
    buf_printf(&out, "%s (score %d, rule %s, %s): ", decision_name(risk->decision), risk->score,
               risk->rule, category_name(risk->category));
    escape_line(&out, risk->reason);
    if (check->explain && *risk->safer)
        add_line(&out, 0, "safer: %s", risk->safer);
    if (check->explain && act)
        add_explanation(&json, &out);
    puts(buf_text(&out));
}

static void check_text(const struct check *check, const char *text)
{
    struct risk risk;
    scorer_score_shell(check->scorer, text, check->cwd, &risk);
    print_risk(check, &risk, &(struct act){ .cwd = check->cwd }, text);
    risk_clear(&risk);
}

/* Returns false at the end of the input. A line past the limit is read to its end, but not kept. */
static bool read_line(struct buf *line)
{
    int c = EOF;
    buf_truncate(line, 0);
    while ((c = getchar_unlocked()) != EOF && c != '\n')
        if (line->len <= MAX_LINE)
            buf_add_char(line, (char)c);
    return c != EOF || line->len > 0;
}

static int check_line(const struct check *check, struct buf *line, struct error *err)
{
    if (line->len > MAX_LINE)
        return error_set(err, -EINVAL, "it is longer than %zu bytes", MAX_LINE);
    int result = text_decode(line, "it", err);
    if (result < 0 || !buf_text(line)[strspn(buf_text(line), " \t\r")])
        return result;
    auto_json cJSON *object = NULL;
    result = json_parse(line->data, line->len, &object, err);
    if (result < 0)
        return result;
    const char *command = json_get_text(object, "command");
    if (!command)
        return error_set(err, -EINVAL, "it is not an object with a string named \"command\"");
    check_text(check, command);
    return 0;
}

/* A bad line still gets an answer, so that the answers after it stay beside their commands. */
static int check_batch(const struct check *check)
{
    auto_buf struct buf line = { 0 };
    int status = 0;
    advice_on_typed_input("lines such as {\"command\": \"ls\"}");
    for (long number = 1; read_line(&line); number++) {
        struct risk risk = { .score = 100, .decision = DECISION_DENY, .rule = "invalid-input" };
        struct error err;
        if (check_line(check, &line, &err) < 0) {
            snprintf(risk.reason, sizeof(risk.reason), "line %ld: %s", number, err.text);
            say("%s", risk.reason);
            status = EXIT_USAGE;
            print_risk(check, &risk, NULL, NULL);
        }
        fflush(stdout); /* whoever feeds us may wait for each answer */
    }
    return status;
}

/* The file that would run, if it exists here. */
static char *find_real_file(const struct check *check, const char *name)
{
    auto_free char *path = strchr(name, '/') ? path_join(check->cwd, name) : path_search(name);
    char *real = path ? realpath(path, NULL) : NULL;
    return real ? real : xstrdup(name);
}

static int check_one(struct check *check)
{
    struct risk risk = { 0 };
    struct act act = { .kind = ACT_EXEC, .cwd = check->cwd, .argv = strv_items(&check->argv) };
    auto_free char *exe = NULL;
    struct error err;
    if (check->shell) {
        check_text(check, check->shell);
        return 0;
    }
    if (check->destination) {
        if (network_parse_destination(scorer_network(check->scorer), check->destination, &act,
                                      &err) < 0)
            return error_report(&err, EXIT_USAGE);
        act.exe = check->program;
        act.by_agent = check->as_agent;
        scorer_score(check->scorer, &act, &risk);
    } else {
        act.exe = exe = find_real_file(check, act.argv[0]);
        scorer_score(check->scorer, &act, &risk);
    }
    print_risk(check, &risk, check->destination ? NULL : &act, NULL);
    risk_clear(&risk);
    return 0;
}

static int check_with_policy(struct check *check, const struct policy *policy)
{
    struct real_view view;
    real_view_init(&view, 0);
    if (check->live) {
        real_view_go_live(&view);
        real_view_see_losses(&view, NULL, check->home, check->cwd);
    }
    const struct agent_profile *profile = agent_by_id("generic");
    struct agent_config *config =
        agent_config_open(profile, policy, NULL, check->home, check->cwd, environ);
    auto_strv struct strv own_paths = { 0 };
    dirs_list_own(&own_paths);
    if (policy->core.log.file)
        strv_add(&own_paths, policy->core.log.file);
    check->scorer = scorer_new(&(struct scorer_setup){
        .policy = policy,
        .view = &view.view,
        .profile = profile,
        .config = config,
        .home = check->home,
        .project = check->cwd,
        .tmpdir = getenv("TMPDIR"),
        .own_paths = (const char *const *)own_paths.items,
        .sudo_cannot_work = check->jail || (check->live && geteuid() != 0 &&
                                            policy->core.gate != POLICY_GATE_OFF) });
    *network_scorer_limits(scorer_network(check->scorer)) = (struct network_limits){
        .jailed = policy->jail.enabled || policy->stage.enabled,
        .staged = policy->stage.enabled,
    };
    int status = check->batch ? check_batch(check) : check_one(check);
    scorer_free(check->scorer);
    agent_config_free(config);
    if (fflush(stdout) != 0 || ferror(stdout)) {
        say("cannot write the answers");
        return EXIT_FAILURE;
    }
    return status;
}

static int load_and_check(struct check *check)
{
    auto_free char *here = getcwd(NULL, 0);
    auto_free char *own_home = dirs_home();
    auto_free char *cwd = path_clean(path_join(here ? here : "/", check->cwd ? check->cwd : "."));
    auto_free char *home =
        path_clean(path_join(here ? here : "/", check->home ? check->home : own_home));
    check->cwd = cwd;
    check->home = home;

    const struct policy_flag flags[] = { { "jail.enabled", "true", "--jail" },
                                         { "mode", check->mode, "--mode" } };
    const struct policy_sources sources = { .policy_file = check->policy_file,
                                            .env_file = check->env_file,
                                            .flags = flags + !check->jail,
                                            .flag_count =
                                                (size_t)check->jail + (check->mode != NULL),
                                            .project_dir = cwd,
                                            .home = home };
    auto_policy struct policy *policy = NULL;
    int status = policy_open(&sources, &policy);
    return status != 0 ? status : check_with_policy(check, policy);
}

static const char *find_mistake(const struct check *check)
{
    if ((check->argv.count > 0) + !!check->shell + check->batch + !!check->destination != 1)
        return "give exactly one of -- ARGV, --shell 'TEXT', --batch and --connect";
    if (!check->destination && (check->program || check->as_agent))
        return "--program and --as-agent go with --connect";
    /* As the name of a program, any command line would be found harmless. */
    if (check->argv.count && advice_is_shell_text(check->argv.items[0]))
        return "no program has that name: to judge a command line, use --shell 'TEXT'";
    return NULL;
}

int cmd_check(int argc, char **argv)
{
    struct check check = { 0 };
    const struct arg args[] = {
        { "shell", 0, "TEXT", "judge shell text", .text = &check.shell },
        { "batch", 0, NULL, "judge the `command` of each JSON line on standard input",
          .flag = &check.batch },
        { "connect", 0, "DESTINATION", "judge a connection to HOST[:PORT], a URL or unix:PATH",
          .text = &check.destination },
        { "program", 0, "NAME", "the program that connects", .text = &check.program },
        { "as-agent", 0, NULL, "the agent itself connects", .flag = &check.as_agent },
        { "explain", 0, NULL, "show each simple command, what it touches and what matched",
          .flag = &check.explain },
        { "live", 0, NULL, "look at this directory and machine, as a session would",
          .flag = &check.live },
        { "jail", 0, NULL, "judge as a session with --jail would", .flag = &check.jail },
        { "json", 0, NULL, "print a JSON object", .flag = &check.json },
        { "policy", 0, "FILE", "add a policy file", .text = &check.policy_file },
        { "env-file", 0, "FILE", "read settings from a .env file", .text = &check.env_file },
        { "mode", 0, "MODE", "mcp-targets, process-tree or strict", .text = &check.mode },
        { "cwd", 0, "DIR", "the project and working directory; need not exist",
          .text = &check.cwd },
        { "home", 0, "DIR", "the home directory; need not exist", .text = &check.home },
        { 0 },
    };
    const struct usage usage = {
        "check [OPTIONS] (-- ARGV... | --shell TEXT | --batch | --connect DESTINATION)",
        "Say what would be decided about a command, and why. Nothing is run.", args,
        .options_first = true
    };

    int status = args_parse(&usage, argc, argv, &check.argv);
    const char *mistake = status == ARGS_GO_ON ? find_mistake(&check) : NULL;
    if (status == ARGS_GO_ON)
        status = mistake ? args_mistake("check", "%s", mistake) : load_and_check(&check);
    strv_free(&check.argv);
    return status;
}
