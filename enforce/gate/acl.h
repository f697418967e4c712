/* To set a file's access list sets its mode too, and is how `cp -p` and `sed -i` do that. */
#pragma once

#include "enforce/gate/call.h"

/* Takes the arguments of setxattr. Returns the permission bits that the call would give; -ENODATA
 * if it sets another attribute, or a list that the kernel refuses; or fails as gate_call_read. */
int gate_call_read_acl_mode(const struct gate_call *call, uint64_t name, uint64_t value,
                            uint64_t size);
/* Whether a list of that size has entries beside those of the owner, the group and others. */
bool gate_acl_is_more_than_a_mode(uint64_t size);
