/* The ops copy, save and load. Each goes through a model's saved form, and so takes all of it. */
#include "base/error.h"
#include "common/store/blob_log.h"
#include "common/store/model_file.h"
#include "daemon/base/units.h"
#include "daemon/service/budget.h"
#include "daemon/service/checkpoint.h"
#include "daemon/service/ops.h"
#include "daemon/service/state.h"

#define PIECE_BYTES MIB

static bool write_file(const struct entry *entry, msgpack_sbuffer *file)
{
    return !model_file_begin(file, STORE_FORMAT) &&
           state_save_entry(entry, model_file_write, file) && !model_file_end(file);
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
    return model_renumber(entry->model, request_first_version(request, first_version),
                          request->error);
}

/* `deed` is for the log. */
static int install_file(struct request *request, saew_name file, saew_name name, const char *deed)
{
    uint64_t format = 0;
    struct entry *entry = NULL;
    int code = model_file_open(&file, &format, request->error);
    if (!code)
        code = state_load_entry(&entry, format, model_file_read, &file, request->error);
    if (code)
        return error_wrap(request->error, code == SAEW_NO_MEMORY ? code : SAEW_INVALID,
                          "the saved model");
    const struct entry *replaced = registry_find(&request->service->models, name);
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

int handle_copy(struct request *request)
{
    saew_name to;
    int code = request_read_model(request, FIELD_TO, &to);
    if (code || (code = check_target(request, to)))
        return code;
    if (wire_is(to, request->entry->name))
        return error_set(request->error, SAEW_INVALID, "to: is the model itself");
    if (!request_is_replay(request))
        checkpoint_take(request->service, request->entry);
    char deed[sizeof "copied " + LONGEST_MODEL_NAME];
    snprintf(deed, sizeof deed, "copied %s", request->entry->name);
    msgpack_sbuffer file = {0};
    code = write_file(request->entry, &file)
               ? install_file(request, (saew_name){file.data, file.size}, to, deed)
               : error_no_memory(request->error);
    msgpack_sbuffer_destroy(&file);
    return code;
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
    wire_put_integer(request->reply, "transfer", (*transfer)->id);
    return SAEW_OK;
}

static int begin_save(struct request *request, struct transfer *transfer)
{
    if (!write_file(request->entry, &transfer->file))
        return error_no_memory(request->error);
    if (transfer->file.size > MODEL_FILE_MOST_BYTES)
        return too_large(request, transfer->file.size);
    request_log(request, "saved %s", request->entry->name);
    return SAEW_OK;
}

int handle_save(struct request *request)
{
    struct transfer *transfer = NULL;
    uint64_t offset = 0;
    int code = find_transfer(request, false, &transfer, &offset);
    if (code || !transfer)
        return code;
    if (transfer->file.size == 0)
        code = begin_save(request, transfer);
    const size_t left = transfer->file.size - offset;
    if (!code) {
        wire_put_integer(request->reply, "size", transfer->file.size);
        wire_put_bytes(request->reply, "data", transfer->file.data + offset,
                       left < PIECE_BYTES ? left : PIECE_BYTES);
    }
    if (code || left <= PIECE_BYTES)
        transfer_end(transfer);
    return code;
}

/* The journal gets one request that holds the whole file. */
static int load_pieces(struct request *request, saew_name file)
{
    struct wire_writer whole = {0};
    wire_begin(&whole);
    wire_put_string(&whole, "op", "load");
    wire_put_text(&whole, "model", request->model);
    wire_put_bool(&whole, "replace", true);
    wire_put_bytes(&whole, "data", file.text, file.length);
    int code = wire_end(&whole, request->error);
    request->bytes = whole.buffer.data;
    request->size = whole.buffer.size;
    if (!code)
        code = install_file(request, file, request->model, "loaded a file");
    wire_writer_destroy(&whole);
    return code;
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
    if (size == piece.length)
        return install_file(request, piece, request->model, "loaded a file");
    struct transfer *transfer = NULL;
    uint64_t offset = 0;
    if ((code = find_transfer(request, true, &transfer, &offset)) || !transfer)
        return code;
    transfer->file.size = offset; /* a piece may come twice */
    if (offset + piece.length > size)
        code = error_set(request->error, SAEW_INVALID, "data: goes past size");
    else if (model_file_write(&transfer->file, piece.text, piece.length))
        code = error_no_memory(request->error);
    else if (transfer->file.size < size)
        return SAEW_OK;
    else
        code = load_pieces(request, (saew_name){transfer->file.data, size});
    transfer_end(transfer);
    return code;
}
