#include "enforce/gate/acl.h"

#include <endian.h>
#include <limits.h>
#include <linux/posix_acl.h>
#include <linux/posix_acl_xattr.h>
#include <linux/xattr.h>
#include <sys/stat.h>

#include "base/text.h"
#include "enforce/gate/gate.h"

/* The kernel wants them in order, so a mask comes after the group, whose bits it then replaces. */
static int mode_of(const struct posix_acl_xattr_entry *entries, size_t count)
{
    int user = 0, group = 0, other = 0;
    for (size_t i = 0; i < count; i++) {
        int tag = le16toh(entries[i].e_tag), bits = le16toh(entries[i].e_perm) & S_IRWXO;
        user = tag == ACL_USER_OBJ ? bits : user;
        group = tag == ACL_GROUP_OBJ || tag == ACL_MASK ? bits : group;
        other = tag == ACL_OTHER ? bits : other;
    }
    return user << 6 | group << 3 | other;
}

int gate_call_read_acl_mode(const struct gate_call *call, uint64_t name, uint64_t value,
                            uint64_t size)
{
    const size_t start = sizeof(struct posix_acl_xattr_header);
    if (size <= start || size > XATTR_SIZE_MAX)
        return -ENODATA;
    char text[PATH_MAX];
    int result = gate_call_read_path(call, name, text);
    if (result < 0 || !text_is(text, XATTR_NAME_POSIX_ACL_ACCESS))
        return result < 0 ? result : -ENODATA;

    auto_free struct posix_acl_xattr_entry *entries = xmalloc(size - start);
    result = gate_call_read(call, value + start, entries, size - start);
    return result < 0 ? result : mode_of(entries, (size - start) / sizeof(*entries));
}

bool gate_acl_is_more_than_a_mode(uint64_t size)
{
    return size > sizeof(struct posix_acl_xattr_header) + 3 * sizeof(struct posix_acl_xattr_entry);
}
