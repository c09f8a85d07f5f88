/* An SQLite file of numbered blobs. Each has a checksum that covers all those before it too, so
 * damage, a gap, or a file from another store shows. Journals and snapshots are both ledgers. */
#ifndef SAEWD_STORE_BLOB_LOG_H
#define SAEWD_STORE_BLOB_LOG_H

#include <sqlite3.h>
#include <stdbool.h>

#include "saew.h"

#define STORE_FORMAT 1
#define LOG_SUFFIX "-wal"

/* The last piece so far. A chain starts from zeros. */
struct chain {
    uint64_t number, checksum;
};

struct ledger {
    sqlite3 *database; /* NULL when closed */
    sqlite3_stmt *insert;
};

/* Makes a new file with no protection against crashes: it is of use only after ledger_finish(). */
int ledger_create(struct ledger *ledger, const char *path, saew_error *error);
int ledger_finish(struct ledger *ledger, bool for_log, saew_error *error);

/* Opens a finished file to add to. Each append is then a transaction in its write-ahead log. */
int ledger_open_log(struct ledger *ledger, const char *path, bool fsync, saew_error *error);

/* Advances `chain` if it succeeds. */
int ledger_append(struct ledger *ledger, struct chain *chain, const void *bytes, size_t size,
                  saew_error *error);
void ledger_close(struct ledger *ledger);

/* The size of an open ledger's write-ahead log. */
uint64_t ledger_log_bytes(const struct ledger *ledger);

struct ledger_cursor {
    struct ledger own;
    sqlite3_stmt *select;
    char *stray_log;   /* that SQLite makes if there is none */
    const void *bytes; /* of the current piece; NULL after the last */
    size_t size;
};

/* Reads `open` if that is not NULL, else the file, which stays exactly as it is. Close the cursor
 * whether or not this succeeds. */
int ledger_read(struct ledger_cursor *cursor, const char *path, const struct ledger *open,
                saew_error *error);

/* Moves to the piece that follows `chain`, and advances that. SAEW_SEQUENCE if pieces are missing.
 */
int ledger_next(struct ledger_cursor *cursor, struct chain *chain, saew_error *error);
void ledger_cursor_close(struct ledger_cursor *cursor);

#endif
