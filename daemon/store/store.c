#include "daemon/store/store.h"

#include <errno.h>
#include <fcntl.h>
#include <sys/stat.h>
#include <unistd.h>

#include "base/error.h"
#include "daemon/base/log.h"
#include "daemon/base/units.h"
#include "daemon/store/aside_folder.h"
#include "daemon/store/high_water_mark.h"

/* Requests are committed singly if a group would leave less room than SPARE_ROOM, and for
 * SINGLY_TIME after a failure. */
#define SPARE_ROOM (8 * MIB)
#define SINGLY_TIME (10 * SECOND)
/* The next snapshot may outgrow the last by 1 / GROWTH_PART, or by all that was journalled since:
 * a young model keeps most of what it is sent. Room is kept for that, and LEAST_RESERVE more. */
#define GROWTH_PART 4
#define LEAST_RESERVE (256 * KIB)
/* A buffer that one large request has grown past this is given back. */
#define KEPT_BYTES (4 * MIB)

static struct storage_status *status_of(const struct store *store)
{
    return &store->service->storage;
}

static uint64_t wal_bytes(const struct store *store, uint64_t generation)
{
    return file_size(directory_journal(&store->directory, generation, WAL_SUFFIX).text);
}

static int note_failure(struct store *store, saew_error *error)
{
    error_wrap(error, SAEW_STORAGE, "cannot write the journal");
    if (!status_of(store)->error.code && log_due(&store->logged_at))
        log_print(LOG_ERR, "%s; writes are refused until that changes", error->message);
    status_of(store)->error = *error;
    store->failed_at = uv_hrtime();
    store->singly = true;
    return SAEW_STORAGE;
}

void store_switch(struct store *store, struct blob_log journal)
{
    past_add(&store->past, &store->journal, store->journal_start);
    store->journal = journal;
    store->generation++;
    store->journal_start = store->chain;
    store->earlier_bytes = status_of(store)->journal_bytes;
}

static int ensure_journal(struct store *store, saew_error *error)
{
    if (store->journal.database)
        return SAEW_OK;
    if (store->journal_is_coming)
        return error_set(error, SAEW_STORAGE, "a new file is being made after a failure");
    struct blob_log journal;
    const int code = directory_new_journal(&store->directory, store->generation + 1,
                                           store->service->config->fsync, &journal, error);
    if (!code)
        store_switch(store, journal);
    return code;
}

static void clear(msgpack_sbuffer *group)
{
    group->size = 0;
    if (group->alloc > KEPT_BYTES) {
        msgpack_sbuffer_destroy(group);
        *group = (msgpack_sbuffer){0};
    }
}

uint64_t store_reserve(const struct store *store)
{
    const uint64_t part = store->snapshot_bytes / GROWTH_PART;
    const uint64_t journalled = status_of(store)->journal_bytes;
    return store->snapshot_bytes + (journalled > part ? journalled : part) + LEAST_RESERVE;
}

int store_prepare_commit(struct store *store, size_t size, saew_error *error)
{
    store_measure_room(store);
    if (store->room < store_reserve(store) + size)
        return error_set(error, SAEW_STORAGE, "the disk is full, but for room for a snapshot");
    store->room -= size;
    return ensure_journal(store, error);
}

/* After a failure the next group is discarded too, since it was applied on top of this one. */
int store_conclude_commit(struct store *store, int code, saew_error *error)
{
    if (code) {
        clear(&store->group);
        return note_failure(store, error);
    }
    high_water_mark_write(store->high_water_mark, store->chain.number,
                          store->service->config->fsync);
    store->may_have_lost = false;
    struct storage_status *status = status_of(store);
    if (status->error.code)
        log_print(LOG_INFO, "the journal can be written again");
    status->error.code = SAEW_OK;
    status->commits++;
    store->service->replication.position = store->chain.number;
    status->journal_bytes = store->earlier_bytes + blob_log_wal_bytes(&store->journal);
    return SAEW_OK;
}

static int write_group(struct store *store, saew_error *error)
{
    int code = store_prepare_commit(store, store->group.size, error);
    if (!code)
        code = blob_log_append(&store->journal, &store->chain, store->group.data, store->group.size,
                               error);
    clear(&store->group);
    return store_conclude_commit(store, code, error);
}

static bool begin_piece(struct store *store)
{
    const piece_time time = store->service->now;
    return msgpack_sbuffer_write(&store->group, (const char *)&time, sizeof time) == 0;
}

static int journal_request(void *context, const void *request, size_t size, struct stamp stamp,
                           saew_error *error)
{
    struct store *store = context;
    msgpack_sbuffer *group = &store->group;
    const size_t before = group->size;
    const request_length length = (request_length)size;
    if ((before == 0 && !begin_piece(store)) ||
        msgpack_sbuffer_write(group, (const char *)&length, sizeof length) ||
        msgpack_sbuffer_write(group, (const char *)&stamp, sizeof stamp) ||
        msgpack_sbuffer_write(group, request, size)) {
        group->size = before;
        return error_no_memory(error);
    }
    return store->singly ? write_group(store, error) : SAEW_OK;
}

bool store_admit(struct store *store, size_t size)
{
    if (store->failed_at && !status_of(store)->error.code &&
        uv_hrtime() - store->failed_at > SINGLY_TIME)
        store->failed_at = 0;
    const bool before = store->singly;
    /* The group takes up to twice its size in the journal, and adds its size to the reserve. */
    const uint64_t needed = SPARE_ROOM + store_reserve(store) + 3 * (store->group.size + size);
    store->singly = store->failed_at || store->room < needed;
    return store->singly == before;
}

void store_commit_singly(struct store *store)
{
    store->singly = true;
}

bool store_commit(struct store *store)
{
    saew_error error;
    return store->group.size == 0 || write_group(store, &error) == SAEW_OK;
}

bool store_begin_commit(struct store *store)
{
    if (store->group.size == 0)
        return true;
    saew_error error;
    const int code = store_prepare_commit(store, store->group.size, &error);
    if (code)
        store_conclude_commit(store, code, &error);
    else
        journal_writer_begin(&store->writer, &store->journal, store->chain, &store->group);
    return code == SAEW_OK;
}

bool store_await(struct store *store)
{
    if (!store->writer.busy)
        return true;
    saew_error error;
    const int code = journal_writer_wait(&store->writer, &store->chain, &error);
    clear(&store->writer.piece);
    return store_conclude_commit(store, code, &error) == SAEW_OK;
}

bool store_would_wait(const struct store *store)
{
    return store->writer.busy && !store->writer.done;
}

void store_measure_room(struct store *store)
{
    store->room = directory_room(&store->directory);
}

void store_probe(struct store *store)
{
    store_measure_room(store);
    if (store->service->set_aside.count)
        aside_folders_read(&store->directory, store->service);
    if (status_of(store)->error.code && store->service->replication.duty == DUTY_PRIMARY &&
        begin_piece(store))
        store_commit(store);
}

int store_roll_back(struct store *store, saew_error *error)
{
    struct recovery recovery = {
        .directory = &store->directory,
        .service = store->service,
        .last_generation = store->generation,
        .last_piece = store->chain.number,
        .open = store->journal.database ? &store->journal : NULL,
    };
    const uint64_t now = store->service->now;
    registry_clear(&store->service->models);
    uv_mutex_lock(&store->files);
    int code = recovery_run(&recovery, error);
    uv_mutex_unlock(&store->files);
    store->service->now = now;
    if (!code && recovery.chain.checksum != store->chain.checksum)
        code = error_set(error, SAEW_STORAGE, "the journal has lost its end");
    return code ? error_wrap(error, code, "cannot undo a failed commit") : SAEW_OK;
}

static int check_high_water_mark(const struct store *store, struct high_water_mark mark,
                                 saew_error *error)
{
    if (store->chain.number >= mark.piece)
        return SAEW_OK;
    const uintmax_t lost = mark.piece - store->chain.number;
    if (mark.binding)
        return error_set(error, SAEW_STORAGE,
                         "%s is damaged: it lacks its last %ju commits. To go on without them, "
                         "delete the file '" HIGH_WATER_MARK_FILE "' there",
                         store->directory.path, lost);
    log_print(LOG_WARNING, "the last %ju commits did not reach the disk; fsync prevents that",
              lost);
    return SAEW_OK;
}

int store_write_snapshot(struct store *store, saew_error *error)
{
    const struct path draft = directory_path(&store->directory, NEW_SNAPSHOT_FILE);
    const struct position position = {store->generation + 1, store->chain};
    int code = snapshot_write(draft.text, store->service, position, error);
    if (!code)
        code = store_install_snapshot(store, position, error);
    if (code)
        unlink(draft.text);
    else
        store->snapshot = position;
    return code;
}

/* Keeps the files for the models that the replay has set aside, then goes on from a snapshot that
 * lacks them. */
static int part_with_models(struct store *store, uint64_t next_version, saew_error *error)
{
    struct service *service = store->service;
    if (next_version > service->models.next_version)
        service->models.next_version = next_version;
    int code = SAEW_OK;
    for (size_t i = 0; i < service->set_aside.count && !code; i++)
        code = aside_folder_make(&store->directory, SET_ASIDE_FOLDER, service->set_aside.names[i],
                                 store->snapshot.generation, store->generation, error);
    /* This change is in no piece, so it skips a number, and standbys need a snapshot to go on. */
    store->chain.number++;
    if (!code)
        code = store_write_snapshot(store, error);
    return code ? error_wrap(error, code, "cannot set aside a model that crashes the replay") : 0;
}

static void note_set_aside(struct store *store)
{
    const struct set_aside *list = &store->service->set_aside;
    deaths_forget(&store->directory);
    aside_folders_read(&store->directory, store->service);
    for (size_t i = 0; i < list->count; i++)
        log_print(LOG_ERR,
                  "model %s is set aside, because replay keeps dying at one of its requests; its "
                  "data is in %s/" SET_ASIDE_FOLDER "/%s",
                  list->names[i], store->directory.path, list->names[i]);
}

static int recover(struct store *store, saew_error *error)
{
    const struct high_water_mark mark =
        high_water_mark_read(directory_path(&store->directory, HIGH_WATER_MARK_FILE).text);
    struct deaths deaths = {.directory = &store->directory};
    struct recovery recovery = {
        .directory = &store->directory,
        .service = store->service,
        .deaths = &deaths,
        .last_piece = UINT64_MAX,
        .may_stop_at_gap = !mark.binding,
    };
    int code = directory_last_journal(&store->directory, &recovery.last_generation, error);
    if (!code)
        code = recovery_run(&recovery, error);
    deaths_close(&deaths);
    store->snapshot = recovery.snapshot;
    store->generation = recovery.generation;
    store->chain = store->journal_start = recovery.chain;
    store->service->replication.position = store->chain.number;
    store->may_have_lost = store->chain.number < mark.piece || (store->chain.number && !mark.piece);
    if (!code)
        code = check_high_water_mark(store, mark, error);
    if (code)
        return error_wrap(error, code, "the store is left untouched");
    if (store->service->set_aside.count &&
        (code = part_with_models(store, recovery.aside_version, error)))
        return code;
    note_set_aside(store);
    log_print(LOG_INFO, "recovered %zu models from %s, replaying %ju requests",
              store->service->models.count, store->directory.path, (uintmax_t)recovery.requests);
    return SAEW_OK;
}

/* Clears away what a crash left behind, and makes the files ready for writing. */
static int take_over(struct store *store, saew_error *error)
{
    const struct directory *directory = &store->directory;
    const bool fsync = store->service->config->fsync;
    directory_remove_journals(directory, 0, store->snapshot.generation - 1);
    directory_remove_journals(directory, store->generation + 1, UINT64_MAX);
    unlink(directory_path(directory, NEW_SNAPSHOT_FILE).text);
    chmod(directory_path(directory, SNAPSHOT_FILE).text, S_IRUSR | S_IWUSR); /* if restored */
    store->snapshot_bytes = file_size(directory_path(directory, SNAPSHOT_FILE).text);
    for (uint64_t at = store->snapshot.generation; at <= store->generation; at++) {
        status_of(store)->journal_bytes += wal_bytes(store, at);
        if (fsync)
            file_sync(directory_journal(directory, at, WAL_SUFFIX).text);
    }
    const struct path mark = directory_path(directory, HIGH_WATER_MARK_FILE);
    store->high_water_mark = open(mark.text, O_WRONLY | O_CREAT | O_CLOEXEC, S_IRUSR | S_IWUSR);
    if (store->high_water_mark < 0 && errno != ENOSPC)
        return error_set(error, SAEW_STORAGE, "%s: %s", mark.text, strerror(errno));
    if (!store->may_have_lost) /* else the mark says so again, until a commit has dealt with it */
        high_water_mark_write(store->high_water_mark, store->chain.number, fsync);
    store_measure_room(store);
    saew_error failure;
    if (ensure_journal(store, &failure))
        note_failure(store, &failure);
    return SAEW_OK;
}

int store_open(struct store *store, struct service *service, saew_error *error)
{
    int code = directory_open(&store->directory, service->config->state_dir, error);
    if (code)
        return code;
    store->service = service;
    store->high_water_mark = -1;
    uv_mutex_init(&store->files);
    code = recover(store, error);
    if (!code)
        code = take_over(store, error);
    if (!code)
        code = journal_writer_start(&store->writer, error);
    service->hooks.journal = journal_request;
    service->hooks.store = store;
    service->storage.mode = service->config->fsync ? "fsync" : "journal";
    return code;
}

int store_install_snapshot(struct store *store, struct position position, saew_error *error)
{
    const struct directory *directory = &store->directory;
    const struct path draft = directory_path(directory, NEW_SNAPSHOT_FILE);
    uv_mutex_lock(&store->files);
    const int code = directory_install(directory, draft.text,
                                       directory_path(directory, SNAPSHOT_FILE).text, error);
    uv_mutex_unlock(&store->files);
    if (!code)
        directory_remove_journals(directory, 0, position.generation - 1);
    return code;
}

void store_compact(struct store *store)
{
    blob_log_close(&store->journal);
    saew_error error;
    if (store_write_snapshot(store, &error)) {
        log_print(LOG_WARNING, "cannot write a last snapshot: %s; the journal keeps the state",
                  error.message);
        return;
    }
    if (!store->may_have_lost)
        high_water_mark_write(store->high_water_mark, store->chain.number, true);
    log_print(LOG_INFO, "saved %zu models", store->service->models.count);
}

void store_close(struct store *store)
{
    if (!store->service)
        return;
    journal_writer_stop(&store->writer);
    blob_log_close(&store->journal);
    past_trim(&store->past, UINT64_MAX, 0);
    msgpack_sbuffer_destroy(&store->group);
    if (store->high_water_mark >= 0)
        close(store->high_water_mark);
    uv_mutex_destroy(&store->files);
    directory_close(&store->directory);
    store->service = NULL;
}
