/* What a developer's jail does with the table of places (base/shared/places.h), without being
 * asked. */
#pragma once

#include "enforce/jail/layout/arrange.h"

/* Puts a layer over each directory of credentials that is lent, since their tools write there. */
void arrange_lent_directories(struct arrangement *arrangement);

/* Hides private keys, histories, password stores, browser profiles, and credentials that no grant
 * lends. */
int arrange_secrets(struct arrangement *arrangement, struct error *err);

/* Protects whatever the user's shell, desktop or editor would run later. */
void arrange_start_up_files(struct arrangement *arrangement);
/* Protects a file or a folder, and what the links in it lead to. */
void arrange_settings(struct arrangement *arrangement, const char *path);
