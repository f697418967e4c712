/* Folders that are not kept, such as node_modules, which were moved away and then made anew. */
#pragma once

#include "changes/undo/item.h"

/* The log knows only the old files, and to put those back would mix the two. Leaves both. */
void remade_leave(struct undo_items *items);
