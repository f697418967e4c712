/* SPDX-License-Identifier: Apache-2.0 OR GPL-2.0-only */
/*
 * Tracepoint programs that report one process's descendants. The loader marks that process, each
 * fork passes a mark on, and a task without one costs a single look-up. Marks live in the task
 * itself, so they survive orphaning and setsid and cannot pass to a reused pid.
 *
 * Pointers are read with BPF_CORE_READ. For each one that is read directly, the verifier searches
 * all the kernel's types several times, which adds 2 ms to a launch. A typed tracepoint costs such
 * searches too, so only the fork has one: it must mark a task other than the current one.
 */
#include <linux/bpf.h>
#include <stdbool.h>

#include <bpf/bpf_core_read.h>
#include <bpf/bpf_endian.h>
#include <bpf/bpf_helpers.h>
#include <bpf/bpf_tracing.h>

#include "bpf/programs/kernel_types.h"
#include "bpf/wire.h"

/* The kernel lets only GPL-compatible programs read its memory. */
char program_license[] SEC("license") = "GPL";

enum {
    RING_BYTES = 2 * WIRE_ARGS_MAX,
    NAME_BYTES = 256,
    PATHS_BYTES = 3 * WIRE_PATH_MAX,
};

struct scratch {
    /* Kept here because the verifier would follow a counter on the stack value by value. */
    __u32 path_end;
    __u32 path_is_whole;
    union {
        struct wire_header chunk;
        struct wire_exec exec;
    };
    char data[PATHS_BYTES + WIRE_ARGS_CHUNK];
};

struct {
    __uint(type, BPF_MAP_TYPE_TASK_STORAGE);
    __uint(map_flags, BPF_F_NO_PREALLOC);
    __type(key, int);
    __type(value, struct wire_mark);
} marks SEC(".maps");

struct {
    __uint(type, BPF_MAP_TYPE_RINGBUF);
    __uint(max_entries, RING_BYTES);
} records SEC(".maps");

/* Only on_exec uses it, and the kernel never runs a program twice at once on one CPU. */
struct {
    __uint(type, BPF_MAP_TYPE_PERCPU_ARRAY);
    __uint(max_entries, 1);
    __type(key, __u32);
    __type(value, struct scratch);
} scratches SEC(".maps");

/* One counter, which the helper maps into its memory. */
struct {
    __uint(type, BPF_MAP_TYPE_ARRAY);
    __uint(map_flags, BPF_F_MMAPABLE);
    __uint(max_entries, 1);
    __type(key, __u32);
    __type(value, __u32);
} drops SEC(".maps");

static __always_inline void count_drop(void)
{
    __u32 first = 0;
    __u32 *count = bpf_map_lookup_elem(&drops, &first);
    if (count)
        __sync_fetch_and_add(count, 1);
}

static __always_inline struct scratch *find_scratch(void)
{
    __u32 first = 0;
    return bpf_map_lookup_elem(&scratches, &first);
}

static __always_inline const struct wire_mark *descendant_mark(struct task_struct *task)
{
    const struct wire_mark *mark = bpf_task_storage_get(&marks, task, 0, 0);
    return mark && !mark->is_supervisor ? mark : NULL;
}

static __always_inline __u32 pid_of(const struct task_struct *task, const struct wire_mark *mark)
{
    const struct upid *numbers = BPF_CORE_READ(task, group_leader, thread_pid)->numbers;
    int pid = 0;

    bpf_probe_read_kernel(&pid, sizeof(pid), numbers + mark->level);
    return pid;
}

static __always_inline void send(void *record, __u64 size)
{
    if (bpf_ringbuf_output(&records, record, size, 0) < 0)
        count_drop();
}

static __always_inline void send_header(enum wire_type type, __u32 pid, __u32 value)
{
    struct wire_header header = { sizeof(header), type, pid, value };
    send(&header, sizeof(header));
}

SEC("tp_btf/sched_process_fork")
int BPF_PROG(on_fork, struct task_struct *parent, struct task_struct *child)
{
    const struct wire_mark *inherited = bpf_task_storage_get(&marks, parent, 0, 0);
    if (!inherited)
        return 0;

    bool is_thread = BPF_CORE_READ(child, group_leader) != child;
    struct wire_mark mark = {
        .is_supervisor = inherited->is_supervisor && is_thread,
        .level =
            inherited->is_supervisor ? BPF_CORE_READ(parent, thread_pid, level) : inherited->level,
    };
    if (!bpf_task_storage_get(&marks, child, &mark, BPF_LOCAL_STORAGE_GET_F_CREATE))
        count_drop();
    if (!is_thread)
        send_header(WIRE_FORK, pid_of(child, &mark), pid_of(parent, &mark));
    return 0;
}

SEC("raw_tp/sched_process_exit")
int BPF_PROG(on_exit)
{
    struct task_struct *task = bpf_get_current_task_btf();
    const struct wire_mark *mark = descendant_mark(task);
    if (mark && BPF_CORE_READ(task, signal, live.counter) == 0)
        send_header(WIRE_EXIT, pid_of(task, mark), 0);
    return 0;
}

struct path_walk {
    struct scratch *scratch;
    struct dentry *dentry;
    struct mount *mount;
};

static long path_step(__u32 step, struct path_walk *walk)
{
    struct dentry *dentry = walk->dentry;
    struct mount *mount = walk->mount;
    __u64 used = walk->scratch->path_end;
    if (used >= 2 * WIRE_PATH_MAX - NAME_BYTES)
        return 1;

    if (dentry && dentry == BPF_CORE_READ(mount, mnt.mnt_root)) {
        walk->mount = BPF_CORE_READ(mount, mnt_parent);
        walk->dentry = walk->mount == mount ? NULL : BPF_CORE_READ(mount, mnt_mountpoint);
        return 0;
    }
    if (!dentry) {
        walk->scratch->data[used] = '\0';
        walk->scratch->path_end = used + 1;
        walk->scratch->path_is_whole = true;
        return 1;
    }

    long size = bpf_probe_read_kernel_str(walk->scratch->data + used, NAME_BYTES,
                                          BPF_CORE_READ(dentry, d_name.name));
    if (size < 0)
        return 1;
    walk->scratch->path_end = used + size;
    /* A file with no directory, such as a memfd, is its own parent. */
    struct dentry *parent = BPF_CORE_READ(dentry, d_parent);
    walk->dentry = parent == dentry ? NULL : parent;
    return 0;
}

/* Returns the bytes written at offset, or 0 if the root was not reached. A global function is
 * verified once, and not for each way that leads to it, but takes only numbers. */
__noinline __u32 put_path(__u32 offset, __u64 dentry, __u64 mount)
{
    struct scratch *scratch = find_scratch();
    if (!scratch)
        return 0;
    struct path_walk walk = {
        .scratch = scratch,
        .dentry = (void *)dentry,
        .mount = (void *)mount - bpf_core_field_offset(struct mount, mnt),
    };

    scratch->path_end = offset;
    scratch->path_is_whole = false;
    bpf_loop(WIRE_PATH_MAX, path_step, &walk, 0);
    return scratch->path_is_whole ? scratch->path_end - offset : 0;
}

struct args_copy {
    struct scratch *scratch;
    const char *start;
};

/* A chunk that is lost leaves a gap, which the reader takes as the end of the arguments. */
static long send_args_chunk(__u32 index, struct args_copy *copy)
{
    struct wire_header *chunk = &copy->scratch->chunk;

    chunk->value = index * WIRE_ARGS_CHUNK;
    if (bpf_probe_read_user(chunk + 1, WIRE_ARGS_CHUNK, copy->start + chunk->value) < 0)
        return 1;
    return bpf_ringbuf_output(&records, chunk, sizeof(*chunk) + WIRE_ARGS_CHUNK, 0) < 0;
}

SEC("raw_tp/sched_process_exec")
int BPF_PROG(on_exec, void *untyped_task, int old_pid, struct linux_binprm *program)
{
    struct task_struct *task = bpf_get_current_task_btf();
    const struct wire_mark *mark = descendant_mark(task);
    if (!mark)
        return 0;
    struct scratch *scratch = find_scratch();
    if (!scratch)
        return 0;

    /* The new program has not run yet, so it cannot have changed its arguments. */
    const struct mm_struct *memory = BPF_CORE_READ(task, mm);
    struct args_copy copy = { scratch, (const char *)BPF_CORE_READ(memory, arg_start) };
    __u32 args_size = BPF_CORE_READ(memory, arg_end) - (unsigned long)copy.start;
    __u32 sent_size = args_size < WIRE_ARGS_MAX ? args_size : WIRE_ARGS_MAX;
    __u32 pid = pid_of(task, mark), parent = pid_of(BPF_CORE_READ(task, real_parent), mark);
    scratch->chunk =
        (struct wire_header){ sizeof(scratch->chunk) + WIRE_ARGS_CHUNK, WIRE_ARGS, pid };
    bpf_loop(sent_size / WIRE_ARGS_CHUNK, send_args_chunk, &copy, 0);

    struct wire_exec *exec = &scratch->exec;
    const struct file *file = BPF_CORE_READ(program, file);
    const struct fs_struct *fs = BPF_CORE_READ(task, fs);
    exec->exe_size = put_path(0, (__u64)BPF_CORE_READ(file, f_path.dentry),
                              (__u64)BPF_CORE_READ(file, f_path.mnt));
    exec->cwd_size = put_path(exec->exe_size, (__u64)BPF_CORE_READ(fs, pwd.dentry),
                              (__u64)BPF_CORE_READ(fs, pwd.mnt));
    __u64 used = (exec->exe_size + exec->cwd_size) & (2 * WIRE_PATH_MAX - 1);

    long script_size = 0;
    const char *given = BPF_CORE_READ(program, filename);
    if (BPF_CORE_READ(program, interp) != given)
        script_size = bpf_probe_read_kernel_str(scratch->data + used, WIRE_PATH_MAX, given);
    if (script_size < 0)
        script_size = 0;
    used += script_size;

    __u64 rest = sent_size % WIRE_ARGS_CHUNK;
    if (bpf_probe_read_user(scratch->data + used, rest, copy.start + sent_size - rest) == 0)
        used += rest;

    exec->script_size = script_size;
    exec->args_size = args_size;
    exec->header = (struct wire_header){ sizeof(*exec) + used, WIRE_EXEC, pid, parent };
    send(exec, sizeof(*exec) + used);
    return 0;
}

/* Only the step to SYN_SENT is sure to run in the process that connects. */
SEC("raw_tp/inet_sock_set_state")
int BPF_PROG(on_connect, const struct sock *sock, int old_state, int new_state)
{
    if (new_state != BPF_TCP_SYN_SENT || BPF_CORE_READ(sock, sk_protocol) != IPPROTO_TCP)
        return 0;
    struct task_struct *task = bpf_get_current_task_btf();
    const struct wire_mark *mark = descendant_mark(task);
    if (!mark)
        return 0;

    struct wire_connect connect = {
        .header = { sizeof(connect), WIRE_CONNECT, pid_of(task, mark),
                    BPF_CORE_READ(sock, __sk_common.skc_net.net, ns.inum) },
        .family = BPF_CORE_READ(sock, __sk_common.skc_family),
        .local_port = bpf_htons(BPF_CORE_READ(sock, __sk_common.skc_num)),
        .remote_port = BPF_CORE_READ(sock, __sk_common.skc_dport),
    };
    if (connect.family == AF_INET) {
        bpf_core_read(connect.local, sizeof(__be32), &sock->__sk_common.skc_rcv_saddr);
        bpf_core_read(connect.remote, sizeof(__be32), &sock->__sk_common.skc_daddr);
    } else if (bpf_core_field_exists(sock->__sk_common.skc_v6_daddr)) {
        bpf_core_read(connect.local, sizeof(connect.local), &sock->__sk_common.skc_v6_rcv_saddr);
        bpf_core_read(connect.remote, sizeof(connect.remote), &sock->__sk_common.skc_v6_daddr);
    }
    send(&connect, sizeof(connect));
    return 0;
}
