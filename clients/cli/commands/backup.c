/* saew backup: fetches a snapshot over the wire, since the daemon may not reach our files. */
#include <inttypes.h>
#include <poll.h>

#include "clients/cli/connection.h"
#include "clients/cli/interrupt.h"
#include "clients/cli/output.h"
#include "clients/cli/replacing.h"
#include "commands.h"

enum {
    RETRY_MILLISECONDS = 20,
};

typedef struct transfer {
    saew_client *client;
    replacing out;
    uint64_t id;
    uint64_t offset;
    uint64_t size;
} transfer;

static int fetch_piece(transfer *copy, saew_error *error)
{
    struct wire_writer *writer = client_begin(copy->client, "backup");
    wire_put_integer(writer, "backup", copy->id);
    wire_put_integer(writer, "offset", copy->offset);
    const int code = client_ask(copy->client, error);
    if (code)
        return code;
    const msgpack_object *reply = &copy->client->pipeline.reply;
    const msgpack_object *data = wire_find(reply, "data");
    if (!data || data->type != MSGPACK_OBJECT_BIN || !data->via.bin.size) {
        progress_show(-1, "the daemon is writing a snapshot");
        poll(NULL, 0, RETRY_MILLISECONDS);
        return SAEW_OK;
    }
    if (replacing_write(&copy->out, data->via.bin.ptr, data->via.bin.size, error))
        return SAEW_STORAGE;
    copy->offset += data->via.bin.size;
    progress_show((double)copy->offset / (double)copy->size, "%" PRIu64 " bytes", copy->offset);
    return wire_read_integer(wire_find(reply, "size"), "size", &copy->size, error);
}

static int fetch_all(transfer *copy, saew_error *error)
{
    client_begin(copy->client, "backup");
    int code = client_ask(copy->client, error);
    if (!code)
        code = wire_read_integer(wire_find(&copy->client->pipeline.reply, "backup"), "backup",
                                 &copy->id, error);
    while (!code && copy->offset < copy->size)
        code = interrupted() ? error_set(error, SAEW_CANCELLED, "interrupted")
                             : fetch_piece(copy, error);
    return code;
}

static int run(const arguments *given, saew_error *error)
{
    transfer copy = {.size = UINT64_MAX};
    interrupts_catch();
    int code = replacing_begin(&copy.out, given->operands[0], error);
    if (!code)
        code = open_client(&copy.client, given, NULL, error);
    if (!code)
        code = fetch_all(&copy, error);
    code = replacing_end(&copy.out, code, error);
    if (!code)
        note("wrote %" PRIu64 " bytes to %s", copy.size, copy.out.path);
    saew_client_free(copy.client);
    return code;
}

const command backup_command = {
    .name = "backup",
    .summary = "copy a live daemon's state to a file",
    .operands = "FILE",
    .min_operands = 1,
    .max_operands = 1,
    .description = "Copies every model of a daemon that keeps its state to FILE, as of one "
                   "moment, while the daemon goes on serving. Only its owner can read FILE, and an "
                   "earlier one is replaced only once the copy is whole.\n"
                   "To restore, put FILE in an empty directory as snapshot.db, and start saewd "
                   "with that directory as --state-dir.",
    .example = "saew backup saewd-monday.db",
    .options = {daemon_options},
    .run = run,
};
