#include "enforce/gate/exec.h"

#include <fcntl.h>
#include <limits.h>
#include <link.h>
#include <sys/stat.h>
#include <unistd.h>

#include "base/fd.h"
#include "base/system/proc.h"
#include "base/text.h"
#include "enforce/gate/plain_programs.h"
#include "enforce/gate/resolve.h"

/* The kernel's own limits: one argument, all of them, and a script's first line. */
enum {
    ARGUMENT_MAX = 128 << 10,
    ARGUMENTS_MAX = 6 << 20,
    SCRIPT_LINE_MAX = 256
};
enum {
    PAGE = 4096,
    HEAD_SIZE = 2048 /* of a program: enough for its headers and its loader's name */
};

/* The last page read. Arguments mostly lie side by side, so one read serves many. */
struct page_cache {
    const struct gate_call *call;
    uint64_t start; /* 0 when empty */
    char bytes[PAGE];
};

/* Points `*out` at `address`, and returns how many bytes follow it in its page. */
static ssize_t cache_at(struct page_cache *cache, uint64_t address, const char **out)
{
    size_t offset = address % PAGE;
    if (!cache->start || cache->start != address - offset) {
        cache->start = 0;
        int result = gate_call_read(cache->call, address - offset, cache->bytes, PAGE);
        if (result < 0)
            return result;
        cache->start = address - offset;
    }
    *out = cache->bytes + offset;
    return (ssize_t)(PAGE - offset);
}

/* Appends the string with its NUL. */
static int read_string(struct page_cache *cache, uint64_t address, size_t limit, struct buf *out)
{
    for (size_t length = 0; length < limit;) {
        const char *piece = "";
        ssize_t room = cache_at(cache, address + length, &piece);
        if (room < 0)
            return (int)room;
        size_t used = strnlen(piece, (size_t)room);
        buf_add(out, piece, used + (used < (size_t)room));
        length += used;
        if (used < (size_t)room && length < limit)
            return 0;
    }
    return -E2BIG;
}

static int read_pointer(struct page_cache *cache, uint64_t address, uint64_t *out)
{
    const char *piece = "";
    size_t size = cache->call->pointer_size;
    ssize_t room = cache_at(cache, address, &piece);
    *out = 0;
    if (room < 0)
        return (int)room;
    if ((size_t)room < size)
        return gate_call_read(cache->call, address, out, size);
    memcpy(out, piece, size);
    return 0;
}

static int read_arguments(struct page_cache *strings, struct exec_request *request)
{
    const struct gate_call *call = strings->call;
    struct page_cache pointers;
    pointers.call = call;
    pointers.start = 0;

    size_t count = 0;
    for (uint64_t list = call->args[2], pointer = 0; list; list += call->pointer_size, count++) {
        int result = read_pointer(&pointers, list, &pointer);
        if (result == 0 && !pointer)
            break;
        if (result == 0)
            result = read_string(strings, pointer, ARGUMENT_MAX, &request->strings);
        if (result == 0 && request->strings.len + count * call->pointer_size > ARGUMENTS_MAX)
            result = -E2BIG;
        if (result < 0)
            return result;
    }
    if (!count) { /* The kernel supplies an empty first argument too. */
        buf_add_char(&request->strings, '\0');
        count = 1;
    }

    request->argv = xcalloc(count + 1, sizeof(char *));
    char *next = request->strings.data;
    for (size_t i = 0; i < count; i++, next += strlen(next) + 1)
        request->argv[i] = next;
    return 0;
}

static int find_program(struct lookup lookup, const char *path, struct resolved *file)
{
    lookup.path = path;
    int result = resolve_path(&lookup, file);
    mode_t mode = file->st.st_mode;
    return result == 0 && mode && (!S_ISREG(mode) || !(mode & 0111)) ? -EACCES : result;
}

/* Fills in `next` from a script's first line, and moves `file` on to the interpreter. */
static int follow_script(struct lookup lookup, char *line, struct resolved *file,
                         const char *script, char *const *argv, struct interpreter *next)
{
    line[strcspn(line, "\n")] = '\0';
    char *program = line + 2 + strspn(line + 2, " \t");
    char *option = program + strcspn(program, " \t");
    if (*option)
        *option++ = '\0';
    option = text_trim(option);

    lookup.dir_fd = AT_FDCWD;
    int result = *program ? find_program(lookup, program, file) : -ENOEXEC;
    if (result < 0)
        return result;
    next->exe = xstrdup(file->name);
    strv_add(&next->argv, program);
    if (*option)
        strv_add(&next->argv, option);
    strv_add(&next->argv, script);
    strv_add_all(&next->argv, argv + 1);
    return 0;
}

/* Whether the file is built for this machine, and its loader is there. */
static bool is_plain_program(const char *head, size_t size)
{
    extern const ElfW(Ehdr) __ehdr_start; /* NOLINT(bugprone-reserved-identifier,cert-*): ours */
    ElfW(Ehdr) file;
    ElfW(Phdr) part;
    if (size < sizeof(file))
        return false;
    memcpy(&file, head, sizeof(file));
    if (memcmp(file.e_ident, __ehdr_start.e_ident, EI_VERSION) != 0 ||
        file.e_machine != __ehdr_start.e_machine ||
        (file.e_type != ET_EXEC && file.e_type != ET_DYN))
        return false;

    for (size_t i = 0, at = file.e_phoff; i < file.e_phnum; i++, at += sizeof(part)) {
        if (at > size - sizeof(part))
            return false;
        memcpy(&part, head + at, sizeof(part));
        if (part.p_type == PT_INTERP)
            return part.p_offset < size && access(head + part.p_offset, X_OK) == 0;
    }
    return true;
}

/* Fails as the kernel will if a script's interpreter is missing. */
static int describe_program(struct lookup lookup, struct resolved *file,
                            struct exec_request *request)
{
    request->exe = xstrdup(file->name);
    request->cwd = proc_read_link(lookup.tid, "cwd");

    const char *script = request->exe;
    char *const *argv = request->argv;
    for (;;) {
        if (plain_programs_have(file))
            return 0;
        char head[HEAD_SIZE + 1];
        auto_close int fd = resolved_open(file, O_RDONLY | O_NONBLOCK | O_NOCTTY, false);
        ssize_t got = fd < 0 ? 0 : read(fd, head, HEAD_SIZE);
        size_t size = got < 0 ? 0 : (size_t)got;
        head[size] = '\0';
        request->may_fail |= !resolved_allows(file, X_OK);
        if (!text_starts(head, "#!") || request->interpreter_count == INTERPRETERS_MAX) {
            request->may_fail |= !is_plain_program(head, size);
            if (!request->may_fail)
                plain_programs_add(file);
            return 0;
        }

        head[SCRIPT_LINE_MAX] = '\0';
        struct interpreter *next = &request->interpreters[request->interpreter_count];
        int result = follow_script(lookup, head, file, script, argv, next);
        if (result < 0) {
            /* A shell runs a script that names no interpreter, so that one is still judged. */
            request->may_fail = true;
            return result == -ENOEXEC || result == -EPERM ? 0 : result;
        }
        request->interpreter_count++;
        script = next->exe;
        argv = next->argv.items;
    }
}

static int read_request(const struct gate_call *call, struct exec_request *request)
{
    struct page_cache cache;
    cache.call = call;
    cache.start = 0;
    request->envp = call->pointer_size == sizeof(void *) ? call->args[3] : 0;

    int result = read_string(&cache, call->args[1], PATH_MAX, &request->path);
    if (result < 0)
        return result == -E2BIG ? -ENAMETOOLONG : result;
    if (!*buf_text(&request->path) && !(call->args[4] & AT_EMPTY_PATH))
        return -ENOENT;

    RESOLVED(file);
    const struct lookup lookup = { call->tid, gate_call_root(call), (int)call->args[0] };
    result = find_program(lookup, buf_text(&request->path), &file);
    if (result == 0)
        result = read_arguments(&cache, request);
    return result < 0 ? result : describe_program(lookup, &file, request);
}

static void free_attached(void *request)
{
    exec_request_free(request);
    free(request);
}

int exec_request_of(struct gate_call *call, const struct exec_request **out)
{
    if (!call->attached) {
        struct exec_request request = { 0 };
        int result = read_request(call, &request);
        if (result < 0) {
            exec_request_free(&request);
            return result;
        }
        call->attached = xmemdup(&request, sizeof(request));
        call->free_attached = free_attached;
    }
    *out = call->attached;
    return 0;
}

struct exec_request exec_request_take(struct gate_call *call)
{
    auto_free struct exec_request *request = take_ptr(&call->attached);
    return *request;
}

int exec_request_predict(pid_t pid, const char *path, const struct strv *argv,
                         struct exec_request *request)
{
    RESOLVED(file);
    const struct lookup lookup = { pid, -1, AT_FDCWD };
    int result = find_program(lookup, path, &file);
    if (result < 0)
        return result;
    request->argv = xmemdup(argv->items, (argv->count + 1) * sizeof(char *));
    return describe_program(lookup, &file, request);
}

const char *exec_request_loaded(const struct exec_request *request)
{
    size_t count = request->interpreter_count;
    return count ? request->interpreters[count - 1].exe : request->exe;
}

void exec_request_free(struct exec_request *request)
{
    free(request->exe);
    free(request->cwd);
    free(request->argv);
    for (size_t i = 0; i < request->interpreter_count; i++) {
        free(request->interpreters[i].exe);
        strv_free(&request->interpreters[i].argv);
    }
    buf_free(&request->path);
    buf_free(&request->strings);
    *request = (struct exec_request){ 0 };
}
