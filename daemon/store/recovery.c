#include "daemon/store/recovery.h"

#include <errno.h>
#include <unistd.h>

#include "base/error.h"
#include "daemon/base/log.h"
#include "daemon/service/checkpoint.h"
#include "daemon/service/dispatch.h"

static size_t stamp_size(uint32_t format)
{
    return format == 1 ? 0 : format < 4 ? offsetof(struct stamp, learner) : sizeof(struct stamp);
}

static int set_model_aside(struct recovery *recovery, saew_name name, struct stamp stamp,
                           saew_error *error)
{
    struct service *service = recovery->service;
    struct entry *entry = registry_find(&service->models, name);
    uint64_t version = entry ? saew_model_version(entry->model) : 0;
    version = (stamp.version > version ? stamp.version : version) + MODEL_LARGEST_COUNT + 1;
    if (version > recovery->aside_version)
        recovery->aside_version = version;
    if (entry) {
        registry_remove(&service->models, entry);
        entry_free(entry);
    }
    return set_aside_add(&service->set_aside, name) ? SAEW_OK : error_no_memory(error);
}

/* A fatal request takes its model aside, and a model that is aside takes any later copy of it. */
static int replay_request(struct recovery *recovery, saew_name request, struct sender sender,
                          bool is_fatal, struct wire_writer *reply, saew_error *error)
{
    struct service *service = recovery->service;
    if (is_fatal || service->set_aside.count) {
        msgpack_object map;
        saew_name model, to;
        int code = wire_decode(&service->reader, request.text, request.length, &map, error);
        if (code)
            return code;
        if (wire_read_text(wire_find(&map, "model"), "model", &model, NULL))
            return dispatch_request(service, request.text, request.length, sender, reply, error);
        if (wire_read_text(wire_find(&map, "to"), "to", &to, NULL))
            to = model;
        if ((is_fatal || set_aside_has(&service->set_aside, model)) &&
            (code = set_model_aside(recovery, model, sender.stamp, error)))
            return code;
        if (set_aside_has(&service->set_aside, model) || set_aside_has(&service->set_aside, to))
            return set_model_aside(recovery, to, sender.stamp, error);
    }
    return dispatch_request(service, request.text, request.length, sender, reply, error);
}

static int replay_piece(struct recovery *recovery, const struct blob_log_cursor *piece,
                        struct wire_writer *reply, saew_error *error)
{
    const char *bytes = piece->bytes;
    const size_t size = piece->size;
    const size_t stamp_bytes = stamp_size(piece->format);
    size_t at = sizeof(piece_time);
    if (size >= at)
        memcpy(&recovery->service->now, bytes, sizeof(piece_time));
    while (at + sizeof(request_length) + stamp_bytes <= size) {
        request_length length = 0;
        memcpy(&length, bytes + at, sizeof length);
        struct sender sender = {.origin = recovery->follows ? FROM_PRIMARY : FROM_JOURNAL,
                                .stamp = NO_STAMP};
        memcpy(&sender.stamp, bytes + at + sizeof length, stamp_bytes);
        at += sizeof length + stamp_bytes;
        if (length > size - at)
            break;
        const struct record_place place = {recovery->chain.checksum, at};
        const bool is_fatal = recovery->deaths && !deaths_enter(recovery->deaths, place);
        const int code = replay_request(recovery, (saew_name){bytes + at, length}, sender, is_fatal,
                                        reply, error);
        if (code)
            return error_wrap(error, code == SAEW_NO_MEMORY ? code : SAEW_STORAGE,
                              "a request cannot be replayed");
        recovery->requests++;
        at += length;
    }
    return at == size ? SAEW_OK : error_set(error, SAEW_STORAGE, "it is damaged: a request is cut");
}

int recovery_follow(struct service *service, saew_name piece, saew_error *error)
{
    struct recovery recovery = {.service = service, .follows = true};
    const struct blob_log_cursor cursor = {
        .bytes = piece.text, .size = piece.length, .format = STORE_FORMAT};
    struct wire_writer reply = {0};
    const int code = replay_piece(&recovery, &cursor, &reply, error);
    wire_writer_destroy(&reply);
    return code;
}

static int replay_journal(struct recovery *recovery, uint64_t generation, saew_error *error)
{
    const struct path path = directory_journal(recovery->directory, generation, "");
    const struct blob_log *open = generation == recovery->last_generation ? recovery->open : NULL;
    struct blob_log_cursor cursor;
    struct wire_writer reply = {0};
    const uint64_t start = recovery->chain.number;
    int code = blob_log_read(&cursor, path.text, open, error);
    while (!code && recovery->chain.number < recovery->last_piece) {
        code = blob_log_next(&cursor, &recovery->chain, error);
        if (code || !cursor.bytes)
            break;
        code = replay_piece(recovery, &cursor, &reply, error);
    }
    blob_log_cursor_close(&cursor);
    wire_writer_destroy(&reply);
    checkpoints_reset(recovery->service);
    /* A gap is a lost end only between two journals. Anywhere else it is damage. */
    if (code == SAEW_SEQUENCE &&
        (recovery->chain.number > start || generation == recovery->snapshot.generation))
        code = SAEW_STORAGE;
    return code ? error_wrap(error, code, "%s", path.text) : SAEW_OK;
}

int recovery_run(struct recovery *recovery, saew_error *error)
{
    const struct path path = directory_path(recovery->directory, SNAPSHOT_FILE);
    recovery->snapshot = (struct position){.generation = 1};
    int code = SAEW_OK;
    if (access(path.text, F_OK) == 0 || errno != ENOENT)
        code = snapshot_read(path.text, recovery->service, &recovery->snapshot, error);
    else if (recovery->last_generation > 0 &&
             file_size(directory_journal(recovery->directory, 1, "").text) == 0)
        code = error_set(error, SAEW_STORAGE, "%s is missing, or the first journal is damaged",
                         path.text);
    checkpoints_reset(recovery->service);
    recovery->chain = recovery->snapshot.chain;
    recovery->generation = recovery->snapshot.generation - 1;
    while (!code && recovery->generation < recovery->last_generation) {
        code = replay_journal(recovery, recovery->generation + 1, error);
        recovery->generation += code == SAEW_OK;
    }
    if (code != SAEW_SEQUENCE || !recovery->may_stop_at_gap ||
        recovery->generation < recovery->snapshot.generation)
        return code;
    log_print(LOG_WARNING, "journal %ju lost its end, so the journals after it are dropped",
              (uintmax_t)recovery->generation);
    return SAEW_OK;
}
