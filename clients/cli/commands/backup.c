/* saew backup: fetches a snapshot over the wire, since the daemon may not reach our files. */
#include <inttypes.h>
#include <poll.h>
#include <stdlib.h>
#include <sys/stat.h>
#include <unistd.h>

#include "clients/cli/connection.h"
#include "clients/cli/interrupt.h"
#include "clients/cli/output.h"
#include "commands.h"

enum {
    RETRY_MILLISECONDS = 20,
};

typedef struct transfer {
    saew_client *client;
    const char *path;
    FILE *file;
    uint64_t id;
    uint64_t offset;
    uint64_t size;
} transfer;

static int cannot_write(const transfer *copy, saew_error *error)
{
    return error_set(error, SAEW_STORAGE, "cannot write %s: %s", copy->path, strerror(errno));
}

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
    if (fwrite(data->via.bin.ptr, data->via.bin.size, 1, copy->file) != 1)
        return cannot_write(copy, error);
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
    if (!code && (fflush(copy->file) != 0 || fsync(fileno(copy->file)) != 0))
        code = cannot_write(copy, error);
    return code;
}

/* An earlier backup is replaced only by a whole one. */
static int fetch_and_replace(transfer *copy, saew_error *error)
{
    char *temporary = NULL;
    if (asprintf(&temporary, "%s.XXXXXX", copy->path) < 0)
        return error_no_memory(error);
    const int descriptor = mkstemp(temporary);
    copy->file = descriptor < 0 ? NULL : fdopen(descriptor, "w");
    int code = copy->file ? fetch_all(copy, error) : cannot_write(copy, error);
    if (copy->file && fclose(copy->file) != 0 && !code)
        code = cannot_write(copy, error);
    if (!code && rename(temporary, copy->path) != 0)
        code = cannot_write(copy, error);
    if (code && descriptor >= 0)
        unlink(temporary);
    free(temporary);
    return code;
}

static int run(const arguments *given, saew_error *error)
{
    transfer copy = {.path = given->operands[0], .size = UINT64_MAX};
    struct stat status;
    if (!stat(copy.path, &status) && !S_ISREG(status.st_mode))
        return error_set(error, SAEW_INVALID, "%s is not a regular file", copy.path);
    interrupts_catch();
    int code = open_client(&copy.client, given, NULL, error);
    if (!code)
        code = fetch_and_replace(&copy, error);
    if (!code)
        note("wrote %" PRIu64 " bytes to %s", copy.size, copy.path);
    saew_client_free(copy.client);
    return code;
}

const command backup_command = {
    .name = "backup",
    .summary = "copy a live daemon's state to a file",
    .operands = "FILE",
    .min_operands = 1,
    .max_operands = 1,
    .description = "Copies every model of a daemon that runs with --state-dir to FILE, as of one "
                   "moment, while the daemon goes on serving. Only its owner can read FILE, and an "
                   "earlier one is replaced only once the copy is whole.\n"
                   "To restore, put FILE in an empty directory as snapshot.db, and start saewd "
                   "with that directory as --state-dir.",
    .example = "saew backup saewd-monday.db",
    .options = {daemon_options},
    .run = run,
};
