#include "daemon/store/replica.h"

#include <fcntl.h>

#include "base/error.h"
#include "daemon/base/names.h"
#include "daemon/base/units.h"
#include "daemon/service/checkpoint.h"
#include "daemon/store/aside_folder.h"
#include "daemon/store/high_water_mark.h"

/* Past journals may take this many times the size that calls for a snapshot. A standby that is
 * further behind is sooner served by a snapshot. */
#define KEPT_JOURNALS 2
#define LEAST_KEPT_BYTES (16 * MIB)

/* The latest journal that starts at or before the piece `number`. Its log is closed if none does.
 */
static struct past_journal journal_from(const struct store *store, uint64_t number)
{
    if (store->journal_start.number <= number)
        return (struct past_journal){.log = store->journal, .start = store->journal_start};
    for (size_t i = store->past.count; i > 0; i--)
        if (store->past.journals[i - 1].start.number <= number)
            return store->past.journals[i - 1];
    return (struct past_journal){.start.number = UINT64_MAX};
}

int replica_read(const struct store *store, uint64_t number, struct blob_log_cursor *cursor,
                 uint64_t *checksum, saew_error *error)
{
    const struct past_journal journal = journal_from(store, number - 1);
    *cursor = (struct blob_log_cursor){0};
    if (!journal.log.database)
        return error_set(error, SAEW_SEQUENCE, "the journal no longer has piece %ju",
                         (uintmax_t)number);
    const int code = blob_log_read(cursor, NULL, &journal.log, error);
    return code ? code : blob_log_seek(cursor, number, checksum, error);
}

bool replica_find(const struct store *store, uint64_t number, uint64_t *checksum)
{
    const struct chain start = journal_from(store, number).start;
    *checksum = start.checksum;
    if (start.number >= number)
        return start.number == number;
    struct blob_log_cursor cursor;
    const int code = replica_read(store, number, &cursor, checksum, NULL);
    blob_log_cursor_close(&cursor);
    return code == SAEW_OK;
}

void replica_keep(struct store *store, uint64_t needed)
{
    const uint64_t usual = store->service->config->snapshot_bytes;
    uint64_t bytes =
        KEPT_JOURNALS * (store->snapshot_bytes > usual ? store->snapshot_bytes : usual);
    bytes = bytes > LEAST_KEPT_BYTES ? bytes : LEAST_KEPT_BYTES;
    /* They never take more than they leave free, so that they cannot fill the disk. */
    const uint64_t reserve = store_reserve(store);
    const uint64_t spare = store->room > reserve ? store->room - reserve : 0;
    store->past.is_kept = needed != UINT64_MAX;
    past_trim(&store->past, needed,
              needed >= store->journal_start.number ? 0
              : bytes < spare                       ? bytes
                                                    : spare);
}

int replica_open_snapshot(const struct store *store, uint64_t number)
{
    return store->snapshot.chain.number < number
               ? -1
               : open(directory_path(&store->directory, SNAPSHOT_FILE).text, O_RDONLY | O_CLOEXEC);
}

void replica_take(struct store *store, struct replica_batch *batch, saew_name piece,
                  struct chain chain)
{
    saew_error *error = &batch->error;
    if (error->code)
        return;
    if (!batch->is_open)
        batch->chain = store->chain;
    int code = store_prepare_commit(store, piece.length, error);
    if (!code && !batch->is_open)
        code = blob_log_begin(&store->journal, error);
    batch->is_open |= !code;
    if (code || blob_log_append(&store->journal, &batch->chain, piece.text, piece.length, error))
        return;
    if (batch->chain.number != chain.number || batch->chain.checksum != chain.checksum)
        code =
            error_set(error, SAEW_STORAGE, "piece %ju fails its checksum", (uintmax_t)chain.number);
    batch->is_unsound = code || recovery_follow(store->service, piece, error);
}

int replica_commit(struct store *store, struct replica_batch *batch, saew_error *error)
{
    if (batch->is_open)
        blob_log_end(&store->journal, !batch->error.code, &batch->error);
    if (batch->is_open && !batch->error.code)
        store->chain = batch->chain;
    if ((batch->is_open || batch->error.code) && !batch->is_unsound)
        store_conclude_commit(store, batch->error.code, &batch->error);
    return batch->is_open && batch->error.code ? store_roll_back(store, error) : SAEW_OK;
}

/* Subscribers hear of the models that are gone. */
static void retire(struct registry *old, struct registry *models)
{
    for (size_t i = old->count; i > 0; i--) {
        struct entry *entry = old->entries[i - 1];
        if (registry_find(models, name_of(entry->name)))
            continue;
        registry_remove(old, entry);
        registry_note_drop(models, entry);
    }
    registry_clear(old);
}

/* The snapshot is written anew, since it names the first journal that follows it, and those of this
 * store have numbers of their own. So one rename replaces the state. */
int replica_install(struct store *store, const char *path, const char *aside, saew_error *error)
{
    struct service *service = store->service;
    struct registry old = service->models;
    const struct chain before = store->chain;
    struct position position = {0};
    service->models = (struct registry){0};
    int code = snapshot_read(path, service, &position, error);
    if (!code && aside)
        code = aside_folder_make(&store->directory, DIVERGED_FOLDER, aside,
                                 store->snapshot.generation, store->generation, error);
    store->chain = position.chain;
    if (!code && store->chain.number < before.number)
        high_water_mark_write(store->high_water_mark, store->chain.number, true);
    if (code || (code = store_write_snapshot(store, error))) {
        registry_clear(&service->models);
        service->models = old;
        store->chain = before;
        return code;
    }
    retire(&old, &service->models);
    checkpoints_reset(service);
    aside_folders_read(&store->directory, service);
    blob_log_close(&store->journal);
    past_trim(&store->past, UINT64_MAX, 0);
    store->journal_start = store->chain;
    store->snapshot_bytes = file_size(directory_path(&store->directory, SNAPSHOT_FILE).text);
    store->earlier_bytes = service->storage.journal_bytes = 0;
    saew_error failure;
    store_conclude_commit(store, store_prepare_commit(store, 0, &failure), &failure);
    return SAEW_OK;
}
