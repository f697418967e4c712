/* Loads the filter, and decodes the calls that it holds. */
#include <fcntl.h>
#include <linux/audit.h>
#include <linux/filter.h>
#include <linux/openat2.h>
#include <sys/prctl.h>
#include <sys/syscall.h>
#include <unistd.h>

#include "enforce/gate/acl.h"
#include "enforce/gate/gate.h"
#include "enforce/gate/held_calls.h"
#include "enforce/gate/internal.h"
#include "enforce/gate/messages.h"

#include "gate_filters.h"

#ifndef SECCOMP_FILTER_FLAG_WAIT_KILLABLE_RECV
#define SECCOMP_FILTER_FLAG_WAIT_KILLABLE_RECV (1UL << 5)
#endif
#define X32_BIT 0x40000000

static int load_program(const struct sock_fprog *program)
{
    /* Without WAIT_KILLABLE_RECV (Linux 5.19), any signal interrupts a held call. */
    unsigned long flags = SECCOMP_FILTER_FLAG_NEW_LISTENER | SECCOMP_FILTER_FLAG_SPEC_ALLOW;
    long fd = syscall(SYS_seccomp, SECCOMP_SET_MODE_FILTER,
                      flags | SECCOMP_FILTER_FLAG_WAIT_KILLABLE_RECV, program);
    if (fd < 0 && errno == EINVAL)
        fd = syscall(SYS_seccomp, SECCOMP_SET_MODE_FILTER, flags, program);
    return fd < 0 ? negative_errno() : (int)fd;
}

int gate_install(unsigned holds, struct error *err)
{
    const struct sock_fprog *program = &gate_filters[filter_variant(holds)];
    int fd = load_program(program);
    if (fd == -EACCES && prctl(PR_SET_NO_NEW_PRIVS, 1, 0, 0, 0) == 0)
        fd = load_program(program);
    if (fd == -EBUSY)
        return error_plain(err, fd, "another program already holds this tree's seccomp listener");
    if (fd < 0)
        return error_plain(err, fd, "the kernel refuses a seccomp listener: %s", strerror(-fd));
    return fd;
}

static bool condition_holds(const struct scmp_arg_cmp *when, const uint64_t args[6])
{
    if (when->op == SCMP_CMP_NE)
        return args[when->arg] != when->datum_a;
    return (args[when->arg] & when->datum_a) == when->datum_b;
}

static const struct held_call *socketcall_row(uint64_t number)
{
    for (size_t i = 0; i < ARRAY_SIZE(held_calls); i++)
        if (number && (uint64_t)held_calls[i].socketcall == number)
            return &held_calls[i];
    return NULL;
}

/* Returns 0 with `*out` NULL for a call that no row names. */
static int unpack_socketcall(const struct gate_call *call, uint64_t args[6],
                             const struct held_call **out)
{
    uint32_t packed[6] = { 0 };
    if (!(*out = socketcall_row(args[0])))
        return 0;
    int result = gate_call_read(call, args[1], packed, (*out)->socketcall_args * sizeof(packed[0]));
    for (size_t at = 0; at < 6; at++)
        args[at] = packed[at];
    return result;
}

static int find_row(const struct seccomp_data *data, struct gate_call *call, uint64_t args[6],
                    const struct held_call **out)
{
    bool narrow = !(data->arch & __AUDIT_ARCH_64BIT);
    call->pointer_size = narrow || (data->nr & X32_BIT) ? 4 : 8;
    for (size_t i = 0; i < 6; i++)
        args[i] = narrow ? (uint32_t)data->args[i] : data->args[i];

    for (size_t i = 0; i < ARRAY_SIZE(held_numbers); i++) {
        const struct held_number *known = &held_numbers[i];
        if (known->number != data->nr || known->architecture != data->arch)
            continue;
        if (known->row == SOCKETCALL)
            return unpack_socketcall(call, args, out);
        /* A call may have several rows, each with its condition. */
        *out = &held_calls[known->row];
        if (condition_holds(&(*out)->when, args))
            break;
    }
    return 0;
}

static int copy_address(struct gate_call *call, uint64_t pointer, uint64_t size)
{
    if ((uint32_t)size > sizeof(call->address))
        return -EINVAL;
    int result = gate_call_read(call, pointer, &call->address, (uint32_t)size);
    call->unreadable = result == -EPERM;
    call->address_size = result == 0 ? (uint32_t)size : 0;
    return call->unreadable ? 0 : result;
}

/* A handler without SA_RESTART, or a timer with a signal whose handler the filter does not show. */
static bool may_interrupt(const struct gate_call *call)
{
    /* Both structs begin with a pointer. Next come the flags, or the signal and how it is sent. */
    char bytes[2 * sizeof(uint64_t)];
    uint64_t handler = 0;
    int next[2];
    if (gate_call_read(call, call->args[1], bytes, call->pointer_size + sizeof(next)) < 0)
        return false;
    memcpy(&handler, bytes, call->pointer_size);
    memcpy(next, bytes + call->pointer_size, sizeof(next));
    if (call->args[0])
        return handler > (uintptr_t)SIG_IGN && !(next[0] & SA_RESTART);

    for (size_t i = 0; i < ARRAY_SIZE(watched_signals); i++)
        if (next[0] == watched_signals[i])
            return false;
    return next[1] != SIGEV_NONE;
}

static void fill_arguments(const struct held_call *row, const uint64_t args[6],
                           struct gate_call *call)
{
    call->kind = row->kind;
    call->op = row->op;
    call->socket = (int)args[0];
    for (size_t i = 0; i < 6; i++)
        call->args[i] = row->from[i] == CWD    ? (uint64_t)AT_FDCWD
                        : row->from[i] == ZERO ? 0
                        : row->from[i] == ONE  ? 1
                                               : args[row->from[i]];
    call->args[4] |= row->flags;
}

static int read_open_how(struct gate_call *call)
{
    struct open_how how = { 0 };
    int result = gate_call_read(call, call->args[4], &how, sizeof(how));
    call->args[4] = how.flags;
    call->args[5] = how.resolve;
    call->unreadable = result == -EPERM;
    if (result < 0)
        return call->unreadable;
    if (!(how.flags & OPENS_TO_CHANGE))
        call->kind = GATE_READ;
    return !(how.flags & OPENS_NO_FILE);
}

/* Whatever else is wrong with the call, the kernel refuses. */
static int read_attribute(struct gate_call *call, const uint64_t args[6])
{
    int mode = gate_call_read_acl_mode(call, args[1], args[2], args[3]);
    call->args[3] = mode < 0 ? 0 : (uint64_t)mode;
    call->sets_access_list = true;
    call->list_is_more_than_a_mode = gate_acl_is_more_than_a_mode(args[3]);
    call->unreadable = mode == -EPERM;
    return mode >= 0 || call->unreadable;
}

bool gate_may_hold(const struct seccomp_data *data, struct gate_call *call)
{
    uint64_t args[6];
    const struct held_call *row = NULL;
    if (find_row(data, call, args, &row) < 0 || !row)
        return false;
    fill_arguments(row, args, call);
    if (row->has_open_how)
        read_open_how(call);
    return condition_holds(&row->when, args) || data->arch == AUDIT_ARCH_I386;
}

int gate_decode(const struct seccomp_data *data, struct gate_call *call)
{
    uint64_t args[6];
    const struct held_call *row = NULL;
    int result = find_row(data, call, args, &row);
    if (!row)
        return -ENOSYS;
    fill_arguments(row, args, call);
    if (result == -EPERM) {
        call->unreadable = true;
        call->socket = -1;
        return !row->absent;
    }
    if (result < 0 || !condition_holds(&row->when, args))
        return result;
    if (row->absent)
        return -row->absent;

    if (row->has_open_how)
        return read_open_how(call);
    if (row->has_attribute)
        return read_attribute(call, args);
    if (row->kind == GATE_HANDLER)
        return may_interrupt(call);
    if (row->kind == GATE_CONNECT)
        result = copy_address(call, args[1], args[2]);
    if (row->kind == GATE_SENDTO && call->args[3] & MSG_FASTOPEN)
        return -EOPNOTSUPP;
    if (row->kind == GATE_SENDTO && !call->args[4])
        return gate_call_next_address(call);
    if (row->kind == GATE_SENDTO)
        result = copy_address(call, args[4], args[5]);
    if (result == 0 && gate_nested_is_request(call))
        call->kind = GATE_NEST;
    return result < 0 ? result : 1;
}
