#include "daemon/replication/follower.h"

#include "base/error.h"
#include "daemon/base/log.h"

/* Pieces that have come share one commit, for up to this long. Reads wait meanwhile. */
#define TURN_TIME (16 * MILLISECOND)
#define RETRY_DELAY SECOND
/* A standby confirms nothing while it takes a snapshot, so those that only renew its lineage get at
 * most 1 / REFRESH_SHARE of the time. */
#define REFRESH_SHARE 20

static void report(struct follower *follower)
{
    const struct node *node = follower->node;
    const struct report report = {
        .id = node->terms.id,
        .origin = node->terms.origin,
        .term = node->terms.term,
        .seen = node->terms.seen,
        .attempt = follower->attempt,
        .piece = node->store->chain.number,
        .checksum = node->store->chain.checksum,
        .joined = follower->joined,
        .takes_over = follower->takes_over,
        .wants_snapshot = follower->wants_snapshot,
        .fetched = follower->download.fetched,
    };
    if (uv_hrtime() < follower->retry_at || report_write(&follower->writer, &report, NULL))
        return;
    for (size_t i = 0; i < follower->count; i++) {
        struct upstream *upstream = &follower->upstreams[i];
        upstream->is_connected = zmq_send(upstream->watch.socket, follower->writer.buffer.data,
                                          follower->writer.buffer.size, ZMQ_DONTWAIT) >= 0;
        watch_check(&upstream->watch);
    }
}

void follower_begin_afresh(struct follower *follower)
{
    download_end(&follower->download);
    follower->attempt++;
    follower->joined = false;
    follower->asked_at = uv_hrtime();
}

static void fail(struct follower *follower, const saew_error *error)
{
    follower_begin_afresh(follower);
    follower->failure = *error;
    follower->retry_at = uv_hrtime() + RETRY_DELAY;
}

static void commit(struct follower *follower)
{
    struct server *server = follower->node->server;
    struct replica_batch *batch = &follower->batch;
    if (replica_commit(server->store, batch, &server->failure))
        server->failed = true;
    follower->wants_snapshot |= batch->is_unsound;
    if (batch->error.code)
        fail(follower, &batch->error);
    else if (batch->is_open)
        follower->advanced_at = uv_hrtime();
    *batch = (struct replica_batch){0};
}

static uint64_t lineage_from(const struct node *node, const struct parcel *parcel)
{
    return parcel->build == node->terms.build ? parcel->lineage : terms_random();
}

/* What this daemon had in hand as a primary is refused before it shows another's history. */
static void clear_the_way(struct follower *follower)
{
    server_free_models(follower->node->server);
    duty_announce(follower->node);
}

static void plan_refresh(struct follower *follower, uint64_t last_took)
{
    const uint64_t usual = follower->node->server->service->config->snapshot_interval * SECOND;
    const uint64_t paced = REFRESH_SHARE * last_took;
    follower->refresh_at = uv_hrtime() + (paced > usual ? paced : usual);
}

static void install_if_ready(struct follower *follower)
{
    if (!download_is_ready(&follower->download))
        return;
    struct node *node = follower->node;
    const struct parcel *about = &follower->download.about;
    clear_the_way(follower);
    saew_error error;
    if (download_install(&follower->download, node->terms.term, &error) ||
        duty_join(node, about->origin, about->term, lineage_from(node, about), &error)) {
        fail(follower, &error);
        return;
    }
    plan_refresh(follower, uv_hrtime() - follower->asked_at);
    follower->wants_snapshot = false;
    follower_begin_afresh(follower);
}

/* A promotion takes a later term to hold all that was acknowledged in the earlier ones. So a
 * standby enters a term only once it has what the primary began that term with. */
static uint64_t term_at(const struct node *node, const struct parcel *parcel, uint64_t piece)
{
    return piece >= parcel->fork ? parcel->term : node->terms.term;
}

static int join(struct follower *follower, const struct parcel *parcel, saew_error *error)
{
    struct node *node = follower->node;
    const bool keeps_own = node->store->chain.number && node->terms.lineage != parcel->lineage;
    clear_the_way(follower);
    const int code =
        duty_join(node, parcel->origin, term_at(node, parcel, node->store->chain.number),
                  keeps_own ? node->terms.lineage : lineage_from(node, parcel), error);
    if (!code && !follower->joined)
        log_print(LOG_INFO, "follows the primary of term %ju, from position %ju",
                  (uintmax_t)parcel->term, (uintmax_t)node->store->chain.number);
    follower->joined = !code;
    return code;
}

static uint64_t last_taken(const struct follower *follower)
{
    return (follower->batch.is_open ? follower->batch.chain : follower->node->store->chain).number;
}

static int take_piece(struct follower *follower, const struct parcel *parcel, saew_error *error)
{
    struct node *node = follower->node;
    struct replica_batch *batch = &follower->batch;
    /* A primary that was started again may be another build. */
    const bool parts = parcel->lineage == node->terms.lineage && parcel->build != node->terms.build;
    const bool enters = term_at(node, parcel, last_taken(follower)) != node->terms.term;
    if (!follower->joined || parts || enters) {
        commit(follower);
        if (parcel->attempt != follower->attempt) /* the commit failed */
            return SAEW_OK;
        const int code = join(follower, parcel, error);
        if (code)
            return code;
    }
    follower->failure.code = SAEW_OK;
    if (parcel->piece != last_taken(follower) + 1)
        return SAEW_OK;
    if (parcel->lineage != node->terms.lineage && uv_hrtime() > follower->refresh_at &&
        !follower->takes_over) {
        commit(follower);
        follower->wants_snapshot = true;
        follower_begin_afresh(follower);
        return SAEW_OK;
    }
    if (!batch->is_open)
        server_free_models(node->server);
    replica_take(node->store, batch, parcel->data, (struct chain){parcel->piece, parcel->checksum});
    return SAEW_OK;
}

/* Whether the parcel is for this attempt, and from the primary that counts. */
static bool is_to_be_taken(struct follower *follower, const struct parcel *parcel)
{
    struct node *node = follower->node;
    if (node->terms.origin && parcel->origin != node->terms.origin)
        return false;
    if (parcel->term > node->terms.seen) {
        commit(follower);
        duty_learn_term(node, parcel->term);
        follower->takes_over = false;
        follower_begin_afresh(follower);
    }
    const bool ends_term =
        follower->takes_over && parcel->term == node->terms.term && parcel->kind == PARCEL_PIECE;
    return parcel->attempt == follower->attempt && node->status->duty != DUTY_PRIMARY &&
           (parcel->term == node->terms.seen || ends_term);
}

static void take_parcel(struct upstream *upstream, const struct parcel *parcel)
{
    struct follower *follower = upstream->follower;
    if (!is_to_be_taken(follower, parcel))
        return;
    upstream->refusal.code = SAEW_OK;
    follower->heard_at = uv_hrtime();
    saew_error error;
    int code = SAEW_OK;
    if (parcel->kind == PARCEL_PIECE) {
        code = take_piece(follower, parcel, &error);
        lag_note(&follower->lag, follower->node->store->chain.number, parcel->latest, uv_hrtime());
    } else {
        commit(follower);
        follower->joined = false;
        if (parcel->kind == PARCEL_SNAPSHOT && parcel->attempt == follower->attempt)
            code = download_take(&follower->download, parcel, &error);
    }
    follower->is_far_behind = follower->node->terms.term < parcel->term ||
                              (parcel->kind != PARCEL_PIECE && !follower->wants_snapshot);
    if (code)
        fail(follower, &error);
}

static int read_reply(const msgpack_object *map, saew_error *error)
{
    saew_name name, message;
    if (wire_read_text(wire_find(map, "error"), "error", &name, NULL) ||
        wire_read_text(wire_find(map, "message"), "message", &message, NULL))
        return SAEW_OK;
    const int code = wire_code(name);
    if (code == SAEW_INVALID)
        return error_set(error, code, "its release has no standbys, so upgrade it in place (%s)",
                         wire_quote(message).text);
    return error_set(error, code, "%.*s", (int)message.length, message.text);
}

static void take_answer(struct upstream *upstream, const msgpack_object *map, int code)
{
    uint64_t claimed = 0;
    upstream->answered_at = uv_hrtime();
    if (wire_read_integer(wire_find(map, "id"), "id", &claimed, NULL) ||
        claimed != upstream->follower->node->terms.seen)
        return;
    upstream->standing = code == SAEW_OK         ? STANDING_AHEAD
                         : code == SAEW_STANDBY  ? STANDING_LEVEL
                         : code == SAEW_SEQUENCE ? STANDING_BEYOND
                                                 : STANDING_UNKNOWN;
}

/* Returns whether it was a parcel. */
static bool take_message(struct upstream *upstream, zmq_msg_t *frame)
{
    msgpack_object map;
    struct parcel parcel;
    saew_error error;
    int code = wire_decode(&upstream->follower->reader, zmq_msg_data(frame), zmq_msg_size(frame),
                           &map, &error);
    const bool is_parcel = !code && !wire_find(&map, "ok");
    if (is_parcel) {
        code = parcel_read(&map, &parcel, &error);
    } else if (!code) {
        code = read_reply(&map, &error);
        take_answer(upstream, &map, code);
    }
    if (code) {
        upstream->refusal = error;
        upstream->refused_at = uv_hrtime();
    } else if (is_parcel) {
        take_parcel(upstream, &parcel);
    }
    return is_parcel && !code;
}

static void on_input(void *context)
{
    struct upstream *upstream = context;
    struct follower *follower = upstream->follower;
    struct node *node = follower->node;
    const uint64_t deadline = uv_hrtime() + TURN_TIME;
    const uint64_t attempt = follower->attempt, fetched = follower->download.fetched;
    const uint64_t position = node->store->chain.number;
    const bool joined = follower->joined;
    bool any = false;
    zmq_msg_t frame;
    zmq_msg_init(&frame);
    while (!node->server->failed && !follower->batch.error.code && uv_hrtime() < deadline &&
           zmq_msg_recv(&frame, upstream->watch.socket, ZMQ_DONTWAIT) >= 0)
        any |= take_message(upstream, &frame);
    zmq_msg_close(&frame);
    if (!any)
        return;
    commit(follower);
    if (!node->server->failed)
        install_if_ready(follower);
    if (attempt != follower->attempt || fetched != follower->download.fetched ||
        position != node->store->chain.number || joined != follower->joined)
        report(follower);
    duty_announce(node);
}

/* A daemon that is merely not the primary is the least of reasons. */
static saew_error why_idle(const struct follower *follower, uint64_t now)
{
    saew_error error = follower->failure;
    if (error.code || now - follower->heard_at < QUIET_TIME)
        return error;
    if (now - follower->heard_at > SILENCE_TIME)
        error_set(&error, SAEW_TIMEOUT,
                  "no primary answers at %s: is it running, and do the keys match?",
                  follower->node->server->service->config->follow);
    for (size_t i = 0; i < follower->count; i++) {
        const struct upstream *at = &follower->upstreams[i];
        if (at->refusal.code && now - at->refused_at < SILENCE_TIME &&
            (at->refusal.code != SAEW_STANDBY || follower->count == 1))
            error_set(&error, at->refusal.code, "%s: %s", at->endpoint.text, at->refusal.message);
    }
    return error;
}

void follower_beat(struct follower *follower)
{
    if (!follower->count)
        return;
    install_if_ready(follower);
    report(follower);
    struct replication_status *status = follower->node->status;
    const uint64_t now = uv_hrtime();
    if (status->duty == DUTY_PRIMARY) {
        follower->heard_at = now;
        follower->lag = lag_start(0, now);
        return;
    }
    status->lag = lag_seconds(&follower->lag, now);
    const saew_error error = why_idle(follower, now);
    if (error.code && (!status->error.code || strcmp(error.message, status->error.message) != 0))
        log_print(LOG_WARNING, "cannot follow: %s", error.message);
    status->error = error;
}

int follower_start(struct follower *follower, struct node *node, struct compactor *compactor,
                   void *zmq, saew_error *error)
{
    const struct config *config = node->server->service->config;
    follower->node = node;
    follower->download.compactor = compactor;
    follower->attempt = terms_random();
    follower->heard_at = uv_hrtime();
    follower->lag = lag_start(UINT64_MAX, follower->heard_at);
    plan_refresh(follower, 0);
    follower_begin_afresh(follower);
    size_t count = 0;
    int code = wire_reader_init(&follower->reader) ? upstreams_check(config, &count, error)
                                                   : error_no_memory(error);
    for (; !code && follower->count < count; follower->count++) {
        struct upstream *upstream = &follower->upstreams[follower->count];
        upstream->follower = follower;
        upstream->answered_at = follower->heard_at;
        code =
            upstream_open(upstream, config, follower->count, compactor->loop, zmq, on_input, error);
    }
    return code;
}

void follower_stop(struct follower *follower)
{
    if (!follower->node)
        return;
    for (size_t i = 0; i < follower->count; i++)
        watch_close(&follower->upstreams[i].watch);
    download_end(&follower->download);
    wire_reader_destroy(&follower->reader);
    wire_writer_destroy(&follower->writer);
}
