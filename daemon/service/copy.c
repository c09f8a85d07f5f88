/* The ops copy, save and load. Each goes through a model's saved form, and so takes all of it. */
#include "base/error.h"
#include "common/store/model_file.h"
#include "daemon/base/units.h"
#include "daemon/service/budget.h"
#include "daemon/service/checkpoint.h"
#include "daemon/service/mover.h"
#include "daemon/service/ops.h"

#define PIECE_BYTES MIB

struct moving {
    struct mover mover;
    struct entry *held[2]; /* the source and the model to be replaced, where there are such */
    saew_name to;
    uint64_t transfer; /* of which the file came, or 0 */
};

static bool move_slice(struct request *request)
{
    struct moving *work = request->work;
    return mover_slice(&work->mover);
}

static void let_go(struct moving *work)
{
    for (size_t i = 0; i < COUNT_OF(work->held); i++) {
        if (work->held[i])
            work->held[i]->held = false;
        work->held[i] = NULL;
    }
}

static void release_move(struct request *request)
{
    struct moving *work = request->work;
    mover_destroy(&work->mover);
    let_go(work);
}

/* `to` is empty if nothing is to be loaded. Returns NULL with no memory. */
static struct moving *begin_move(struct request *request, struct entry *source, saew_name to,
                                 op_handler *conclude)
{
    struct moving *work = wire_allocate(&request->service->reader, 1, sizeof *work);
    if (!work)
        return NULL;
    struct entry *replaced = to.length ? registry_find(&request->service->models, to) : NULL;
    *work = (struct moving){
        .mover = {.source = source, .loads = to.length}, .held = {source, replaced}, .to = to};
    for (size_t i = 0; i < COUNT_OF(work->held); i++)
        if (work->held[i])
            work->held[i]->held = true;
    request->work = work;
    request->slice = move_slice;
    request->conclude = conclude;
    request->release = release_move;
    return work;
}

static int move_outcome(struct request *request)
{
    struct moving *work = request->work;
    let_go(work);
    const saew_error *error = &work->mover.error;
    return error->code ? error_set(request->error, error->code, "%s", error->message) : SAEW_OK;
}

static int check_target(struct request *request, saew_name name)
{
    bool replace = false;
    if (request_optional_bool(request, FIELD_REPLACE, &replace))
        return SAEW_INVALID;
    if (replace && request->sender.origin == FROM_CLIENT && request->sender.role < ROLE_ADMIN)
        return error_set(request->error, SAEW_DENIED,
                         "replace needs the role admin, and this key is a writer");
    if (!replace && registry_find(&request->service->models, name))
        return error_set(request->error, SAEW_CONFLICT,
                         "there is a model '%s' already; replace would overwrite it",
                         wire_quote(name).text);
    return SAEW_OK;
}

/* The new model's versions all lie above the old one's, so gradients at the old one's points are
 * ignored, and subscribers see a later estimate. */
static int succeed(struct request *request, struct entry *entry, const struct entry *replaced)
{
    const uint64_t first_version =
        replaced ? saew_model_version(replaced->model) + 1 : request->service->models.next_version;
    if (replaced && !producers_inherit(&entry->producers, &replaced->producers))
        return error_no_memory(request->error);
    entry->before_leap = (struct version_range){0};
    return model_renumber(entry->model, request_first_version(request, first_version),
                          request->error);
}

/* `deed` is for the log. */
static int install(struct request *request, const char *deed)
{
    struct moving *work = request->work;
    const saew_name name = work->to;
    const struct entry *replaced = registry_find(&request->service->models, name);
    if (replaced != work->held[1])
        return error_set(request->error, SAEW_CONFLICT, "a model '%s' was made meanwhile",
                         wire_quote(name).text);
    int code = move_outcome(request);
    if (code)
        return code;
    struct entry *entry = work->mover.made;
    work->mover.made = NULL;
    const char *how = replaced ? "over" : "to";
    if ((code = succeed(request, entry, replaced))) {
        entry_free(entry);
        return code;
    }
    if ((code = budget_install(request, name, entry)))
        return code;
    request->entry = entry;
    request_log(request, "%s %s %s", deed, how, entry->name);
    wire_put_integer(request->reply, "version", saew_model_version(entry->model));
    wire_put_integer(request->reply, "step", saew_model_step(entry->model));
    return SAEW_OK;
}

static int conclude_copy(struct request *request)
{
    char deed[sizeof "copied " + LONGEST_MODEL_NAME];
    snprintf(deed, sizeof deed, "copied %s", request->entry->name);
    return install(request, deed);
}

int handle_copy(struct request *request)
{
    saew_name to;
    int code = request_read_model(request, FIELD_TO, &to);
    if (code || (code = check_target(request, to)))
        return code;
    if (wire_is(to, request->entry->name))
        return error_set(request->error, SAEW_INVALID, "to: is the model itself");
    if ((code = budget_admit(request, request->entry, to)))
        return code;
    if (!request_is_replay(request))
        checkpoint_take(request->service, request->entry);
    return begin_move(request, request->entry, to, conclude_copy) ? SAEW_OK
                                                                  : error_no_memory(request->error);
}

static int too_large(struct request *request, uint64_t size)
{
    return error_set(
        request->error, SAEW_LIMIT,
        "the saved model has %ju bytes, over the limit of %ju MiB: move it in a backup",
        (uintmax_t)size, (uintmax_t)(MODEL_FILE_MOST_BYTES / MIB));
}

/* The transfer that the request names, or else a new one, and the offset in it. */
static int find_transfer(struct request *request, bool incoming, struct transfer **transfer,
                         uint64_t *offset)
{
    struct service *service = request->service;
    uint64_t id = 0;
    if (request_optional_integer(request, FIELD_TRANSFER, &id) ||
        request_optional_integer(request, FIELD_OFFSET, offset))
        return SAEW_INVALID;
    if (!id && *offset)
        return error_set(request->error, SAEW_INVALID, "offset: needs a transfer");
    *transfer =
        id ? transfer_resume(&service->transfers, id, request->model, incoming, service->now)
           : transfer_begin(&service->transfers, request->model, incoming, service->now);
    if (!*transfer)
        return error_set(request->error, SAEW_CONFLICT,
                         "transfer: %ju is unknown, finished or expired; start again",
                         (uintmax_t)id);
    if (*offset > (*transfer)->file.size)
        return error_set(request->error, SAEW_INVALID, "offset: is past the transfer's %zu bytes",
                         (*transfer)->file.size);
    return SAEW_OK;
}

static void trim_transfers(struct request *request, const struct transfer *kept)
{
    transfers_trim(&request->service->transfers, kept,
                   config_transfer_limit(request->service->config));
}

static int put_piece(struct request *request)
{
    struct transfer *transfer = NULL;
    uint64_t offset = 0;
    const int code = find_transfer(request, false, &transfer, &offset);
    if (code || !transfer)
        return code;
    struct moving *work = request->work;
    if (work) {
        transfer->file = work->mover.file;
        work->mover.file = (msgpack_sbuffer){0};
        trim_transfers(request, transfer);
    }
    const size_t left = transfer->file.size - offset;
    wire_put_integer(request->reply, "transfer", transfer->id);
    wire_put_integer(request->reply, "size", transfer->file.size);
    wire_put_bytes(request->reply, "data", transfer->file.data + offset,
                   left < PIECE_BYTES ? left : PIECE_BYTES);
    if (left <= PIECE_BYTES)
        transfer_end(transfer);
    return SAEW_OK;
}

static int conclude_save(struct request *request)
{
    const struct moving *work = request->work;
    const int code = move_outcome(request);
    if (code)
        return code;
    if (work->mover.file.size > MODEL_FILE_MOST_BYTES)
        return too_large(request, work->mover.file.size);
    request_log(request, "saved %s", request->entry->name);
    return put_piece(request);
}

int handle_save(struct request *request)
{
    uint64_t id = 0;
    if (request_optional_integer(request, FIELD_TRANSFER, &id))
        return SAEW_INVALID;
    if (id)
        return put_piece(request);
    return begin_move(request, request->entry, (saew_name){0}, conclude_save)
               ? SAEW_OK
               : error_no_memory(request->error);
}

/* Of a file that came in pieces, the journal gets one request that holds it whole. */
static int conclude_load(struct request *request)
{
    const struct moving *work = request->work;
    struct wire_writer whole = {0};
    int code = SAEW_OK;
    if (work->transfer)
        wire_put_integer(request->reply, "transfer", work->transfer);
    if (work->transfer && request->service->hooks.journal) {
        wire_begin(&whole);
        wire_put_string(&whole, "op", "load");
        wire_put_text(&whole, "model", request->model);
        wire_put_bool(&whole, "replace", true);
        wire_put_bytes(&whole, "data", work->mover.file.data, work->mover.file.size);
        code = wire_end(&whole, request->error);
        request->bytes = whole.buffer.data;
        request->size = whole.buffer.size;
    }
    if (!code)
        code = install(request, "loaded a file");
    wire_writer_destroy(&whole);
    return code;
}

/* The file is the transfer's, if there is one, and else `piece`. */
static int begin_load(struct request *request, saew_name piece, struct transfer *transfer)
{
    struct moving *work = begin_move(request, NULL, request->model, conclude_load);
    if (!work)
        return error_no_memory(request->error);
    if (transfer) {
        work->transfer = transfer->id;
        work->mover.file = transfer->file;
        transfer->file = (msgpack_sbuffer){0};
    } else {
        work->mover.bytes = piece;
    }
    return SAEW_OK;
}

int handle_load(struct request *request)
{
    const msgpack_object *data = request->fields.at[FIELD_DATA];
    if (!data || data->type != MSGPACK_OBJECT_BIN)
        return error_set(request->error, SAEW_INVALID, "data: must be binary data");
    const saew_name piece = {data->via.bin.ptr, data->via.bin.size};
    uint64_t size = piece.length;
    int code = request_optional_integer(request, FIELD_SIZE, &size);
    if (code || (code = check_target(request, request->model)))
        return code;
    if (size > MODEL_FILE_MOST_BYTES)
        return too_large(request, size);
    if (size > request->service->config->max_memory && !request_is_replay(request))
        return error_set(request->error, SAEW_LIMIT,
                         "the " MODEL_BUDGET_WORDS
                         " has no room for a model of %ju bytes (max-memory)",
                         (uintmax_t)size);
    if (size == piece.length)
        return begin_load(request, piece, NULL);
    struct transfer *transfer = NULL;
    uint64_t offset = 0;
    if ((code = find_transfer(request, true, &transfer, &offset)) || !transfer)
        return code;
    trim_transfers(request, transfer);
    transfer->file.size = offset; /* a piece may come twice */
    if (offset + piece.length < size)
        wire_put_integer(request->reply, "transfer", transfer->id);
    if (offset + piece.length > size)
        code = error_set(request->error, SAEW_INVALID, "data: goes past size");
    else if (model_file_write(&transfer->file, piece.text, piece.length))
        code = error_no_memory(request->error);
    else if (transfer->file.size < size)
        return SAEW_OK;
    else
        code = begin_load(request, piece, transfer);
    transfer_end(transfer);
    return code;
}
