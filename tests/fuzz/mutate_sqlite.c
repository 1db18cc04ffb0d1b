/* Changes a database through SQL, so that its pages stay valid; and now and then its pages. */
#include <inttypes.h>
#include <sqlite3.h>

#include "mutate.h"

static int collect(void *names, G_GNUC_UNUSED int count, char **values,
                   G_GNUC_UNUSED char **columns) {
    g_ptr_array_add(names, g_strdup(values[0]));
    return 0;
}

/* A new string: one of the query's answers, or "none". */
static char *pick_answer(GRand *random, sqlite3 *db, const char *query) {
    g_autoptr(GPtrArray) answers = g_ptr_array_new_with_free_func(g_free);
    sqlite3_exec(db, query, collect, answers, NULL);
    const char *answer = answers->len ? answers->pdata[pick(random, answers->len)] : NULL;
    return g_strdup(answer ? answer : "none");
}

static char *new_value(GRand *random, sqlite3 *db, const char *table, const char *column) {
    static const char *const odd[] = {"NULL",      "''",     "1e300", "-0.5",
                                      "x'ff001b'", "'cuda'", "'_v1'"};
    if (!pick(random, 6))
        return g_strdup(odd[pick(random, G_N_ELEMENTS(odd))]);
    g_autofree char *query = g_strdup_printf("SELECT quote([%s]) FROM %s LIMIT 200", column, table);
    g_autofree char *other = pick_answer(random, db, query);
    if (*other == '\'' || !pick(random, 3))
        return g_steal_pointer(&other);
    return g_strdup_printf("%" PRId64,
                           (int64_t)mutate_number(random, g_ascii_strtoull(other, NULL, 10)));
}

static char *new_statement(GRand *random, sqlite3 *db) {
    g_autofree char *table =
        pick_answer(random, db,
                    pick(random, 2) ? "SELECT name FROM sqlite_master WHERE name LIKE 'CUPTI%'"
                                    : "SELECT name FROM sqlite_master WHERE name NOT LIKE 'ENUM%'");
    g_autofree char *query = g_strdup_printf("SELECT name FROM pragma_table_info('%s')", table);
    g_autofree char *column = pick_answer(random, db, query);
    g_autofree char *value = new_value(random, db, table, column);
    size_t period = 1 + pick(random, pick(random, 2) ? 3 : 40);
    g_autofree char *rows = g_strdup_printf("rowid %% %zu = %zu", period, pick(random, period));
    switch (pick(random, 20)) {
    case 0:
        return g_strdup_printf("DROP TABLE %s", table);
    case 1:
        return g_strdup_printf("ALTER TABLE %s RENAME [%s] TO other", table, column);
    case 2:
        return g_strdup_printf("DELETE FROM %s WHERE %s", table, rows);
    case 3:
        return g_strdup_printf("INSERT INTO %s SELECT * FROM %s WHERE %s", table, table, rows);
    default:
        return g_strdup_printf("UPDATE %s SET [%s] = %s WHERE %s", table, column, value, rows);
    }
}

void mutate_sqlite(GRand *random, const char *seed_path, const char *path) {
    g_autoptr(GString) bytes = load(seed_path);
    bool damages_pages = !pick(random, 6);
    for (int round = 0; damages_pages && round < 8; round++)
        bytes->str[pick(random, bytes->len >> pick(random, 6))] = (char)mutate_number(random, 0);
    save(path, bytes, false);
    if (damages_pages)
        return;
    sqlite3 *db = NULL;
    g_assert_cmpint(sqlite3_open(path, &db), ==, SQLITE_OK);
    sqlite3_exec(db, "PRAGMA journal_mode = OFF; PRAGMA synchronous = OFF", NULL, NULL, NULL);
    /* Without this table an export of ours is read as nsys's, with all the inference. */
    if (pick(random, 2))
        sqlite3_exec(db, "DROP TABLE GPUTRACE_RUN", NULL, NULL, NULL);
    for (size_t left = 1 + pick(random, 12); left; left--) {
        g_autofree char *statement = new_statement(random, db);
        sqlite3_exec(db, statement, NULL, NULL, NULL); /* one that breaks a constraint is skipped */
    }
    sqlite3_close(db);
}
