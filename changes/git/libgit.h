/* libgit2, loaded on first use because loading it takes longer than a whole launch. */
#pragma once

#include <git2.h>
#include <git2/sys/odb_backend.h>

#include "base/error.h"

/* clang-format off */
#define LIBGIT_FUNCTIONS(X) \
    X(buf_dispose) X(commit_author) X(commit_free) X(commit_id) X(commit_lookup) X(commit_message) \
    X(commit_parent) X(commit_parentcount) X(commit_summary) X(commit_tree) X(config_free) \
    X(config_get_string) X(diff_free) X(diff_get_delta) X(diff_num_deltas) X(diff_status_char) \
    X(diff_tree_to_index) X(diff_tree_to_tree) X(error_last) X(ignore_path_is_ignored) \
    X(index_entrycount) X(index_find_prefix) X(index_free) X(index_get_byindex) \
    X(index_get_bypath) X(index_open) X(libgit2_init) X(object_free) X(object_id) X(object_peel) \
    X(odb_add_backend) X(odb_add_disk_alternate) X(odb_backend_loose) X(odb_backend_one_pack) \
    X(odb_backend_pack) X(odb_exists) X(odb_free) X(odb_hash) X(odb_hashfile) X(odb_new) \
    X(odb_object_data) X(odb_object_free) X(odb_object_size) X(odb_object_type) X(odb_read) \
    X(odb_read_header) X(oid_fromstrn) X(oid_tostr) X(patch_free) X(patch_from_buffers) \
    X(patch_get_hunk) X(patch_get_line_in_hunk) X(patch_num_hunks) X(patch_to_buf) \
    X(pathspec_free) X(pathspec_matches_path) X(pathspec_new) X(reference_dwim) X(reference_free) \
    X(reference_iterator_free) X(reference_iterator_new) X(reference_name) X(reference_name_to_id) \
    X(reference_next_name) X(reference_resolve) X(reflog_entry_byindex) X(reflog_entry_id_new) \
    X(reflog_entrycount) X(reflog_free) X(reflog_read) X(repository_commondir) \
    X(repository_config_snapshot) X(repository_free) X(repository_hashfile) X(repository_head) \
    X(repository_head_detached) X(repository_index) X(repository_open_ext) X(repository_workdir) \
    X(repository_wrap_odb) X(revparse_single) X(revwalk_free) X(revwalk_hide) X(revwalk_hide_glob) \
    X(revwalk_hide_head) X(revwalk_hide_ref) X(revwalk_new) X(revwalk_next) X(revwalk_push) \
    X(revwalk_push_glob) X(revwalk_sorting) X(tree_entry_bypath) X(tree_entry_free) \
    X(tree_entry_id) X(tree_entry_name) X(tree_entry_type) X(tree_free) X(tree_walk) \
    X(index_path) X(index_find) X(reference_has_log) X(config_get_path) X(repository_path)
/* clang-format on */

/* `git->patch_free` is git_patch_free. */
struct libgit {
#define LIBGIT_MEMBER(name) __typeof__(git_##name) *(name);
    LIBGIT_FUNCTIONS(LIBGIT_MEMBER)
#undef LIBGIT_MEMBER
};

/* NULL if it cannot be loaded. Safe from any thread. */
const struct libgit *libgit_load(struct error *err);
/* Why this thread's last call failed. */
const char *libgit_error(const struct libgit *git);
