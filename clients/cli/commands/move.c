/* saew copy, save and load. */
#include <inttypes.h>
#include <stdlib.h>

#include "clients/cli/connection.h"
#include "clients/cli/interrupt.h"
#include "clients/cli/output.h"
#include "clients/cli/replacing.h"
#include "commands.h"
#include "common/store/blob_stream.h"
#include "common/store/model_file.h"

enum {
    PIECE_BYTES = 1 << 20,
    OTHER_FIELDS_BYTES = 256,
    /* Before a snapshot's count of models: its position in the journal, and the next version. */
    SNAPSHOT_HEAD_BYTES = 32,
    LONGEST_NAME = 1024,
};

static uint64_t replied(const saew_client *client, const char *field)
{
    uint64_t value = 0;
    wire_read_integer(wire_find(&client->pipeline.reply, field), field, &value, NULL);
    return value;
}

static void note_result(const saew_client *client, const char *model)
{
    note("model '%s' is now at step %" PRIu64 ", version %" PRIu64, model, replied(client, "step"),
         replied(client, "version"));
}

static int copy(const arguments *given, saew_error *error)
{
    saew_client *client = NULL;
    int code = open_client(&client, given, given->operands[0], error);
    if (code)
        return code;
    struct wire_writer *writer = client_begin(client, "copy");
    wire_put_string(writer, "to", given->operands[1]);
    wire_put_bool(writer, "replace", argument_given(given, "replace"));
    code = client_ask(client, error);
    if (!code)
        note_result(client, given->operands[1]);
    saew_client_free(client);
    return code;
}

static const option_spec replace_options[] = {
    {"replace", OPTION_FLAG, NULL, "overwrite the model if there is one; for admins"},
    {0},
};

const command copy_command = {
    .name = "copy",
    .summary = "copy a model, to checkpoint it or roll it back",
    .operands = "MODEL TO",
    .min_operands = 2,
    .max_operands = 2,
    .description = "Makes TO an exact copy of MODEL: its learner, schema, kept rows and producers. "
                   "With --replace, subscribers of TO get the copy's estimate under a later "
                   "version, and running producers go on feeding the copy.",
    .example = "saew copy clicks clicks.good\nsaew copy clicks.good clicks --replace",
    .options = {replace_options, daemon_options},
    .run = copy,
};

static int fetch(saew_client *client, replacing *out, saew_error *error)
{
    uint64_t transfer = 0;
    for (uint64_t offset = 0, size = 1; offset < size;) {
        struct wire_writer *writer = client_begin(client, "save");
        wire_put_integer(writer, "transfer", transfer);
        wire_put_integer(writer, "offset", offset);
        int code = interrupted() ? error_set(error, SAEW_CANCELLED, "interrupted")
                                 : client_ask(client, error);
        if (code)
            return code;
        const msgpack_object *data = wire_find(&client->pipeline.reply, "data");
        if (!data || data->type != MSGPACK_OBJECT_BIN || !data->via.bin.size)
            return error_set(error, SAEW_MALFORMED, "the daemon sent no data");
        if ((code = replacing_write(out, data->via.bin.ptr, data->via.bin.size, error)))
            return code;
        transfer = replied(client, "transfer");
        size = replied(client, "size");
        offset += data->via.bin.size;
    }
    return SAEW_OK;
}

static int save(const arguments *given, saew_error *error)
{
    saew_client *client = NULL;
    replacing out;
    interrupts_catch();
    int code = replacing_begin(&out, given->operands[1], error);
    if (!code)
        code = open_client(&client, given, given->operands[0], error);
    if (!code)
        code = fetch(client, &out, error);
    code = replacing_end(&out, code, error);
    if (!code)
        note("wrote %" PRIu64 " bytes to %s", replied(client, "size"), out.path);
    saew_client_free(client);
    return code;
}

const command save_command = {
    .name = "save",
    .summary = "write one model, whole, to a file",
    .operands = "MODEL FILE",
    .min_operands = 2,
    .max_operands = 2,
    .description = "Writes all of MODEL to FILE, for saew load. It holds the rows that the model "
                   "keeps, so only its owner can read it.",
    .example = "saew save clicks clicks.saew",
    .options = {daemon_options},
    .run = save,
};

/* A backup being read. What is read goes to `file` too, unless that is NULL. */
typedef struct backup {
    struct blob_stream stream;
    msgpack_sbuffer *file;
} backup;

static int take(void *context, void *bytes, size_t size)
{
    backup *from = context;
    if (blob_stream_read(&from->stream, bytes, size))
        return -1;
    return from->file && model_file_write(from->file, bytes, size)
               ? error_no_memory(&from->stream.error)
               : 0;
}

static bool take_name(backup *from, char text[LONGEST_NAME], saew_name *name)
{
    uint64_t length = 0;
    const bool taken =
        !take(from, &length, sizeof length) && length <= LONGEST_NAME && !take(from, text, length);
    *name = (saew_name){text, length};
    return taken;
}

static int damaged(saew_error *error)
{
    return error_set(error, SAEW_STORAGE, "it is damaged");
}

/* A model does not state its length, so only loading it finds its end. */
static int take_model(backup *from, saew_error *error)
{
    saew_model *model = NULL;
    const int code = saew_model_load(&model, take, from, error);
    saew_model_free(model);
    uint64_t producers = 0;
    if (code || take(from, &producers, sizeof producers))
        return code ? code : damaged(error);
    char text[LONGEST_NAME];
    for (saew_name name; producers > 0; producers--)
        if (!take_name(from, text, &name) ||
            take(from, text, producer_numbers(from->stream.cursor.format) * sizeof(uint64_t)))
            return damaged(error);
    return take(from, text, closing_numbers(from->stream.cursor.format) * sizeof(uint64_t))
               ? damaged(error)
               : SAEW_OK;
}

static int pick(backup *from, const char *wanted, msgpack_sbuffer *file, saew_error *error)
{
    char text[LONGEST_NAME];
    uint64_t count = 0;
    if (take(from, text, SNAPSHOT_HEAD_BYTES) || take(from, &count, sizeof count))
        return damaged(error);
    for (saew_name name; count > 0 && !from->file; count--) {
        if (!take_name(from, text, &name))
            return damaged(error);
        from->file = wire_is(name, wanted) ? file : NULL;
        if (from->file && model_file_begin(file, from->stream.cursor.format))
            return error_no_memory(error);
        const int code = take_model(from, error);
        if (code)
            return code;
    }
    if (!from->file)
        return error_set(error, SAEW_NO_MODEL,
                         "this backup has no model '%s'; --from names the one to take", wanted);
    return model_file_end(file) ? error_no_memory(error) : SAEW_OK;
}

static int read_backup(const char *path, const char *wanted, msgpack_sbuffer *file,
                       saew_error *error)
{
    backup from = {0};
    int code = blob_log_read(&from.stream.cursor, path, NULL, error);
    if (!code)
        code = pick(&from, wanted, file, error);
    if (from.stream.error.code)
        code = (*error = from.stream.error).code;
    blob_log_cursor_close(&from.stream.cursor);
    return code;
}

/* Stops after the first piece of what is no saved model. */
static int read_saved(const char *path, msgpack_sbuffer *file, saew_error *error)
{
    FILE *in = fopen(path, "re");
    if (!in)
        return error_set(error, SAEW_INVALID, "%s", strerror(errno));
    char piece[BUFSIZ];
    int code = SAEW_OK;
    do {
        if (model_file_write(file, piece, fread(piece, 1, sizeof piece, in)))
            code = error_no_memory(error);
        else if (ferror(in))
            code = error_set(error, SAEW_INVALID, "%s", strerror(errno));
    } while (!code && !feof(in) && model_file_starts((saew_name){file->data, file->size}));
    fclose(in);
    return code;
}

static int read_model(const arguments *given, msgpack_sbuffer *file, saew_error *error)
{
    const char *path = given->operands[1];
    int code = read_saved(path, file, error);
    if (!code && file->size > 0 && file->data[0] == '{')
        code = error_set(error, SAEW_INVALID,
                         "an export holds only weights: give it to saew create --start");
    else if (!code && !model_file_starts((saew_name){file->data, file->size}))
        code = read_backup(path, argument_text(given, "from", given->operands[0]), file, error);
    else if (!code && argument_given(given, "from"))
        code = error_set(error, USAGE_ERROR, "it holds one model, and --from is for a backup");
    return code ? error_wrap(error, code, "%s", path) : SAEW_OK;
}

static int send_file(saew_client *client, const msgpack_sbuffer *file, bool replace,
                     saew_error *error)
{
    char *model = client->model;
    client->model = NULL; /* it need not exist */
    client_begin(client, "status");
    client->model = model;
    int code = client_ask(client, error);
    const uint64_t room = replied(client, "max_message") - OTHER_FIELDS_BYTES;
    const size_t most = room < PIECE_BYTES ? room : PIECE_BYTES;
    for (size_t offset = 0; !code && offset < file->size; offset += most) {
        const uint64_t transfer = replied(client, "transfer");
        struct wire_writer *writer = client_begin(client, "load");
        wire_put_bool(writer, "replace", replace);
        wire_put_integer(writer, "transfer", transfer);
        wire_put_integer(writer, "offset", offset);
        wire_put_integer(writer, "size", file->size);
        wire_put_bytes(writer, "data", file->data + offset,
                       file->size - offset < most ? file->size - offset : most);
        code = client_ask(client, error);
    }
    return code;
}

static int load(const arguments *given, saew_error *error)
{
    msgpack_sbuffer file = {0};
    saew_client *client = NULL;
    int code = read_model(given, &file, error);
    if (!code)
        code = open_client(&client, given, given->operands[0], error);
    if (!code)
        code = send_file(client, &file, argument_given(given, "replace"), error);
    if (!code)
        note_result(client, given->operands[0]);
    saew_client_free(client);
    msgpack_sbuffer_destroy(&file);
    return code;
}

static const option_spec load_options[] = {
    {"from", OPTION_TEXT, "NAME", "the model to take from a backup (default: MODEL)"},
    {0},
};

const command load_command = {
    .name = "load",
    .summary = "bring in one model from a saved file or a backup",
    .operands = "MODEL FILE",
    .min_operands = 2,
    .max_operands = 2,
    .description = "Makes MODEL from a FILE that saew save or saew backup wrote. It goes on "
                   "learning exactly as the original would have.",
    .example =
        "saew load clicks clicks.saew\nsaew load clicks.monday saewd-monday.db --from clicks",
    .options = {replace_options, load_options, daemon_options},
    .run = load,
};
