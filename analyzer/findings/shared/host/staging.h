/* The host's copy of an array into pinned memory, which a library makes before it uploads that. */
#pragma once

#include "findings/groups.h"

/* Edits away the staging that samples show before the group's uploads, and returns its time. */
int64_t remove_staging(struct group *uploads);
