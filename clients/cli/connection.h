/* How commands reach the daemon. */
#ifndef CLI_CONNECTION_H
#define CLI_CONNECTION_H

#include <jansson.h>

#include "clients/client/client.h"
#include "command.h"
#include "export.h"

extern const option_spec daemon_options[];
extern const option_spec publish_options[];

/* `model` may be NULL, for requests about the whole daemon and for a subscriber to all models. */
int open_client(saew_client **client, const arguments *given, const char *model, saew_error *error);
int open_subscriber(saew_subscriber **subscriber, const arguments *given, const char *model,
                    saew_error *error);

/* The reply to `status`, which the caller releases. `producer` may be NULL. The client learns the
 * daemon's limit on a message from it. */
int ask_status(saew_client *client, const char *producer, json_t **status, saew_error *error);

/* The estimate of the client's model. */
int fetch_export(saew_client *client, loaded_export *loaded, saew_error *error);

/* The same as an export, for the caller to release, with intervals and importance. */
int ask_detailed_export(saew_client *client, json_t **exported, saew_error *error);

/* Whether the options lead open_client() to the daemon that open_subscriber() hears. */
bool publisher_can_be_asked(const arguments *given);

/* Fields of a JSON object; "" and 0 where there is none. */
const char *field_text(const json_t *object, const char *key);
uint64_t field_count(const json_t *object, const char *key);

#endif
