#include "findings/shared/neighbours.h"

#include "base/order.h"

enum {
    MAX_APART_NS = 200000, /* too short for the GPU to gain from the host's running ahead */
    WAITS_PER_MEETING = 4, /* half of the rounds, where a copy and its sync both wait */
    MAX_NAMED_LINES = 4,   /* keeps the sentence short */
};

struct line {
    const struct site *site;
    struct line *leader; /* or NULL */
    uint32_t count, last_call;
    struct line *follower; /* the one that mostly comes next, by a running vote */
    uint32_t votes;
};

static struct line *root_of(struct line *line) {
    while (line->leader)
        line = line->leader;
    return line;
}

/* The earlier line of the source leads, so that every window of a long run chooses the same. */
static void join(struct line *one, struct line *other) {
    if (one == other)
        return;
    int order = ORDER_COMPARE(one->site->frame.line, other->site->frame.line)
                    ?: g_strcmp0(one->site->label, other->site->label);
    if (order < 0)
        other->leader = one;
    else
        one->leader = other;
}

static void note_follower(struct line *line, struct line *follower) {
    if (!line->votes)
        line->follower = follower;
    line->votes += line->follower == follower ? 1 : -1;
}

GHashTable *neighbours_find(const struct facts *facts, const GArray *waits) {
    const struct model_calls *calls = &facts->model->calls;
    g_autoptr(GHashTable) by_site = table_new();
    g_autoptr(GPtrArray) lines = g_ptr_array_new();
    struct line *last = NULL;
    ARRAY_EACH(const uint32_t, call, waits) {
        const struct site *site = facts_site(facts, *call);
        struct line *line = table_entry(by_site, (gsize)site, sizeof *line);
        if (!line->count++)
            g_ptr_array_add(lines, line);
        if (last && last != line && calls->thread[*call] == calls->thread[last->last_call] &&
            calls->start_ns[*call] - calls->end_ns[last->last_call] < MAX_APART_NS)
            note_follower(last, line);
        line->site = site;
        line->last_call = *call;
        last = line;
    }
    POINTERS_EACH(struct line, line, lines)
        if (line->votes &&
            (uint64_t)line->votes * WAITS_PER_MEETING >= MAX(line->count, line->follower->count))
            join(root_of(line), root_of(line->follower));
    GHashTable *neighbours = g_hash_table_new(NULL, NULL);
    POINTERS_EACH(struct line, line, lines)
        if (line->leader)
            table_set(neighbours, (gsize)line->site, root_of(line)->last_call + 1);
    return neighbours;
}

uint32_t neighbours_lead(const struct facts *facts, GHashTable *neighbours, uint32_t call) {
    gsize lead_plus_one = table_get(neighbours, (gsize)facts_site(facts, call));
    return lead_plus_one ? (uint32_t)lead_plus_one - 1 : call;
}

void add_neighbours(struct finding *finding, const struct group *group) {
    const struct site *own = facts_site(group->facts, group->worst.call);
    g_autoptr(GPtrArray) labels = g_ptr_array_new();
    ARRAY_EACH(const uint32_t, call, group->calls) {
        const struct site *site = facts_site(group->facts, *call);
        if (own && site && site->label != own->label && labels->len < MAX_NAMED_LINES &&
            !g_ptr_array_find(labels, site->label, NULL))
            g_ptr_array_add(labels, (gpointer)site->label);
    }
    for (guint i = 0; i < labels->len; i++)
        add_detail(finding, "%s%s%s",
                   i ? ", " : " The saving needs the waits next to it gone too: ",
                   (const char *)labels->pdata[i], i + 1 == labels->len ? "." : "");
}
