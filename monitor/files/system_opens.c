#include "monitor/files/system_opens.h"

#include "base/clock.h"
#include "base/map.h"
#include "base/path.h"
#include "base/text.h"
#include "enforce/gate/path_cache.h"

enum {
    /* The kernel makes a change some time after we have let it go, and does not tell us. */
    CHANGE_TAKES_MS = 100
};

static _Atomic int64_t changing_until_ms;

static bool is_installed(const struct file_places *places, const char *path)
{
    static const char *const tops[] = { "/usr", "/lib", "/etc", "/lib64", "/opt", "/nix" };
    for (size_t i = 0; path && i < ARRAY_SIZE(tops); i++)
        if (path_below(path, tops[i]))
            return !path_below(path, places->project) && !path_below(path, places->home);
    return false;
}

uint64_t system_open_key(const struct file_places *places, const struct gate_call *held,
                         const char *given)
{
    if (held->op != GATE_OP_OPEN || held->args[FILE_CALL_RESOLVE_FLAGS] ||
        !(is_installed(places, given) || path_below(given, "/dev") || path_below(given, "/proc")))
        return 0;
    uint64_t root = 0;
    if (gate_call_identify_root(held, &root) < 0)
        return 0;
    const uint64_t detail[] = { root, held->args[FILE_CALL_FLAGS], (uintptr_t)places };
    return path_cache_key(PATH_OPENS_HARMLESSLY, map_hash(detail, sizeof(detail)), given,
                          strlen(given));
}

/* Such as /proc/self/stat, which is the same kind of file for every process. */
static bool is_own_status(const struct file_call *call, const char *given)
{
    const char *name = text_after(given, "/proc/self/");
    return name && !strchr(name, '/') && S_ISREG(call->st.st_mode) &&
           path_below(call->path, "/proc");
}

void system_open_remember(uint64_t key, const struct file_places *places,
                          const struct file_call *call, const struct file_names *names)
{
    bool is_the_same_for_all = !names->path.through_proc;
    bool is_device =
        is_the_same_for_all && S_ISCHR(call->st.st_mode) && path_below(call->path, "/dev");
    /* A secret that is missing or empty now may be there the next time. */
    bool is_plain_read = call->access == FILE_READ && !call->context.alias &&
                         (is_the_same_for_all ? is_installed(places, call->path)
                                              : is_own_status(call, names->given)) &&
                         !file_concern_of_name(places, call->path, true) &&
                         !file_concern_of_name(places, names->given, true);
    if ((is_device || is_plain_read) && clock_now_ms() >= changing_until_ms)
        path_cache_add(key);
}

void system_opens_note_change(const struct file_places *places, const struct file_call *call)
{
    if (call->access == FILE_READ || call->does_nothing ||
        !(is_installed(places, call->path) || is_installed(places, call->to) ||
          S_ISCHR(call->st.st_mode)))
        return;
    changing_until_ms = clock_now_ms() + CHANGE_TAKES_MS;
    path_cache_forget();
}
