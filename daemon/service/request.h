/* A decoded request on its way through its handler. */
#ifndef SAEWD_SERVICE_REQUEST_H
#define SAEWD_SERVICE_REQUEST_H

#include "daemon/service/sender.h"
#include "daemon/service/service.h"

/* Every key that an op knows. The most frequent come first, as they are searched in order. */
/* clang-format off */
#define EACH_FIELD(F) \
    F(OP, "op") F(MODEL, "model") F(VERSION, "version") F(INDEX, "index") F(VALUE, "value") \
    F(PRODUCER, "producer") F(SEQ, "seq") F(ID, "id") F(COUNT, "count") F(NEXT, "next") \
    F(PACKED, "packed") F(NAME, "name") F(LOSS_SUM, "loss_sum") F(INTERCEPT, "intercept") \
    F(SCHEMA, "schema") F(REPLACES, "replaces") \
    F(X, "x") F(Y, "y") F(WEIGHT, "weight") F(PREDICT, "predict") F(INDPTR, "indptr") \
    F(COLUMNS, "columns") F(BACKUP, "backup") F(OFFSET, "offset") F(RESULT, "result") \
    F(TO, "to") F(REPLACE, "replace") F(TRANSFER, "transfer") F(SIZE, "size") F(DATA, "data") \
    F(CLASSES, "classes") F(INTERCEPTS, "intercepts") F(DETAIL, "detail") F(SIZES, "sizes") \
    F(LASTING, "lasting") F(REFILL, "refill") \
    F(ROW_ID, "row_id") F(TIME, "time") F(AFTER, "after") F(STANDBY, "standby") \
    F(IF_USEFUL, "if_useful")
/* clang-format on */

#define FIELD_CONSTANT(name, key) FIELD_##name,
enum field {
    EACH_FIELD(FIELD_CONSTANT) FIELDS
};

typedef uint64_t field_set;
#define WITH(name) ((field_set)1 << FIELD_##name)
_Static_assert(FIELDS <= 64, "a field_set has a bit for each field");

struct fields {
    const msgpack_object *at[FIELDS]; /* NULL where absent */
    field_set present;
    const msgpack_object *unknown; /* the first key that is no field at all */
    const char *repeated;          /* the first field that comes twice */
};

/* Which coordinates of the point are asked for. */
struct selection {
    bool wanted, all;
    saew_vector at;
};

struct request {
    struct service *service;
    const void *bytes;
    size_t size;
    struct sender sender;
    msgpack_object map;
    struct fields fields;
    enum wire_form form; /* of the reply's lists */
    saew_name model;
    struct entry *entry; /* NULL if there is no such model */
    uint64_t last_seq;   /* of its producer */
    bool applied;
    /* A handler with long work to do leaves it to `slice`, which does a little and returns whether
     * that was all. `conclude` then fills in the reply. Other requests are served in between. */
    bool (*slice)(struct request *request);
    int (*conclude)(struct request *request);
    /* If the slices come before any change, they keep their state in `work`, which this frees. It
     * may be called early, and the request then counts as not begun. */
    void (*release)(struct request *request);
    void *work;
    double *prediction; /* as for model_commit() */
    size_t rows;
    struct selection next;
    bool sequenced, duplicate, replaced; /* what the reply says of `seq` */
    struct wire_writer *reply;
    saew_error *error;
};

static inline bool request_is_replay(const struct request *request)
{
    return request->sender.origin == FROM_JOURNAL || request->sender.origin == FROM_PRIMARY;
}

void fields_collect(struct fields *fields, const msgpack_object *map);

/* Refuses fields that are unknown, repeated or not `allowed`. */
int fields_check(const struct fields *fields, field_set allowed, saew_error *error);

/* Collects and checks the fields of a map inside the request. */
int request_read_map(struct request *request, enum field field, field_set allowed,
                     struct fields *fields);

/* These leave `value` as it is if the field is absent. */
int request_optional_bool(struct request *request, enum field field, bool *value);
int request_optional_integer(struct request *request, enum field field, uint64_t *value);
int request_optional_real(struct request *request, enum field field, double *value);

int request_read_producer(struct request *request, saew_name *name);

/* Refuses a producer, which may be NULL, that another key than the sender's has used. */
int request_check_owner(struct request *request, const struct producer *producer);

/* Reads a model's name, and refuses one that the sender may not use. */
int request_read_model(struct request *request, enum field field, saew_name *name);

/* Logs what a client has done, with its key's label. */
void request_log(const struct request *request, const char *format, ...)
    __attribute__((format(printf, 2, 3)));

/* The first version of a model that the request makes: `fresh`, or in a replay what it was then. */
uint64_t request_first_version(struct request *request, uint64_t fresh);

/* Refuses a change, unless this is the primary and enough of its standbys are there. */
int request_check_duty(struct request *request);

/* Journals the request. If that succeeds the handler must apply it, and cannot fail any more. */
int request_journal(struct request *request);

/* Refuses a reply of this many values for each class, if it would not fit in a message. */
int request_check_class_values(const struct request *request, size_t values, const char *what);

/* After a model_prepare call: journals the request and commits the change's first slice, or
 * abandons it. A refit has no more. */
int request_commit(struct request *request);

/* A `slice` that commits the rest. */
bool request_learn_slice(struct request *request);

#endif
