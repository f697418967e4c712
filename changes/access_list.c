#include "changes/access_list.h"

#include <endian.h>
#include <linux/limits.h>
#include <linux/posix_acl.h>
#include <linux/posix_acl_xattr.h>
#include <sys/xattr.h>

#include "base/error.h"
#include "base/system/message.h"

static const char *const names[] = { "system.posix_acl_access", "system.posix_acl_default" };

static int helper = -1;

bool access_list_exists(const char *path)
{
    return lgetxattr(path, names[0], NULL, 0) > 0 || lgetxattr(path, names[1], NULL, 0) > 0;
}

static int copy_here(int from_fd, int to_fd)
{
    auto_free char *list = xmalloc(XATTR_SIZE_MAX);
    for (size_t i = 0; i < ARRAY_SIZE(names); i++) {
        ssize_t size = fgetxattr(from_fd, names[i], list, XATTR_SIZE_MAX);
        if (size > 0 && fsetxattr(to_fd, names[i], list, (size_t)size, 0) < 0)
            return negative_errno();
    }
    return 0;
}

int access_list_copy(int from_fd, int to_fd)
{
    bool has_any = false;
    for (size_t i = 0; i < ARRAY_SIZE(names); i++) {
        if (from_fd >= 0 && fgetxattr(from_fd, names[i], NULL, 0) > 0)
            has_any = true;
        else if (fgetxattr(to_fd, names[i], NULL, 0) > 0 && fremovexattr(to_fd, names[i]) < 0)
            return negative_errno();
    }
    if (!has_any)
        return 0;
    if (helper < 0)
        return copy_here(from_fd, to_fd);
    auto_message struct message reply = { 0 };
    if (message_send(helper, &(struct message){ MESSAGE_FDS(from_fd, to_fd) }, 0) < 0 ||
        message_receive(helper, 0, 0, &reply) <= 0)
        return -EPIPE;
    return (int)reply.numbers[0];
}

bool access_list_is_on(int fd)
{
    return fgetxattr(fd, names[0], NULL, 0) > 0;
}

bool access_lists_differ(int fd, int other_fd)
{
    auto_free char *list = xmalloc(XATTR_SIZE_MAX);
    auto_free char *other = xmalloc(XATTR_SIZE_MAX);
    for (size_t i = 0; i < ARRAY_SIZE(names); i++) {
        ssize_t size = fgetxattr(fd, names[i], list, XATTR_SIZE_MAX);
        if (size != fgetxattr(other_fd, names[i], other, XATTR_SIZE_MAX) ||
            (size > 0 && memcmp(list, other, (size_t)size) != 0))
            return true;
    }
    return false;
}

void access_list_describe(const char *path, struct buf *out)
{
    ssize_t size = lgetxattr(path, names[0], NULL, 0);
    if (size <= 0)
        return;
    auto_free char *list = xmalloc((size_t)size);
    size = lgetxattr(path, names[0], list, (size_t)size);
    struct posix_acl_xattr_entry entry;
    for (size_t at = sizeof(struct posix_acl_xattr_header); (ssize_t)(at + sizeof(entry)) <= size;
         at += sizeof(entry)) {
        memcpy(&entry, list + at, sizeof(entry));
        if (le16toh(entry.e_tag) & (ACL_USER | ACL_GROUP_OBJ | ACL_GROUP))
            buf_printf(out, "%x:%x ", le16toh(entry.e_tag), le16toh(entry.e_perm));
    }
}

void access_list_copy_through(int helper_fd)
{
    helper = helper_fd;
}

void access_list_serve(int fd)
{
    auto_message struct message request = { 0 };
    while (message_receive(fd, 0, 0, &request) > 0)
        message_send(fd, &(struct message){ 0, { copy_here(request.fds[0], request.fds[1]) } }, 0);
}
