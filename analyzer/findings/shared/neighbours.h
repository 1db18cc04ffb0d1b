/* Lines whose waits come one straight after another, so that a fix to one alone gains nothing. */
#pragma once

#include "findings/groups.h"

/*
 * A new table from each site that has joined another, to one of that other's calls plus one.
 * `waits` holds calls that have sites, in order.
 */
GHashTable *neighbours_find(const struct facts *facts, const GArray *waits);

/* The call whose line stands for this one's. */
uint32_t neighbours_lead(const struct facts *facts, GHashTable *neighbours, uint32_t call);

/* A sentence that names the lines which joined the group's own, if any did. */
void add_neighbours(struct finding *finding, const struct group *group);
