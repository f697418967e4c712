#include "risk/network_clients.h"

#include "base/buf.h"
#include "base/formats/glob.h"
#include "base/path.h"
#include "base/text.h"
#include "risk/agents/profile.h"

enum {
    INTERPRETER_WORDS_MAX = 64
};

/* Each field holds patterns between bars. */
static const struct {
    const char *programs;
    const char *commands; /* one must be its first operand; NULL for any */
    const char *hosts;
} background[] = {
    { "npm|npm-cli.js|pnpm|pnpm.cjs|yarn|yarn.js",
      "test|t|tst|run|run-script|start|stop|restart|ls|list|config|get|pack|version|pkg|explain|"
      "why",
      "*" },
    { "chrom*|google-chrome*|headless_shell|msedge*|electron", NULL,
      "clients*.google.com|android.clients.google.com|accounts.google.com|mtalk.google.com|"
      "update.googleapis.com|safebrowsing*.googleapis.com|optimizationguide-pa.googleapis.com|"
      "content-autofill.googleapis.com|clientservices.googleapis.com|*.gvt1.com|*.gvt2.com|"
      "dns.google|edge.microsoft.com" },
    { "*", NULL,
      "telemetry.nextjs.org|telemetry.astro.build|telemetry.nuxt.com|telemetry.vercel.com|"
      "analytics.gatsbyjs.com|checkpoint.prisma.io|checkpoint-api.hashicorp.com|telemetry.go.dev|"
      "dc.services.visualstudio.com|mise.jdx.dev|mise-versions.jdx.dev|*.scarf.sh|scarf.sh" },
};

static bool matches(const char *patterns, const char *word)
{
    return word && glob_any_matches(patterns, word, strlen(word));
}

/* The words from the program's own name on, past an interpreter. */
static char *const *own_words(char *const *argv)
{
    return argv[1] && matches("node|nodejs|python*", path_name(argv[0])) ? argv + 1 : argv;
}

static bool has_command(char *const *words, const char *commands)
{
    for (char *const *word = words + 1; *word; word++)
        if (text_is(*word, "--offline"))
            return true;
    while (*++words && **words == '-')
        ;
    if (!text_is(*words, "init"))
        return matches(commands, *words);
    /* With an operand it fetches a template. */
    while (*++words && **words == '-')
        ;
    return !*words;
}

bool network_is_background(const struct act *act, const struct destination *to)
{
    if (!act->argv || !act->argv[0] || !act->exe)
        return false;
    char *const *words = own_words(act->argv);
    const char *program = path_name(words == act->argv ? act->exe : words[0]);
    for (size_t i = 0; i < ARRAY_SIZE(background); i++)
        if (matches(background[i].programs, program) && matches(background[i].hosts, to->host) &&
            (!background[i].commands || has_command(words, background[i].commands)))
            return true;
    return false;
}

static bool matches_one(const char *const *patterns, const char *text)
{
    while (*patterns && !glob_star_matches(*patterns, strlen(*patterns), text, strlen(text)))
        patterns++;
    return *patterns;
}

static void add_words(struct buf *out, char *const *words)
{
    for (; words && *words; words++)
        buf_printf(out, out->len ? " %s" : "%s", out->len ? *words : path_name(*words));
}

/* What the model asks for starts in a shell, so it never has these first words. */
bool network_is_housekeeping(const struct agent_profile *agent, const struct act *act,
                             const struct destination *to)
{
    if (act->by_agent)
        return matches_one(agent->housekeeping_hosts, to->host);
    auto_buf struct buf command = { 0 };
    add_words(&command, act->first_argv);
    if (command.len)
        add_words(&command, act->argv);
    return matches_one(agent->housekeeping_commands, buf_text(&command));
}

bool network_is_package_manager(const char *exe, char *const *argv)
{
    return exe && argv && argv[0] &&
           matches("npm|npm-cli.js|npx|npx-cli.js|pnpm|pnpm.cjs|yarn|yarn.js|corepack|pip|pip3*",
                   path_name(own_words(argv)[0]));
}

bool network_is_build_daemon(const char *exe, char *const *argv)
{
    const char *program = exe ? path_name(exe) : "";
    if (matches("sccache|cachepot|mvnd|bazel*|buck*|bloop|sbtn*|native_client|ng-nailgun", program))
        return true;
    if (!matches("java|node|nodejs", program))
        return false;
    for (size_t i = 1; argv && argv[0] && argv[i] && i < INTERPRETER_WORDS_MAX; i++)
        if (matches("org.gradle.launcher.*|org.gradle.wrapper.*|*/gradle-wrapper.jar|"
                    "*/gradle-gradle-cli-main*.jar|*.KotlinCompileDaemon|org.mvndaemon.*|"
                    "*/A-server.jar|bloop.Server|*.NGServer|*/eslint_d*|*/prettierd*|*/core_d/*",
                    argv[i]))
            return true;
    return false;
}
