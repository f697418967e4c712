/* What every source reports (an act), what the scorer makes of it (a risk) and what is done about
 * it (a verdict). */
#pragma once

#include <sys/types.h>

#include "base/buf.h"
#include "base/net/address.h"

enum act_kind {
    ACT_EXEC,
    ACT_CONNECT,
    ACT_MCP_CALL, /* a tools/call on a route marked MCP */
    ACT_UPLOAD,   /* a connection has sent more than a rule allows */
    ACT_FILE,
};

enum file_access {
    FILE_READ,
    FILE_WRITE,  /* opens it for writing, or truncates it */
    FILE_CREATE, /* the same for a new file; also a directory, a link or a device */
    FILE_DELETE,
    FILE_RENAME,
    FILE_LINK, /* gives it one more name */
    FILE_MODE,
};

enum act_source {
    SOURCE_GATE,
    SOURCE_RELAY,
    SOURCE_BPF,
    SOURCE_NETLINK,
    SOURCE_PROC,
    SOURCE_HOOK, /* a tool call that has yet to begin */
};
enum transport {
    TRANSPORT_TCP,
    TRANSPORT_UDP,
    TRANSPORT_UNIX
};

struct file_context;
struct network_facts;

/* Borrows everything it points to; act_copy makes one that lasts. What is not known is NULL. */
struct act {
    enum act_kind kind;
    enum act_source source;
    pid_t pid; /* the process, never a thread, as the supervisor numbers it */
    pid_t ppid;
    bool late;            /* it has already happened */
    bool unreadable;      /* the caller's memory could not be read, so its arguments are missing */
    bool refuse_only;     /* a denial fails it and kills nothing */
    bool parent_is_agent; /* the nearest program above it is the agent itself */
    bool by_agent;        /* made by the agent itself or, for an exec, starting the agent itself */
    bool read_secret;     /* the program that acts has read one */
    uint32_t step;        /* monitor/process/step.h; 0 for none */

    /* For an exec, the program about to run; otherwise the program that acts. */
    const char *exe; /* absolute, links resolved */
    char *const *argv;
    const char *cwd;
    uint64_t envp;            /* for a held exec: where in the caller its environment lies, or 0 */
    char *const *ancestry;    /* the programs above it, nearest first, up to the agent */
    char *const *parent_argv; /* the arguments of the first of those; long ones are cut */
    char *const *first_argv;  /* those of the program that the agent itself started */
    size_t below_agent;       /* how many of them, from the nearest, are not the agent itself */

    enum transport transport;
    struct address address;  /* the destination */
    struct address local;    /* the caller's end */
    const char *socket_path; /* for TRANSPORT_UNIX; an abstract name starts with @ */
    const char *host;        /* lower case with no trailing dot; only when known, never guessed */
    bool proxied;            /* `host` and the port are the target of a request to a proxy */
    uint64_t bytes_sent;     /* for ACT_UPLOAD */
    const struct network_facts *network; /* borrowed even by a copy; lasts until the verdict */

    const char *route;   /* the policy's route, if it went through one */
    const char *tool;    /* for ACT_MCP_CALL: the tool's name, */
    const char *payload; /* and its arguments as JSON */

    enum file_access access;         /* for ACT_FILE */
    const char *path;                /* absolute, links resolved */
    const char *to;                  /* the new name, for FILE_RENAME and FILE_LINK */
    const struct file_context *file; /* borrowed even by a copy; lasts until the verdict */
};

enum decision {
    DECISION_APPROVE,
    DECISION_REVIEW,
    DECISION_DENY
};

enum category {
    CATEGORY_SAFE,
    CATEGORY_CREDENTIAL_LEAK,
    CATEGORY_DESTRUCTIVE_OPERATION,
    CATEGORY_DATA_EXFILTRATION,
    CATEGORY_PRIVILEGE_ESCALATION,
    CATEGORY_NETWORK_ACCESS,
    CATEGORY_MODEL_API_ACCESS,
    CATEGORY_MCP_UNAUTHORIZED,
    CATEGORY_FILE_SYSTEM_WRITE,
    CATEGORY_DEPENDENCY_INJECTION,
    CATEGORY_TOOL_EXECUTION,
    CATEGORY_BROWSER_AUTOMATION,
    CATEGORY_COUNT,
};

/* Self-contained, apart from `content`, which risk_clear frees. */
struct risk {
    int score; /* 0 to 100 */
    enum decision decision;
    enum category category;
    const char *action_type; /* static */
    char rule[64];
    char reason[384];
    char safer[192];   /* what to do instead, for whoever is refused; may be empty */
    bool needs_cover;  /* a command in it is harmless only as a part of this line: see cover_new */
    bool binding;      /* a wall rather than a judgement: --audit-only does not waive it */
    bool quiet;        /* a denial is recorded, but said to nobody, and kills nothing */
    char lockdown[64]; /* the rule, if any, that asks for the session to be locked down */
    /* The act as a person should read it: the real command, without the agent's prelude. NULL
     * when act_describe says the same. Not redacted. */
    char *content;
};

enum decided_by {
    BY_RULE,
    BY_LOCAL,
    BY_BACKEND,
    BY_REMEMBERED,
    BY_TIMEOUT,
    BY_FAILURE,
    BY_AGENT_PROMPT, /* a person, on the agent's own screen */
};

struct verdict {
    enum decision decision; /* never DECISION_REVIEW */
    enum decided_by by;
    bool audit_only;       /* noted and not carried out */
    const char *review_id; /* borrowed; NULL if no question was put */
    const char *reviewer;  /* borrowed; who answered, if known */
    const char *note;      /* borrowed; the reviewer's words or the cause of a failure, or NULL */
};

/* True if the act goes ahead. */
static inline bool verdict_admits(const struct verdict *verdict)
{
    return verdict->decision == DECISION_APPROVE || verdict->audit_only;
}

NEVER_NULL struct act *act_copy(const struct act *act);
/* Only for what act_copy returned. */
void act_free(struct act *act);
/* The command line, or "local->remote" with the host's name if known. Not escaped. */
void act_describe(const struct act *act, struct buf *out);

void risk_clear(struct risk *risk);
/* The risk's content if it has one, and otherwise the act's description. */
void risk_describe(const struct risk *risk, const struct act *act, struct buf *out);

/* The names used in the record and by the backend. */
const char *act_kind_name(enum act_kind kind);
const char *act_source_name(enum act_source source);
const char *file_access_name(enum file_access access);
const char *transport_name(enum transport transport);
const char *decision_name(enum decision decision);
const char *decided_by_name(enum decided_by by);
const char *category_name(enum category category);
const char *risk_level_name(int score);
