#include "cli/log/log.h"

#include <limits.h>
#include <poll.h>
#include <stdio.h>
#include <sys/inotify.h>
#include <unistd.h>

#include "audit/file.h"
#include "audit/ocsf.h"
#include "audit/reader.h"
#include "audit/spool.h"
#include "base/clock.h"
#include "base/fd.h"
#include "base/path.h"
#include "base/text.h"
#include "cli/args.h"
#include "cli/commands.h"
#include "risk/policy/policy.h"

#define MAX_TYPES_LISTED 64
#define FOLLOW_CONTEXT_BYTES (32 << 10)
/* Where inotify is silent: a network filesystem, or a directory that does not exist yet. */
#define FOLLOW_RECHECK_MS 500

struct listing {
    const char *path, *session, *since, *grep, *format;
    struct strv types;
    bool follow, all, json, denied, as_tree, as_hosts, fails_if_denied;
    struct log_style style;

    int64_t since_ms;
    char hostname[HOST_NAME_MAX + 1];
    struct log_steps *steps;
    struct log_tree *tree;
    struct log_hosts *hosts;
    int64_t unreadable;
    bool has_denial;
    struct strv types_seen;
};

char *log_choose_path(const char *given)
{
    auto_policy struct policy *policy = NULL;
    struct error err;

    /* A broken policy must not stand between a person and the record. */
    if (!given && policy_load_usual(&(struct policy_sources){ 0 }, &policy, &err) < 0)
        say("looking for the log in its usual place, because: %s", err.text);
    return audit_file_path(policy ? policy->core.log.file : given);
}

bool log_parse_since(const char *text, int64_t *out)
{
    static const char units[] = "smhd";
    static const int64_t unit_ms[] = { 1000, 60000, 3600000, 86400000 };

    auto_free char *midnight = xasprintf("%sT00:00:00Z", text);
    if (timestamp_parse(text, out) == 0 || timestamp_parse(midnight, out) == 0)
        return true;

    const char *unit = text[0] ? strchr(units, text[strlen(text) - 1]) : NULL;
    auto_free char *digits = xstrndup(text, unit ? strlen(text) - 1 : 0);
    long long count;
    if (!unit || text_to_int(digits, 0, INT_MAX, &count) < 0)
        return false;
    *out = clock_wall_ms() - count * unit_ms[unit - units];
    return true;
}

static const char *find_mistake(struct listing *listing)
{
    if (listing->format && !TEXT_IN(listing->format, "text", "json", "ocsf"))
        return "--format is text, json or ocsf";
    if (listing->json && listing->format && !text_is(listing->format, "json"))
        return "--json contradicts --format";
    if (!listing->format)
        listing->format = listing->json ? "json" : "text";

    if (listing->follow + listing->as_tree + listing->as_hosts > 1)
        return "choose one of --follow, --tree and --hosts";
    if (listing->follow && listing->fails_if_denied)
        return "--follow never ends, so --fail-if-denied would never tell";
    if (listing->as_tree && !text_is(listing->format, "text"))
        return "--tree prints text only";
    if (listing->as_hosts && text_is(listing->format, "ocsf"))
        return "--hosts prints text or JSON";
    if (listing->since && !log_parse_since(listing->since, &listing->since_ms))
        return "--since takes 90s, 10m, 2h, 7d, or a time in UTC such as 2026-03-01T09:30:00Z";
    return NULL;
}

static bool mentions(const cJSON *record, const char *text)
{
    const struct log_style whole = { .full = true };
    auto_buf struct buf description = { 0 };
    log_describe(&description, record, &whole);
    return strcasestr(buf_text(&description), text) != NULL;
}

static bool is_wanted(const struct listing *listing, const cJSON *record)
{
    const char *type = json_get_text(record, "type"), *stamp = json_get_text(record, "ts");
    int64_t time_ms = 0;

    if (listing->types.count
            ? !strv_contains(&listing->types, type)
            : text_is(listing->format, "text") && TEXT_IN(type, "checkpoint", "rotation"))
        return false;
    /* Any other refusal only repeats a denial. */
    bool jail_refused = text_is(type, "refusal") && !json_get_bool(record, "probe", false) &&
                        (json_get_text(record, "setting") ||
                         TEXT_IN(json_get_text(record, "operation"), "read", "write"));
    if (listing->denied && !jail_refused && !text_is(json_get_text(record, "decision"), "deny"))
        return false;
    if (listing->since &&
        (!stamp || timestamp_parse(stamp, &time_ms) < 0 || time_ms < listing->since_ms))
        return false;
    return !listing->grep || mentions(record, listing->grep);
}

/* Not what a program only tried in passing. Of a socket, the jail's own line says which it was. */
static bool stopped_work(const cJSON *record)
{
    if (text_is(json_get_text(record, "type"), "refusal"))
        return !json_get_bool(record, "probe", false);
    return text_is(json_get_text(record, "decision"), "deny") &&
           !json_get_bool(record, "audit_only", false) &&
           !TEXT_IN(json_get_text(record, "rule"), "background", "socket-outside-jail");
}

static void print_record(const struct listing *listing, const cJSON *record)
{
    auto_buf struct buf out = { 0 };

    /* Written afresh, which gives the stored bytes, unless someone stored unsafe ones. */
    if (text_is(listing->format, "json"))
        json_value(&out, NULL, record);
    else if (text_is(listing->format, "text"))
        log_format_line(&out, record, &listing->style);
    else if (!audit_ocsf_write(&out, record, listing->hostname))
        return;
    puts(buf_text(&out));
}

static void take_line(struct listing *listing, const struct audit_line *line)
{
    if (listing->session && !strstr(line->text, listing->session))
        return;
    auto_json cJSON *record = audit_line_parse(line);
    listing->unreadable += !record && line->length;
    if (!record ||
        (listing->session && !text_starts(json_get_text(record, "session"), listing->session)))
        return;

    const char *type = json_get_text(record, "type");
    if (listing->types.count && listing->types_seen.count < MAX_TYPES_LISTED &&
        !strv_contains(&listing->types_seen, type))
        strv_add(&listing->types_seen, type);

    bool wanted = is_wanted(listing, record);
    listing->has_denial |= wanted && stopped_work(record);
    if (listing->tree)
        log_tree_add(listing->tree, record, wanted);
    else if (wanted && listing->hosts)
        log_hosts_add(listing->hosts, record);
    else if (wanted && listing->steps)
        log_steps_add(listing->steps, record);
    else if (wanted)
        print_record(listing, record);
}

/* Types may be added, so a misspelt one can only be told by its absence. */
static void mention_absent_types(const struct listing *listing)
{
    const struct strv *seen = &listing->types_seen;
    auto_buf struct buf names = { 0 };
    for (size_t i = 0; i < seen->count; i++)
        buf_printf(&names, "%s%.40s", i ? ", " : "", seen->items[i]);
    for (size_t i = 0; i < listing->types.count && seen->count; i++)
        if (!strv_contains(seen, listing->types.items[i]))
            say("no line has the type %s; there are: %s", listing->types.items[i],
                buf_text(&names));
}

static int list_once(struct listing *listing, struct error *err)
{
    struct audit_reader *reader = NULL;
    int result = audit_reader_open(listing->path, &reader, err);
    if (result < 0)
        return result;

    listing->tree = listing->as_tree ? log_tree_new(&listing->style) : NULL;
    listing->hosts = listing->as_hosts ? log_hosts_new(text_is(listing->format, "json")) : NULL;
    for (struct audit_line line; (result = audit_reader_next_or_rest(reader, &line, err)) > 0;)
        take_line(listing, &line);
    audit_reader_free(reader);

    if (listing->steps)
        log_steps_print(listing->steps);
    if (listing->tree)
        log_tree_finish(listing->tree);
    if (listing->hosts)
        log_hosts_finish(listing->hosts);
    if (fflush(stdout) != 0 || ferror(stdout))
        return error_set(err, negative_errno(), "cannot write the listing");
    mention_absent_types(listing);
    if (listing->unreadable)
        say("%lld line(s) are not records; `shadow-wrap log verify` names them",
            (long long)listing->unreadable);
    return result;
}

/* False once nobody reads what we print. */
static bool wait_for_change(int watch_fd)
{
    struct pollfd fds[] = { { watch_fd, POLLIN }, { STDOUT_FILENO, 0 } };
    char events[4096];

    if (fflush(stdout) != 0)
        return false;
    poll(fds, ARRAY_SIZE(fds), FOLLOW_RECHECK_MS);
    while (watch_fd >= 0 && read(watch_fd, events, sizeof(events)) > 0)
        continue;
    return !fds[1].revents;
}

static int follow(struct listing *listing, struct error *err)
{
    auto_free char *directory = path_parent(listing->path);
    auto_close int watch_fd = inotify_init1(IN_CLOEXEC | IN_NONBLOCK);
    struct audit_reader *reader = NULL;

    int result = audit_reader_open(listing->path, &reader, err);
    if (result == 0 && !listing->session && !listing->since)
        audit_reader_seek_tail(reader, FOLLOW_CONTEXT_BYTES);

    while (result == 0 || result == -ENOENT) {
        inotify_add_watch(watch_fd, directory, IN_MODIFY | IN_CREATE | IN_MOVED_TO);
        result = reader ? 0 : audit_reader_open(listing->path, &reader, err);
        for (struct audit_line line;
             reader && (result = audit_reader_next(reader, &line, err)) > 0;)
            take_line(listing, &line);
        if (result == -ENOENT)
            audit_reader_free(take_ptr(&reader));
        if (listing->steps)
            log_steps_print(listing->steps);
        if (!wait_for_change(watch_fd)) {
            result = 0;
            break;
        }
    }
    audit_reader_free(reader);
    return result;
}

/* A filter asks for the lines themselves. */
static bool shows_steps(const struct listing *listing)
{
    return text_is(listing->format, "text") && !listing->all && !listing->as_tree &&
           !listing->as_hosts && !listing->denied && !listing->types.count && !listing->grep;
}

static int run_listing(struct listing *listing)
{
    bool usual_place = !listing->path;
    auto_free char *path = log_choose_path(listing->path);
    auto_free char *session = NULL;
    struct error err;

    listing->path = path;
    listing->style.colour =
        isatty(STDOUT_FILENO) && !getenv("NO_COLOR") && !text_is(getenv("TERM"), "dumb");
    gethostname(listing->hostname, sizeof(listing->hostname) - 1);
    if (listing->session && audit_find_session(path, listing->session, &session, &err) < 0)
        return error_report(&err, EXIT_USAGE);
    listing->session = session;

    listing->steps = shows_steps(listing) ? log_steps_new(&listing->style, listing->follow) : NULL;
    int result = listing->follow ? follow(listing, &err) : list_once(listing, &err);
    if (listing->steps)
        log_steps_finish(listing->steps);
    if (result == -ENOENT && usual_place && !listing->fails_if_denied) {
        say("%s: the first session makes it, a jail hides it, and --log FILE reads another",
            err.text);
        return 0;
    }
    if (result < 0)
        return error_report(&err, EXIT_USAGE);
    return listing->fails_if_denied && listing->has_denial ? EXIT_FAILURE : EXIT_SUCCESS;
}

int cmd_log(int argc, char **argv)
{
    audit_spool_recover();
    if (text_is(argv[1], "verify")) {
        argv[1] = "log verify";
        return log_verify(argc - 1, argv + 1);
    }
    if (text_is(argv[1], "upload")) {
        argv[1] = "log upload";
        return log_upload(argc - 1, argv + 1);
    }

    struct listing listing = { 0 };
    const struct arg args[] = {
        { "follow", 'f', NULL, "show the latest lines, then each new one",
          .flag = &listing.follow },
        { "all", 'a', NULL, "every program and connection, not one line for each step",
          .flag = &listing.all },
        { "session", 0, "ID", "one session: the start of its id, or 'last'",
          .text = &listing.session },
        { "denied", 0, NULL, "only what was denied, or refused by a jail",
          .flag = &listing.denied },
        { "fail-if-denied", 0, NULL,
          "the same, and exit with 1 unless it was only tried in passing",
          .flag = &listing.fails_if_denied },
        { "type", 0, "TYPE", "only lines of this type; may be repeated", .list = &listing.types },
        { "since", 0, "WHEN", "only the last 10m, 2h or 7d, or from a UTC time",
          .text = &listing.since },
        { "grep", 0, "TEXT", "only lines that mention TEXT, in any case", .text = &listing.grep },
        { "tree", 0, NULL, "each session as a tree of processes", .flag = &listing.as_tree },
        { "hosts", 0, NULL, "connections and bytes by host and program",
          .flag = &listing.as_hosts },
        { "full", 0, NULL, "do not shorten long commands", .flag = &listing.style.full },
        { "json", 0, NULL, "the same as --format json", .flag = &listing.json },
        { "format", 0, "FORMAT", "text, json, or ocsf for a SIEM", .text = &listing.format },
        { "log", 0, "FILE", "read this log", .text = &listing.path },
        { NULL },
    };
    const struct usage usage = { "log [OPTIONS]\nlog verify [OPTIONS]\nlog upload",
                                 "Shows what supervised sessions did, step by step.", args };

    int status = args_parse(&usage, argc, argv, NULL);
    listing.denied |= listing.fails_if_denied;
    const char *mistake = status == ARGS_GO_ON ? find_mistake(&listing) : NULL;
    if (status == ARGS_GO_ON)
        status = mistake ? args_mistake("log", "%s", mistake) : run_listing(&listing);
    strv_free(&listing.types);
    strv_free(&listing.types_seen);
    return status;
}
