/* Two lists of stashes, with a zero byte between them. */
#include <assert.h>
#include <string.h>

#include "changes/git/stashes.h"

int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size);

int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size)
{
    auto_buf struct buf texts = { 0 }, merged = { 0 }, again = { 0 };
    buf_add(&texts, data, size);
    buf_add_char(&texts, '\0');
    const char *old = buf_text(&texts), *now = old + strlen(old) + 1;
    if (stashes_merge(old, now, &merged) < 0)
        return 0;
    int64_t missing = stashes_merge(old, buf_text(&merged), &again) +
                      stashes_merge(now, buf_text(&merged), &again);
    assert(missing == 0);
    return 0;
}
