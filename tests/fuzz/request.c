/* Fuzzes the message decoder, the handlers and the loader of the daemon's state.
 *
 * An input is a series of messages, each a kind, a length and bytes. The bytes are a request as
 * they are, or patches to a valid request, or patches to the saved state. Beyond crashes it checks
 * that every reply decodes, that a refusal changes nothing, and that the journal replays exactly.
 */
#include <stdlib.h>
#include <xxhash.h>

#include "common/store/blob_log.h"
#include "common/store/model_file.h"
#include "daemon/service/dispatch.h"
#include "daemon/service/state.h"

#define MOST_MESSAGES 12
#define REQUIRE(condition) ((condition) ? (void)0 : abort())

int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size);

enum kind {
    CREATE,
    CREATE_FIXED,
    GRADIENT,
    NAMED_GRADIENT,
    EXAMPLES,
    PREDICT,
    POINT,
    ESTIMATE,
    STATUS,
    FORGET,
    TUNE,
    DROP,
    OBSERVE,
    LABEL,
    RAW,
    STATE,
    KINDS,
};

static const char *const op_of[RAW] = {"create",  "create", "gradient", "gradient", "examples",
                                       "predict", "point",  "estimate", "status",   "forget",
                                       "tune",    "drop",   "observe",  "label"};

static const double values[] = {1.5, -2, 0.25, 3};
static const uint64_t indices[] = {7, 0, 7, 300};
static const saew_name names[] = {{"a", 1}, {"bb", 2}, {"a", 1}, {"c", 1}};
static const uint64_t indptr[] = {0, 1, 4};
static const saew_matrix rows = {
    .rows = 2, .indptr = indptr, .entries = {4, values, indices, NULL}};

static struct service live, replayed;
static struct wire_writer request, reply, replayed_reply;
static struct wire_reader reader;
static saew_error error;

static void put_options(enum kind kind)
{
    wire_put_string(&request, "loss", "quantile");
    wire_put_real(&request, "tau", 0.5);
    wire_put_integers(&request, "keep", indices, 2, false);
    wire_open_map(&request, "start");
    wire_put_vector(&request, &rows.entries, WIRE_PLAIN);
    wire_close(&request);
    wire_put_integer(&request, "max_nonzero", 2);
    if (kind == CREATE_FIXED) {
        wire_put_string(&request, "schedule", "fixed");
        wire_put_real(&request, "radius", 2);
        wire_put_real(&request, "length_factor", 0.5);
    }
}

static void put_gradient(enum kind kind, enum wire_form form)
{
    const saew_vector vector =
        kind == GRADIENT ? rows.entries : (saew_vector){4, values, NULL, names};
    wire_put_integer(&request, "version", 0);
    wire_put_integer(&request, "count", 2);
    wire_put_real(&request, "loss_sum", 1);
    wire_put_vector(&request, &vector, form);
    wire_open_map(&request, "next");
    wire_put_coordinates(&request, &vector, false);
    wire_close(&request);
}

static void build(enum kind kind, enum wire_form form, uint64_t seq)
{
    wire_begin(&request);
    wire_put_string(&request, "op", op_of[kind]);
    wire_put_string(&request, "model", kind <= CREATE_FIXED ? "n" : kind >= OBSERVE ? "w" : "m");
    wire_put_integer(&request, "id", 1);
    if (kind <= CREATE_FIXED)
        put_options(kind);
    if (kind == GRADIENT || kind == NAMED_GRADIENT)
        put_gradient(kind, form);
    if (kind == EXAMPLES || kind == PREDICT || kind == OBSERVE)
        wire_put_matrix(&request, "x", &rows, form);
    if (kind == EXAMPLES) {
        wire_put_reals(&request, "y", values, 2, form);
        wire_put_reals(&request, "weight", values + 2, 2, form);
        wire_put_bool(&request, "predict", true);
    }
    if (kind >= OBSERVE) {
        wire_put_names(&request, "row_id", names + seq % 3, 2);
        wire_put_integer(&request, "time", seq);
    }
    if (kind == LABEL)
        wire_put_reals(&request, "y", values, 2, form);
    if (kind == GRADIENT || kind == EXAMPLES || kind == STATUS || kind == FORGET)
        wire_put_string(&request, "producer", "p");
    if (kind == GRADIENT || kind == EXAMPLES)
        wire_put_integer(&request, "seq", seq);
    wire_end(&request, NULL);
}

/* Each three bytes are a place and what to put there. */
static void patch(msgpack_sbuffer *buffer, const uint8_t *data, size_t size)
{
    for (size_t at = 0; at + 3 <= size; at += 3)
        buffer->data[(size_t)(data[at] | data[at + 1] << 8) % buffer->size] = (char)data[at + 2];
}

static msgpack_sbuffer *saved(const struct service *service)
{
    static msgpack_sbuffer state;
    state.size = 0;
    REQUIRE(state_save(service, model_file_write, &state, &error) == SAEW_OK);
    return &state;
}

static uint64_t fingerprint(const struct service *service)
{
    const msgpack_sbuffer *state = saved(service);
    return XXH3_64bits(state->data, state->size);
}

static int replay(void *context, const void *bytes, size_t size, struct stamp stamp,
                  saew_error *failure)
{
    (void)context;
    REQUIRE(!dispatch_request(&replayed, bytes, size,
                              (struct sender){.origin = FROM_JOURNAL, .stamp = stamp},
                              &replayed_reply, failure));
    return SAEW_OK;
}

static void handle(const void *bytes, size_t size)
{
    const uint64_t before = fingerprint(&live);
    if (dispatch_request(&live, bytes, size, (struct sender){.role = ROLE_ADMIN}, &reply, &error))
        REQUIRE(fingerprint(&live) == before);
    msgpack_object map;
    REQUIRE(wire_decode(&reader, reply.buffer.data, reply.buffer.size, &map, &error) == SAEW_OK);
}

static void load_patched(const uint8_t *data, size_t size)
{
    msgpack_sbuffer *state = saved(&live);
    patch(state, data, size);
    saew_name left = {state->data, state->size};
    struct service loaded = {.config = live.config};
    const int code = state_load(&loaded, STORE_FORMAT, model_file_read, &left, &error);
    REQUIRE(code == SAEW_OK || size >= 3);
    registry_clear(&loaded.models);
}

static void set_up(void)
{
    static struct config config;
    REQUIRE(!config_defaults(&config, &error) && wire_reader_init(&reader));
    config.max_memory = 1 << 24;
    config.max_coordinates = 40;
    config.max_models = 4;
    config.max_producers = 3;
    REQUIRE(!service_init(&live, &config, &error) && !service_init(&replayed, &config, &error));
    live.publish_endpoint = "nowhere";
    live.hooks.journal = replay;
}

static void create_waiting(bool has_default)
{
    wire_begin(&request);
    wire_put_string(&request, "op", "create");
    wire_put_string(&request, "model", "w");
    wire_put_integer(&request, "label_wait", 3);
    if (has_default)
        wire_put_integer(&request, "default_label", 0);
    wire_end(&request, NULL);
    handle(request.buffer.data, request.buffer.size);
}

int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size)
{
    static const char create[] = "\x82\xa2op\xa6"
                                 "create\xa5model\xa1m";
    static const enum wire_form forms[] = {WIRE_PLAIN, WIRE_F32, WIRE_F64};
    if (!live.config)
        set_up();
    handle(create, sizeof create - 1);
    create_waiting(size % 2);
    for (uint64_t number = 1; number <= MOST_MESSAGES && size >= 2; number++) {
        const enum kind kind = data[0] % KINDS;
        const size_t length = data[1] < size - 2 ? data[1] : size - 2;
        if (kind == RAW) {
            handle(data + 2, length);
        } else if (kind == STATE) {
            load_patched(data + 2, length);
        } else {
            build(kind, forms[data[0] / KINDS % 3], number);
            patch(&request.buffer, data + 2, length);
            handle(request.buffer.data, request.buffer.size);
        }
        data += 2 + length;
        size -= 2 + length;
    }
    REQUIRE(fingerprint(&live) == fingerprint(&replayed));
    registry_clear(&live.models);
    registry_clear(&replayed.models);
    return 0;
}
