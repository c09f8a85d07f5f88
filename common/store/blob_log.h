/* A blob log: an SQLite file of numbered blobs, called pieces. Journals and snapshots are both one.
 *
 *     checksum(n) = XXH3(piece n, seed = checksum(n - 1)),  checksum(0) = 0
 *
 * So damage, a gap, or a file from another store shows. */
#ifndef SAEW_COMMON_BLOB_LOG_H
#define SAEW_COMMON_BLOB_LOG_H

#include <sqlite3.h>
#include <stdbool.h>

#include "saew.h"

#define STORE_FORMAT 4
#define WAL_SUFFIX "-wal"

/* The last piece so far. A chain starts from zeros. */
struct chain {
    uint64_t number, checksum;
};

struct chain chain_extend(struct chain chain, const void *bytes, size_t size);

struct blob_log {
    sqlite3 *database; /* NULL when closed */
    sqlite3_stmt *insert;
};

/* Makes a new file with no protection against crashes: it is of use only after blob_log_finish().
 */
int blob_log_create(struct blob_log *blobs, const char *path, saew_error *error);
int blob_log_finish(struct blob_log *blobs, bool for_wal, saew_error *error);

/* Opens a file finished `for_wal`. Each append is then a transaction in its write-ahead log. */
int blob_log_open_wal(struct blob_log *blobs, const char *path, bool fsync, saew_error *error);

/* Advances `chain` if it succeeds. */
int blob_log_append(struct blob_log *blobs, struct chain *chain, const void *bytes, size_t size,
                    saew_error *error);
void blob_log_close(struct blob_log *blobs);

/* Makes one transaction of the appends between these. Without `keep`, or if it fails, all go. */
int blob_log_begin(struct blob_log *blobs, saew_error *error);
int blob_log_end(struct blob_log *blobs, bool keep, saew_error *error);

/* The size of an open file's write-ahead log. */
uint64_t blob_log_wal_bytes(const struct blob_log *blobs);

struct blob_log_cursor {
    struct blob_log own;
    sqlite3_stmt *select;
    char *stray_wal;   /* the path of an empty one that SQLite makes, to be removed */
    const void *bytes; /* of the current piece; NULL after the last */
    size_t size;
    uint32_t format;
};

/* Reads `open` if that is not NULL, else the file, which stays exactly as it is. Close the cursor
 * whether or not this succeeds. */
int blob_log_read(struct blob_log_cursor *cursor, const char *path, const struct blob_log *open,
                  saew_error *error);

/* Skips the pieces before `number`, and moves to that one. It is not checked against `checksum`. */
int blob_log_seek(struct blob_log_cursor *cursor, uint64_t number, uint64_t *checksum,
                  saew_error *error);

/* Moves to the piece after `chain`, and advances that. SAEW_SEQUENCE if pieces are missing. */
int blob_log_next(struct blob_log_cursor *cursor, struct chain *chain, saew_error *error);
void blob_log_cursor_close(struct blob_log_cursor *cursor);

#endif
