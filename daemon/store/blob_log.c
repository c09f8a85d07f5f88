#include "daemon/store/blob_log.h"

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
static const char create_sql[] =
    "PRAGMA page_size = 16384;"
    "PRAGMA journal_mode = OFF;"
    "PRAGMA synchronous = OFF;"
    "BEGIN;"
    "PRAGMA application_id = " TEXT(
        APPLICATION_ID) ";"
                        "PRAGMA user_version = " TEXT(
                            STORE_FORMAT) ";"
                                          "CREATE TABLE piece (number INTEGER PRIMARY KEY,"
                                          " checksum INTEGER NOT NULL, bytes BLOB NOT NULL);";

/* The log is never copied into its database: both are deleted once a snapshot has taken their
 * place. So every byte is written once, and no commit waits for a checkpoint. Pages are
 * not read again, so a small cache leaves the processor's own to the models. */
static const char log_sql[] = "PRAGMA locking_mode = EXCLUSIVE;"
                              "PRAGMA journal_mode = WAL;"
                              "PRAGMA wal_autocheckpoint = 0;"
                              "PRAGMA cache_size = 16;";

/* The write-ahead log's file, if one is open. */
static sqlite3_file *log_of(sqlite3 *database)
{
    sqlite3_file *log = NULL;
    sqlite3_file_control(database, NULL, SQLITE_FCNTL_JOURNAL_POINTER, &log);
    return log && log->pMethods ? log : NULL;
}

/* After a failed commit, only the file still knows the cause. */
static int system_error_of(sqlite3 *database)
{
    int number = 0;
    sqlite3_file *log = log_of(database);
    if (log)
        log->pMethods->xFileControl(log, SQLITE_FCNTL_LAST_ERRNO, &number);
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

static int execute(struct ledger *ledger, const char *sql, saew_error *error)
{
    return sqlite3_exec(ledger->database, sql, NULL, NULL, NULL) ? fail(ledger->database, error)
                                                                 : SAEW_OK;
}

static int open_file(struct ledger *ledger, const char *path, int flags, const char *file_system,
                     const char *sql, saew_error *error)
{
    *ledger = (struct ledger){0};
    if (sqlite3_open_v2(path, &ledger->database, flags | SQLITE_OPEN_NOMUTEX, file_system))
        return fail(ledger->database, error);
    sqlite3_db_config(ledger->database, SQLITE_DBCONFIG_NO_CKPT_ON_CLOSE, 1, NULL);
    sqlite3_db_config(ledger->database, SQLITE_DBCONFIG_ENABLE_VIEW, 0, NULL);
    return execute(ledger, sql, error);
}

static int open_to_write(struct ledger *ledger, const char *path, int flags, const char *sql,
                         saew_error *error)
{
    int code = open_file(ledger, path, SQLITE_OPEN_READWRITE | flags, NULL, sql, error);
    if (!code && sqlite3_prepare_v2(ledger->database, "INSERT INTO piece VALUES (?, ?, ?)", -1,
                                    &ledger->insert, NULL))
        code = fail(ledger->database, error);
    if (code)
        ledger_close(ledger);
    return code;
}

int ledger_create(struct ledger *ledger, const char *path, saew_error *error)
{
    unlink(path);
    return open_to_write(ledger, path, SQLITE_OPEN_CREATE, create_sql, error);
}

int ledger_finish(struct ledger *ledger, bool for_log, saew_error *error)
{
    const int code = execute(ledger,
                             for_log ? "COMMIT; PRAGMA locking_mode = EXCLUSIVE;"
                                       "PRAGMA journal_mode = WAL;"
                                     : "COMMIT",
                             error);
    ledger_close(ledger);
    return code;
}

int ledger_open_log(struct ledger *ledger, const char *path, bool fsync, saew_error *error)
{
    int code = open_to_write(ledger, path, 0, log_sql, error);
    if (!code)
        code = execute(ledger, fsync ? "PRAGMA synchronous = FULL" : "PRAGMA synchronous = OFF",
                       error);
    if (code)
        ledger_close(ledger);
    return code;
}

static struct chain extend(struct chain chain, const void *bytes, size_t size)
{
    return (struct chain){chain.number + 1, XXH3_64bits_withSeed(bytes, size, chain.checksum)};
}

int ledger_append(struct ledger *ledger, struct chain *chain, const void *bytes, size_t size,
                  saew_error *error)
{
    const struct chain next = extend(*chain, bytes, size);
    sqlite3_bind_int64(ledger->insert, 1, (int64_t)next.number);
    sqlite3_bind_int64(ledger->insert, 2, (int64_t)next.checksum);
    int code = SAEW_OK;
    if (sqlite3_bind_blob64(ledger->insert, 3, bytes, size, SQLITE_STATIC) == SQLITE_OK &&
        sqlite3_step(ledger->insert) == SQLITE_DONE)
        *chain = next;
    else
        code = fail(ledger->database, error);
    sqlite3_reset(ledger->insert);
    return code;
}

uint64_t ledger_log_bytes(const struct ledger *ledger)
{
    sqlite3_file *log = log_of(ledger->database);
    sqlite3_int64 size = 0;
    if (log)
        log->pMethods->xFileSize(log, &size);
    return (uint64_t)size;
}

void ledger_close(struct ledger *ledger)
{
    sqlite3_finalize(ledger->insert);
    sqlite3_close(ledger->database);
    *ledger = (struct ledger){0};
}

/* SQLite would take an empty file for a new database, and delete the log beside it. */
static int check_header(const char *path, saew_error *error)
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
    if (be32toh(header.user_version) > STORE_FORMAT)
        return error_set(error, SAEW_STORAGE,
                         "it has format %u, from a newer saewd; this one reads up to format %d",
                         be32toh(header.user_version), STORE_FORMAT);
    return SAEW_OK;
}

/* Without locks and shared memory, SQLite reads a log and writes nothing. */
static int open_to_read(struct ledger_cursor *cursor, const char *path, saew_error *error)
{
    const int code = check_header(path, error);
    if (code)
        return code;
    char *log = NULL;
    if (asprintf(&log, "%s" LOG_SUFFIX, path) < 0)
        return error_no_memory(error);
    if (access(log, F_OK) != 0 && errno == ENOENT)
        cursor->stray_log = log;
    else
        free(log);
    return open_file(&cursor->own, path, SQLITE_OPEN_READONLY, "unix-none",
                     "PRAGMA locking_mode = EXCLUSIVE", error);
}

int ledger_read(struct ledger_cursor *cursor, const char *path, const struct ledger *open,
                saew_error *error)
{
    *cursor = (struct ledger_cursor){0};
    const int code = open ? SAEW_OK : open_to_read(cursor, path, error);
    if (code)
        return code;
    sqlite3 *database = open ? open->database : cursor->own.database;
    if (sqlite3_prepare_v2(database, "SELECT number, checksum, bytes FROM piece ORDER BY number",
                           -1, &cursor->select, NULL))
        return fail(database, error);
    return SAEW_OK;
}

int ledger_next(struct ledger_cursor *cursor, struct chain *chain, saew_error *error)
{
    cursor->bytes = NULL;
    cursor->size = 0;
    const int outcome = sqlite3_step(cursor->select);
    if (outcome != SQLITE_ROW)
        return outcome == SQLITE_DONE ? SAEW_OK : fail(sqlite3_db_handle(cursor->select), error);
    const uint64_t number = (uint64_t)sqlite3_column_int64(cursor->select, 0);
    const void *bytes = sqlite3_column_blob(cursor->select, 2);
    const size_t size = (size_t)sqlite3_column_bytes(cursor->select, 2);
    const struct chain next = extend(*chain, bytes, size);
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

void ledger_cursor_close(struct ledger_cursor *cursor)
{
    sqlite3_finalize(cursor->select);
    ledger_close(&cursor->own);
    if (cursor->stray_log)
        unlink(cursor->stray_log);
    free(cursor->stray_log);
}
