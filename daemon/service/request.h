/* A decoded request on its way through its handler. */
#ifndef SAEWD_SERVICE_REQUEST_H
#define SAEWD_SERVICE_REQUEST_H

#include "daemon/service/service.h"

/* The most frequent come first, as they are searched in order. */
enum field {
    FIELD_OP,
    FIELD_MODEL,
    FIELD_VERSION,
    FIELD_INDEX,
    FIELD_VALUE,
    FIELD_PRODUCER,
    FIELD_SEQ,
    FIELD_ID,
    FIELD_COUNT,
    FIELD_NEXT,
    FIELD_PACKED,
    FIELD_NAME,
    FIELD_LOSS_SUM,
    FIELD_INTERCEPT,
    FIELD_X,
    FIELD_Y,
    FIELD_WEIGHT,
    FIELD_PREDICT,
    FIELD_INDPTR,
    FIELD_COLUMNS,
    FIELD_BACKUP,
    FIELD_OFFSET,
    FIELD_RESULT,
    FIELDS,
};

/* Sets of fields are bit masks. */
#define WITH(name) (1U << FIELD_##name)

struct fields {
    const msgpack_object *at[FIELDS]; /* NULL where absent */
    unsigned present;
    const msgpack_object *unknown; /* the first key that is no field at all */
    const char *repeated;          /* the first field that comes twice */
};

struct request {
    struct service *service;
    const void *bytes;
    size_t size;
    enum role role;
    msgpack_object map;
    struct fields fields;
    enum wire_form form; /* of the reply's lists */
    saew_name model;
    struct entry *entry; /* NULL if there is no such model */
    uint64_t last_seq;   /* of its producer */
    bool applied;
    struct wire_writer *reply;
    saew_error *error;
};

void fields_collect(struct fields *fields, const msgpack_object *map);

/* Refuses fields that are unknown, repeated or not `allowed`. */
int fields_check(const struct fields *fields, unsigned allowed, saew_error *error);

/* Collects and checks the fields of a map inside the request. */
int request_read_map(struct request *request, enum field field, unsigned allowed,
                     struct fields *fields);

/* These leave `value` as it is if the field is absent. */
int request_option_bool(struct request *request, enum field field, bool *value);
int request_option_integer(struct request *request, enum field field, uint64_t *value);

int request_read_producer(struct request *request, saew_name *name);

/* What a model that holds `held` bytes may grow to. */
struct model_limits request_limits(const struct request *request, size_t held);

/* Journals the request. If that succeeds the handler must apply it, and cannot fail any more. */
int request_record(struct request *request);

/* A vector as replies hold it: with `index` unless it has `name`. */
void put_reply_vector(struct wire_writer *writer, const saew_vector *vector, enum wire_form form);

/* The handlers add fields to a reply that already says `ok`. On failure it is replaced. */
int handle_create(struct request *request);
int handle_drop(struct request *request);
int handle_forget(struct request *request);
int handle_tune(struct request *request);
int handle_refit(struct request *request);
int handle_backup(struct request *request);
int handle_point(struct request *request);
int handle_gradient(struct request *request);
int handle_examples(struct request *request);
int handle_predict(struct request *request);
int handle_estimate(struct request *request);
int handle_status(struct request *request);

#endif
