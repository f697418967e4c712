#include "backend-api/server/options.h"

#include <ctype.h>
#include <getopt.h>
#include <stdio.h>

#include "base/error.h"
#include "base/formats/table.h"
#include "base/text.h"
#include "base/version.h"

enum option_kind {
    OPTION_TEXT,
    OPTION_NUMBER,
    OPTION_FLAG,
};

struct option_row {
    const char *name;
    const char *value;
    unsigned commands;
    enum option_kind kind;
    size_t offset;
    const char *help;
    long long min, max;
};

#define AT(member) offsetof(struct server_options, member)

static const struct option_row rows[] = {
    { "db", "FILE|URL", COMMAND_SERVE | COMMAND_TOKEN_CREATE, OPTION_TEXT, AT(db),
      "an SQLite file or postgresql://... (~/.local/state/shadow-wrap/server.db)" },
    { "listen", "ADDR:PORT", COMMAND_SERVE, OPTION_TEXT, AT(listen),
      "where to listen; port 0 picks one (127.0.0.1:3000)" },
    { "tls-cert", "FILE", COMMAND_SERVE, OPTION_TEXT, AT(tls_cert),
      "serve HTTPS with this certificate chain, in PEM" },
    { "tls-key", "FILE", COMMAND_SERVE, OPTION_TEXT, AT(tls_key), "its private key, in PEM" },
    { "open-intake", "", COMMAND_SERVE, OPTION_FLAG, AT(open_intake),
      "let clients without a token ask, poll and report" },
    { "webhook", "URL", COMMAND_SERVE, OPTION_TEXT, AT(webhook), "announce new reviews there" },
    { "public-url", "URL", COMMAND_SERVE, OPTION_TEXT, AT(public_url),
      "the console's address, for links" },
    { "retention", "DAYS", COMMAND_SERVE, OPTION_NUMBER, AT(retention_days),
      "how long a quiet session is kept; 0 is for ever (90)", 0, 36500 },
    { "gone-after", "SEC", COMMAND_SERVE, OPTION_NUMBER, AT(gone_after_s),
      "expire a review that is not polled for this long (30)", 1, 86400 },
    { "rate", "N", COMMAND_SERVE, OPTION_NUMBER, AT(rate),
      "requests a second for each token (2000)", 1, 1000000 },
    { "max-connections", "N", COMMAND_SERVE, OPTION_NUMBER, AT(max_connections),
      "open connections (10000)", 1, 1000000 },
    { "max-pending", "N", COMMAND_SERVE, OPTION_NUMBER, AT(max_pending),
      "unanswered reviews for each machine (1000)", 1, 1000000 },
    { "sso-proxy", "ADDRS", COMMAND_SERVE, OPTION_TEXT, AT(sso_proxy),
      "let the reverse proxy at these addresses sign people in" },
    { "sso-secret", "TEXT", COMMAND_SERVE, OPTION_TEXT, AT(sso_secret),
      "what that proxy sends in the header X-Proxy-Secret" },
    { "sso-user-header", "NAME", COMMAND_SERVE, OPTION_TEXT, AT(sso_user_header),
      "where it names the person (X-Forwarded-User)" },
    { "sso-groups-header", "NAME", COMMAND_SERVE, OPTION_TEXT, AT(sso_groups_header),
      "where it lists their groups (none is believed)" },
    { "sso-admins", "LIST", COMMAND_SERVE, OPTION_TEXT, AT(sso_admins),
      "who is an admin: names, group:NAME or *, with commas" },
    { "sso-reviewers", "LIST", COMMAND_SERVE, OPTION_TEXT, AT(sso_reviewers), "who is a reviewer" },
    { "sso-viewers", "LIST", COMMAND_SERVE, OPTION_TEXT, AT(sso_viewers), "who may only read" },
    { "role", "ROLE", COMMAND_TOKEN_CREATE, OPTION_TEXT, AT(role),
      "machine, reviewer, admin, viewer or enroll" },
    { "name", "NAME", COMMAND_TOKEN_CREATE, OPTION_TEXT, AT(name), "whose token it is" },
    { "group", "NAME", COMMAND_TOKEN_CREATE, OPTION_TEXT, AT(group), "the group of its machines" },
    { "uses", "N", COMMAND_TOKEN_CREATE, OPTION_NUMBER, AT(uses),
      "how many machines an enroll token admits (1)", 1, 1000000 },
    { "expires-days", "N", COMMAND_TOKEN_CREATE, OPTION_NUMBER, AT(expires_days),
      "how long it lasts (for ever; an enroll token 7)", 1, 36500 },
};

#define mistake(format, ...)                                                                       \
    (say(format " (see 'shadow-wrap-server --help')", __VA_ARGS__), EXIT_USAGE)

static void print_rows(const char *title, enum server_command command)
{
    auto_table struct table table = { "  <21 <" };
    for (const struct option_row *row = rows; row < rows + ARRAY_SIZE(rows); row++) {
        auto_free char *usage = xasprintf("--%s %s", row->name, row->value);
        if (row->commands & command)
            table_row(&table, usage, row->help);
    }
    printf("\n%s:\n", title);
    table_print(&table, stdout);
}

static int print_help(void)
{
    puts("Usage: shadow-wrap-server [OPTIONS]\n"
         "       shadow-wrap-server token create --role ROLE --name NAME [OPTIONS]\n\n"
         "Takes the questions of a fleet of shadow-wrap sessions, sets their policy and keeps\n"
         "their record. Each option is also a variable, as --db is SHADOW_WRAP_SERVER_DB.");
    print_rows("Serving", COMMAND_SERVE);
    print_rows("Making a token", COMMAND_TOKEN_CREATE);
    return EXIT_SUCCESS;
}

static int set_option(struct server_options *options, const struct option_row *row,
                      const char *value)
{
    void *member = (char *)options + row->offset;
    if (row->kind == OPTION_FLAG) {
        if (value && !TEXT_IN(value, "1", "true", "0", "false"))
            return mistake("%s is true or false, not '%s'", row->name, value);
        *(bool *)member = !value || TEXT_IN(value, "1", "true");
    } else if (!value || !*value) {
        return mistake("--%s needs a value", row->name);
    } else if (row->kind == OPTION_TEXT) {
        *(const char **)member = value;
    } else if (text_to_int(value, row->min, row->max, member) < 0) {
        return mistake("--%s takes a number from %lld to %lld, not '%s'", row->name, row->min,
                       row->max, value);
    }
    return OPTIONS_GO_ON;
}

static int read_environment(struct server_options *options)
{
    for (const struct option_row *row = rows; row < rows + ARRAY_SIZE(rows); row++) {
        auto_free char *name = xasprintf("SHADOW_WRAP_SERVER_%s", row->name);
        for (char *c = name; *c; c++)
            *c = *c == '-' ? '_' : (char)toupper(*c);
        const char *value = getenv(name);
        if (value && *value && set_option(options, row, value) != OPTIONS_GO_ON)
            return EXIT_USAGE;
    }
    return OPTIONS_GO_ON;
}

/* Sets a bit of `*given` for each row that was named. */
static int read_arguments(int argc, char **argv, struct server_options *options, unsigned *given)
{
    struct option known[ARRAY_SIZE(rows) + 3] = { 0 };
    for (size_t i = 0; i < ARRAY_SIZE(rows); i++)
        known[i] = (struct option){ rows[i].name, rows[i].kind != OPTION_FLAG };
    known[ARRAY_SIZE(rows)] = (struct option){ "help", .val = 'h' };
    known[ARRAY_SIZE(rows) + 1] = (struct option){ "version", .val = 'V' };

    for (int found, index = 0; (found = getopt_long(argc, argv, ":h", known, &index)) != -1;) {
        if (found == 'h')
            return print_help();
        if (found == 'V')
            return puts("shadow-wrap-server " SHADOW_WRAP_VERSION) < 0;
        if (found == ':')
            return mistake("%s needs a value", argv[optind - 1]);
        if (found)
            return mistake("unknown option %s", argv[optind - 1]);
        if (set_option(options, &rows[index], optarg) != OPTIONS_GO_ON)
            return EXIT_USAGE;
        *given |= 1U << index;
    }

    if (argc - optind == 2 && text_is(argv[optind], "token") && text_is(argv[optind + 1], "create"))
        options->command = COMMAND_TOKEN_CREATE;
    else if (optind < argc)
        return mistake("the only command is 'token create', not '%s%s%s'", argv[optind],
                       argv[optind + 1] ? " " : "", argv[optind + 1] ?: "");
    return OPTIONS_GO_ON;
}

static bool is_web_address(const char *url)
{
    return !url || text_starts(url, "http://") || text_starts(url, "https://");
}

static int check_together(const struct server_options *options, unsigned given)
{
    for (size_t i = 0; i < ARRAY_SIZE(rows); i++) {
        if ((given & (1U << i)) && !(rows[i].commands & options->command))
            return mistake("--%s %s 'token create'", rows[i].name,
                           options->command == COMMAND_SERVE ? "needs" : "does not go with");
    }
    if (options->command == COMMAND_TOKEN_CREATE && (!options->role || !options->name))
        return mistake("token create needs %s", options->role ? "--name" : "--role");
    if (!options->tls_cert != !options->tls_key)
        return mistake("HTTPS also needs %s", options->tls_cert ? "--tls-key" : "--tls-cert");
    if (!is_web_address(options->webhook) || !is_web_address(options->public_url))
        return mistake("%s must start with https:// or http://",
                       is_web_address(options->webhook) ? "--public-url" : "--webhook");
    return OPTIONS_GO_ON;
}

int server_options_parse(int argc, char **argv, struct server_options *options)
{
    *options = (struct server_options){
        .command = COMMAND_SERVE,
        .listen = "127.0.0.1:3000",
        .sso_user_header = "X-Forwarded-User",
        .retention_days = 90,
        .gone_after_s = 30,
        .rate = 2000,
        .max_connections = 10000,
        .max_pending = 1000,
    };
    unsigned given = 0;
    int status = read_environment(options);
    if (status == OPTIONS_GO_ON)
        status = read_arguments(argc, argv, options, &given);
    return status == OPTIONS_GO_ON ? check_together(options, given) : status;
}
