/* saew promote. */
#include <inttypes.h>

#include "clients/cli/connection.h"
#include "clients/cli/output.h"
#include "commands.h"

static int promote(saew_client *client, saew_error *error)
{
    const struct pipeline *pipeline = &client->pipeline;
    if (pipeline->link.count > 1)
        return error_set(error, USAGE_ERROR,
                         "name the one daemon to promote with --daemon, and not a list");
    client_begin(client, "promote");
    uint64_t position = 0;
    int code = client_ask(client, error);
    if (!code)
        code = wire_read_integer(wire_find(&pipeline->reply, "position"), "position", &position,
                                 error);
    if (!code)
        note("%s is the primary of term %" PRIu64 ", at position %" PRIu64,
             pipeline->link.endpoint.text, pipeline->term, position);
    return code;
}

static int run(const arguments *given, saew_error *error)
{
    saew_client *client = NULL;
    int code = open_client(&client, given, NULL, error);
    if (!code)
        code = promote(client, error);
    saew_client_free(client);
    return code;
}

const command promote_command = {
    .name = "promote",
    .summary = "make a standby the primary",
    .operands = "",
    .description =
        "Makes a daemon that was started with --follow the primary, under a new term. "
        "If the old primary can be reached, it stops taking writes. It and the other standbys hand "
        "over all that this one lacks. Promoting the primary changes nothing.",
    .example = "saew promote --daemon tcp://10.0.0.2:7617",
    .options = {daemon_options},
    .run = run,
};
