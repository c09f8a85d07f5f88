/* An estimate with its intervals and importance. */
#include "client.h"
#include "reply.h"

static int read_column(saew_client *client, const char *field, const double **column,
                       saew_error *error)
{
    size_t size = 0;
    const int code =
        wire_read_reals(&client->pipeline.reader, wire_find(&client->pipeline.reply, field), field,
                        column, &size, error);
    if (code || size == client->reply.vector.size)
        return code;
    return error_set(error, SAEW_MALFORMED, "the daemon sent %zu of %s for %zu weights", size,
                     field, client->reply.vector.size);
}

int saew_client_estimate_with(saew_client *client, const saew_reply **reply, saew_detail *detail,
                              saew_error *error)
{
    if (!detail)
        return saew_client_estimate(client, reply, error);
    struct wire_writer *writer = client_begin(client, "estimate");
    wire_put_bool(writer, "detail", true);
    wire_put_bool(writer, "packed", true);
    *reply = &client->reply;
    int code = client_ask(client, error);
    if (!code)
        code = reply_read(&client->pipeline.reader, &client->pipeline.reply, &client->reply, error);
    if (!code)
        code = read_column(client, "low", &detail->low, error);
    if (!code)
        code = read_column(client, "high", &detail->high, error);
    return code ? code : read_column(client, "importance", &detail->importance, error);
}
