#include "common/store/blob_log.h"

#include <endian.h>
#include <errno.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <unistd.h>
#include <xxhash.h>

#include "base/error.h"

#define APPLICATION_ID 0x73616577 /* "saew" */
#define TEXT_OF(number) #number
#define TEXT(number) TEXT_OF(number)

/* The start of SQLite's file header. Its numbers are big-endian. */
struct header {
    char magic[16];
    char unread[44];
    uint32_t user_version;
    uint32_t incremental_vacuum;
    uint32_t application_id;
};

/* Each commit writes whole pages: small ones suit single requests, large ones suit batches. */
/* clang-format off */
static const char create_sql[] =
    "PRAGMA page_size = 16384;"
    "PRAGMA journal_mode = OFF;"
    "PRAGMA synchronous = OFF;"
    "BEGIN;"
    "PRAGMA application_id = " TEXT(APPLICATION_ID) ";"
    "PRAGMA user_version = " TEXT(STORE_FORMAT) ";"
    "CREATE TABLE piece (number INTEGER PRIMARY KEY,"
    " checksum INTEGER NOT NULL, bytes BLOB NOT NULL);";
/* clang-format on */

/* The write-ahead log is never checkpointed: it is deleted with its database once a snapshot has
 * replaced them. So every byte is written once, and no commit waits for a checkpoint. Pages are not
 * read again, so the page cache is small, which leaves the processor's cache to the models. */
static const char wal_sql[] = "PRAGMA locking_mode = EXCLUSIVE;"
                              "PRAGMA journal_mode = WAL;"
                              "PRAGMA wal_autocheckpoint = 0;"
                              "PRAGMA cache_size = 16;";

/* The write-ahead log's file, if one is open. */
static sqlite3_file *wal_of(sqlite3 *database)
{
    sqlite3_file *wal = NULL;
    sqlite3_file_control(database, NULL, SQLITE_FCNTL_JOURNAL_POINTER, &wal);
    return wal && wal->pMethods ? wal : NULL;
}

/* The errno behind a failure. After a failed commit, sqlite3_system_errno() has lost it. */
static int system_error_of(sqlite3 *database)
{
    int number = 0;
    sqlite3_file *wal = wal_of(database);
    if (wal)
        wal->pMethods->xFileControl(wal, SQLITE_FCNTL_LAST_ERRNO, &number);
    if (!number)
        sqlite3_file_control(database, NULL, SQLITE_FCNTL_LAST_ERRNO, &number);
    return number ? number : sqlite3_system_errno(database);
}

static int fail(sqlite3 *database, saew_error *error)
{
    const int cause = sqlite3_errcode(database);
    if (cause == SQLITE_NOMEM)
        return error_no_memory(error);
    if (cause == SQLITE_FULL)
        return error_set(error, SAEW_STORAGE, "the disk is full");
    const int system =
        cause == SQLITE_IOERR || cause == SQLITE_CANTOPEN ? system_error_of(database) : 0;
    if (system)
        return error_set(error, SAEW_STORAGE, "%s", strerror(system));
    const bool damaged = cause == SQLITE_CORRUPT || cause == SQLITE_NOTADB || cause == SQLITE_ERROR;
    return error_set(error, SAEW_STORAGE, "%s%s", damaged ? "it is damaged: " : "",
                     sqlite3_errmsg(database));
}

static int execute(struct blob_log *blobs, const char *sql, saew_error *error)
{
    return sqlite3_exec(blobs->database, sql, NULL, NULL, NULL) ? fail(blobs->database, error)
                                                                : SAEW_OK;
}

static int open_file(struct blob_log *blobs, const char *path, int flags, const char *file_system,
                     const char *sql, saew_error *error)
{
    *blobs = (struct blob_log){0};
    if (sqlite3_open_v2(path, &blobs->database, flags | SQLITE_OPEN_NOMUTEX, file_system))
        return fail(blobs->database, error);
    sqlite3_db_config(blobs->database, SQLITE_DBCONFIG_NO_CKPT_ON_CLOSE, 1, NULL);
    sqlite3_db_config(blobs->database, SQLITE_DBCONFIG_ENABLE_VIEW, 0, NULL);
    return execute(blobs, sql, error);
}

static int open_to_write(struct blob_log *blobs, const char *path, int flags, const char *sql,
                         saew_error *error)
{
    int code = open_file(blobs, path, SQLITE_OPEN_READWRITE | flags, NULL, sql, error);
    if (!code && sqlite3_prepare_v2(blobs->database, "INSERT INTO piece VALUES (?, ?, ?)", -1,
                                    &blobs->insert, NULL))
        code = fail(blobs->database, error);
    if (code)
        blob_log_close(blobs);
    return code;
}

int blob_log_create(struct blob_log *blobs, const char *path, saew_error *error)
{
    unlink(path);
    return open_to_write(blobs, path, SQLITE_OPEN_CREATE, create_sql, error);
}

int blob_log_finish(struct blob_log *blobs, bool for_wal, saew_error *error)
{
    const int code = execute(blobs,
                             for_wal ? "COMMIT; PRAGMA locking_mode = EXCLUSIVE;"
                                       "PRAGMA journal_mode = WAL;"
                                     : "COMMIT",
                             error);
    blob_log_close(blobs);
    return code;
}

int blob_log_open_wal(struct blob_log *blobs, const char *path, bool fsync, saew_error *error)
{
    int code = open_to_write(blobs, path, 0, wal_sql, error);
    if (!code)
        code =
            execute(blobs, fsync ? "PRAGMA synchronous = FULL" : "PRAGMA synchronous = OFF", error);
    if (code)
        blob_log_close(blobs);
    return code;
}

struct chain chain_extend(struct chain chain, const void *bytes, size_t size)
{
    return (struct chain){chain.number + 1, XXH3_64bits_withSeed(bytes, size, chain.checksum)};
}

int blob_log_append(struct blob_log *blobs, struct chain *chain, const void *bytes, size_t size,
                    saew_error *error)
{
    const struct chain next = chain_extend(*chain, bytes, size);
    sqlite3_bind_int64(blobs->insert, 1, (int64_t)next.number);
    sqlite3_bind_int64(blobs->insert, 2, (int64_t)next.checksum);
    int code = SAEW_OK;
    if (sqlite3_bind_blob64(blobs->insert, 3, bytes, size, SQLITE_STATIC) == SQLITE_OK &&
        sqlite3_step(blobs->insert) == SQLITE_DONE)
        *chain = next;
    else
        code = fail(blobs->database, error);
    sqlite3_reset(blobs->insert);
    return code;
}

int blob_log_begin(struct blob_log *blobs, saew_error *error)
{
    return execute(blobs, "BEGIN", error);
}

int blob_log_end(struct blob_log *blobs, bool keep, saew_error *error)
{
    const int code = keep ? execute(blobs, "COMMIT", error) : SAEW_OK;
    if (!sqlite3_get_autocommit(blobs->database))
        execute(blobs, "ROLLBACK", NULL);
    return code;
}

uint64_t blob_log_wal_bytes(const struct blob_log *blobs)
{
    sqlite3_file *wal = wal_of(blobs->database);
    sqlite3_int64 size = 0;
    if (wal)
        wal->pMethods->xFileSize(wal, &size);
    return (uint64_t)size;
}

void blob_log_close(struct blob_log *blobs)
{
    sqlite3_finalize(blobs->insert);
    sqlite3_close(blobs->database);
    *blobs = (struct blob_log){0};
}

/* SQLite would take an empty file for a new database, and delete its write-ahead log. */
static int check_header(const char *path, uint32_t *format, saew_error *error)
{
    FILE *file = fopen(path, "re");
    if (!file)
        return error_set(error, SAEW_STORAGE, "%s", strerror(errno));
    struct header header;
    const bool whole = fread(&header, sizeof header, 1, file) == 1;
    fclose(file);
    if (!whole || memcmp(header.magic, "SQLite format 3", sizeof header.magic) != 0 ||
        be32toh(header.application_id) != APPLICATION_ID || header.user_version == 0)
        return error_set(error, SAEW_STORAGE, "it is damaged, or not a file of saewd");
    *format = be32toh(header.user_version);
    if (*format > STORE_FORMAT)
        return error_set(error, SAEW_STORAGE,
                         "it has format %u, from a newer saewd; this one reads up to format %d",
                         *format, STORE_FORMAT);
    return SAEW_OK;
}

/* Without locks and shared memory, SQLite reads a write-ahead log and writes nothing. */
static int open_to_read(struct blob_log_cursor *cursor, const char *path, saew_error *error)
{
    const int code = check_header(path, &cursor->format, error);
    if (code)
        return code;
    char *wal = NULL;
    if (asprintf(&wal, "%s" WAL_SUFFIX, path) < 0)
        return error_no_memory(error);
    if (access(wal, F_OK) != 0 && errno == ENOENT)
        cursor->stray_wal = wal;
    else
        free(wal);
    return open_file(&cursor->own, path, SQLITE_OPEN_READONLY, "unix-none",
                     "PRAGMA locking_mode = EXCLUSIVE", error);
}

int blob_log_read(struct blob_log_cursor *cursor, const char *path, const struct blob_log *open,
                  saew_error *error)
{
    *cursor = (struct blob_log_cursor){.format = STORE_FORMAT};
    const int code = open ? SAEW_OK : open_to_read(cursor, path, error);
    if (code)
        return code;
    sqlite3 *database = open ? open->database : cursor->own.database;
    if (sqlite3_prepare_v2(
            database, "SELECT number, checksum, bytes FROM piece WHERE number >= ? ORDER BY number",
            -1, &cursor->select, NULL))
        return fail(database, error);
    sqlite3_bind_int64(cursor->select, 1, INT64_MIN);
    return SAEW_OK;
}

int blob_log_seek(struct blob_log_cursor *cursor, uint64_t number, uint64_t *checksum,
                  saew_error *error)
{
    sqlite3_reset(cursor->select);
    sqlite3_bind_int64(cursor->select, 1, (int64_t)number);
    const int outcome = sqlite3_step(cursor->select);
    if (outcome != SQLITE_ROW && outcome != SQLITE_DONE)
        return fail(sqlite3_db_handle(cursor->select), error);
    if (outcome == SQLITE_DONE || (uint64_t)sqlite3_column_int64(cursor->select, 0) != number)
        return error_set(error, SAEW_STORAGE, "it lacks piece %ju", (uintmax_t)number);
    *checksum = (uint64_t)sqlite3_column_int64(cursor->select, 1);
    cursor->bytes = sqlite3_column_blob(cursor->select, 2);
    cursor->size = (size_t)sqlite3_column_bytes(cursor->select, 2);
    return cursor->bytes ? SAEW_OK : error_no_memory(error);
}

int blob_log_next(struct blob_log_cursor *cursor, struct chain *chain, saew_error *error)
{
    cursor->bytes = NULL;
    cursor->size = 0;
    const int outcome = sqlite3_step(cursor->select);
    if (outcome != SQLITE_ROW)
        return outcome == SQLITE_DONE ? SAEW_OK : fail(sqlite3_db_handle(cursor->select), error);
    const uint64_t number = (uint64_t)sqlite3_column_int64(cursor->select, 0);
    const void *bytes = sqlite3_column_blob(cursor->select, 2);
    const size_t size = (size_t)sqlite3_column_bytes(cursor->select, 2);
    const struct chain next = chain_extend(*chain, bytes, size);
    if (number != next.number)
        return error_set(error, number > next.number ? SAEW_SEQUENCE : SAEW_STORAGE,
                         "it is damaged: piece %ju stands where %ju should", (uintmax_t)number,
                         (uintmax_t)next.number);
    if (!bytes || next.checksum != (uint64_t)sqlite3_column_int64(cursor->select, 1))
        return error_set(error, SAEW_STORAGE, "it is damaged: piece %ju fails its checksum",
                         (uintmax_t)number);
    cursor->bytes = bytes;
    cursor->size = size;
    *chain = next;
    return SAEW_OK;
}

void blob_log_cursor_close(struct blob_log_cursor *cursor)
{
    sqlite3_finalize(cursor->select);
    blob_log_close(&cursor->own);
    if (cursor->stray_wal)
        unlink(cursor->stray_wal);
    free(cursor->stray_wal);
}
