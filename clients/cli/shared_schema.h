/* A model's schema as the daemon keeps it, to which a feed adds what its files show. */
#ifndef CLI_SHARED_SCHEMA_H
#define CLI_SHARED_SCHEMA_H

#include "clients/client/client.h"
#include "source.h"

/* Starts zeroed, but for `client`. */
typedef struct shared_schema {
    saew_client *client;
    char *text;   /* the daemon's, when it was last heard of; NULL for none */
    json_t *json; /* the same */
    bool refused; /* the daemon will not keep it */
} shared_schema;

int shared_schema_fetch(shared_schema *shared, saew_error *error);
void shared_schema_free(shared_schema *shared);

/* Has the daemon keep `schema`, or none if that is NULL, unless its own has changed meanwhile.
 * Either way `shared` is then up to date, and `*taken` says which it was. */
int shared_schema_offer(shared_schema *shared, const json_t *schema, bool *taken,
                        saew_error *error);

/* Adds what the source has shown so far. */
int shared_schema_add(shared_schema *shared, const row_source *source, saew_error *error);

/* Adds those of the fields that it lacks. */
int shared_schema_add_fields(shared_schema *shared, json_t *fields, saew_error *error);

#endif
