#include "daemon/replication/standbys.h"

#include <stdlib.h>
#include <unistd.h>

#include "base/error.h"
#include "daemon/base/log.h"
#include "daemon/base/names.h"
#include "daemon/store/replica.h"

/* Sending stops once a standby has this much unreported. That is the memory that it costs. */
#define WINDOW_BYTES (8 * MIB)
#define PART_BYTES MIB
/* Only sending shows that a connection has closed. So a turn begins with a parcel unless one left
 * this lately, and a change is not applied for a standby that is known to be gone. */
#define PROBE_TIME (10 * MILLISECOND)
/* A standby that is silent for this long has been retired, and its lag no longer counts. */
#define RETIRED_TIME (SECOND * 24 * 3600)
/* A copy that has stalled for this long is begun again. */
#define STALLED_TIME (60 * SECOND)

static void enter(struct standby *standby, enum standby_stage stage)
{
    if (standby->snapshot >= 0)
        close(standby->snapshot);
    standby->snapshot = -1;
    standby->stage = stage;
}

static void forget(struct standbys *standbys, struct standby *standby)
{
    enter(standby, STANDBY_GONE);
    *standby = standbys->list[--standbys->count];
}

void standbys_clear(struct standbys *standbys)
{
    while (standbys->count)
        forget(standbys, standbys->list);
    standbys->confirmations.count = 0;
    wire_writer_destroy(&standbys->writer);
    standbys->writer = (struct wire_writer){0};
}

static bool is_there(const struct standby *standby, uint64_t now)
{
    return standby->stage != STANDBY_GONE && now - standby->heard_at < SILENCE_TIME;
}

static int compare_falling(const void *left, const void *right)
{
    const uint64_t *a = left, *b = right;
    return (*a < *b) - (*a > *b);
}

/* A standby that is away still holds what it has reported. */
static void confirm(struct standbys *standbys)
{
    const struct node *node = standbys->node;
    const size_t least = node->server->service->config->min_standbys;
    if (!least || node->status->duty != DUTY_PRIMARY)
        return;
    uint64_t held[MOST_STANDBYS] = {0};
    for (size_t i = 0; i < standbys->count; i++)
        held[i] = standbys->list[i].held;
    qsort(held, standbys->count, sizeof *held, compare_falling);
    confirmations_take(&standbys->confirmations, held[least - 1], &node->status->confirmed);
}

/* The standby with this id, or else a new one, in the place of one that is away if need be. */
static struct standby *find(struct standbys *standbys, uint64_t id, uint64_t now)
{
    struct standby *away = NULL;
    for (struct standby *at = standbys->list; at < standbys->list + standbys->count; at++) {
        if (at->report.id == id)
            return at;
        away = is_there(at, now) ? away : at;
    }
    if (standbys->count == MOST_STANDBYS && away)
        forget(standbys, away);
    if (standbys->count == MOST_STANDBYS)
        return NULL;
    standbys->list[standbys->count] = (struct standby){
        .snapshot = -1, .lag = lag_start(standbys->node->store->chain.number, now)};
    return &standbys->list[standbys->count++];
}

static int check_origin(struct node *node, const struct report *report, saew_error *error)
{
    const bool leads = node->status->duty == DUTY_PRIMARY;
    if (report->id == node->terms.id)
        return error_set(error, SAEW_STANDBY,
                         "it is this very daemon, or one whose state directory was copied with "
                         "the file '" TERMS_FILE "'");
    if (report->origin != node->terms.origin && !leads)
        return error_set(error, SAEW_CONFLICT, "it is not the primary, and has another state");
    if (report->origin && report->origin != node->terms.origin)
        return error_set(error, SAEW_CONFLICT,
                         "its state is not the one that this standby has followed: it is another "
                         "daemon, or was emptied or restored. Promote this standby to keep what it "
                         "holds, or else empty its state directory");
    if (report->origin)
        duty_learn_term(node, report->seen);
    if (report->origin && report->term > node->terms.term)
        node->outrun_at = uv_hrtime();
    if (node->terms.origin || !leads)
        return SAEW_OK;
    struct terms terms = node->terms;
    terms.origin = terms_random();
    return duty_save(node, terms, error);
}

static int refuse_takeover(saew_error *error)
{
    return error_set(error, SAEW_SEQUENCE, "it holds more, and cannot hand that over: promote it");
}

/* A daemon that is not the primary serves only a standby that takes over and lacks something. */
static int check_duty(const struct node *node, const struct report *report, saew_error *error)
{
    const struct store *store = node->store;
    if (report->takes_over && report->origin && report->seen < node->terms.seen)
        return error_set(error, SAEW_SEQUENCE, "it knows of a later promotion");
    if (node->status->duty == DUTY_PRIMARY)
        return SAEW_OK;
    const bool takes_over = report->takes_over && report->origin;
    if (takes_over && report->term < node->terms.term)
        return refuse_takeover(error);
    if (takes_over && report->term == node->terms.term &&
        (report->piece < store->chain.number || store->group.size || store->writer.busy))
        return SAEW_OK;
    return error_set(error, SAEW_STANDBY, "it is not the primary");
}

int standbys_hear(struct standbys *standbys, const struct report *report, saew_name connection,
                  saew_error *error)
{
    int code = check_origin(standbys->node, report, error);
    if (code || (code = check_duty(standbys->node, report, error)))
        return code;
    const uint64_t now = uv_hrtime();
    struct standby *standby = find(standbys, report->id, now);
    if (!standby)
        return error_set(error, SAEW_LIMIT, "it has %d standbys already", MOST_STANDBYS);
    if (standby->stage == STANDBY_GONE || standby->report.attempt != report->attempt ||
        compare_names(&connection, &(saew_name){standby->connection, standby->connection_length}))
        enter(standby, STANDBY_NEW);
    standby->connection_length = connection.length;
    memcpy(standby->connection, connection.text, connection.length);
    standby->report = *report;
    standby->heard_at = now;
    if (standby->stage == STANDBY_REFUSED && report->takes_over)
        return refuse_takeover(error);
    if (standby->stage == STANDBY_REFUSED)
        return error_set(error, SAEW_CONFLICT,
                         "it has lost commits that this standby holds. Promote this standby to "
                         "keep them, or else empty its state directory");
    if (standby->stage == STANDBY_STREAMING && report->piece > standby->sent)
        enter(standby, STANDBY_NEW); /* it has had pieces by another way */
    if (standby->stage == STANDBY_STREAMING && report->joined && report->piece > standby->held) {
        standby->held = standby->needed = report->piece;
        confirm(standbys);
    }
    return SAEW_OK;
}

static void send_parcel(struct standbys *standbys, struct standby *standby, struct parcel parcel)
{
    const struct node *node = standbys->node;
    parcel.format = STORE_FORMAT;
    parcel.release = name_of(PACKAGE_VERSION);
    parcel.origin = node->terms.origin;
    parcel.term = node->terms.term;
    parcel.fork = node->terms.leads ? node->terms.fork : 0;
    parcel.lineage = node->terms.lineage;
    parcel.build = node->terms.build;
    parcel.attempt = standby->report.attempt;
    parcel.latest = node->store->chain.number;
    standby->told_at = uv_hrtime();
    const msgpack_sbuffer *bytes = &standbys->writer.buffer;
    void *socket = node->server->watch.socket;
    if (parcel_write(&standbys->writer, &parcel, NULL) ||
        zmq_send(socket, standby->connection, standby->connection_length,
                 ZMQ_SNDMORE | ZMQ_DONTWAIT) < 0)
        enter(standby, STANDBY_GONE);
    else
        socket_send(socket, bytes->data, bytes->size, ZMQ_DONTWAIT);
}

/* Whether a standby's history is the start of this one's, where no checksum is left to show it. */
static bool is_behind(const struct node *node, const struct report *report)
{
    const struct terms *terms = &node->terms;
    return !report->piece || (report->origin && (report->term == terms->term
                                                     ? report->piece <= node->store->chain.number
                                                     : report->term == terms->previous &&
                                                           report->piece <= terms->fork));
}

/* Settles where a standby goes on from. Only a later term may take away what it holds. */
static void greet(struct standbys *standbys, struct standby *standby)
{
    const struct node *node = standbys->node;
    const struct report *report = &standby->report;
    uint64_t checksum = 0;
    const bool is_known = replica_find(node->store, report->piece, &checksum);
    standby->diverged = is_known ? checksum != report->checksum : !is_behind(node, report);
    standby->sent = standby->held = 0;
    standby->needed = node->store->chain.number;
    standby->told_at = 0;
    if (node->status->duty != DUTY_PRIMARY && (!is_known || standby->diverged)) {
        enter(standby, STANDBY_REFUSED);
    } else if (standby->diverged && report->origin && report->term == node->terms.term) {
        enter(standby, STANDBY_REFUSED);
        log_print(LOG_ERR,
                  "a standby holds commits that this daemon has lost, and will not follow");
    } else if (!is_known || standby->diverged || (report->wants_snapshot && !report->takes_over)) {
        enter(standby, STANDBY_COPYING);
        log_print(LOG_INFO, "a standby at position %ju gets a snapshot", (uintmax_t)report->piece);
    } else {
        enter(standby, STANDBY_STREAMING);
        standby->sent = standby->needed = report->piece;
        standby->bytes_to[standby->sent % WINDOW_PIECES] = 0;
        log_print(LOG_INFO, "a standby follows from position %ju", (uintmax_t)report->piece);
    }
}

static void send_snapshot(struct standbys *standbys, struct standby *standby)
{
    if (standby->snapshot < 0)
        standby->snapshot = replica_open_snapshot(standbys->node->store, standby->needed);
    if (standby->snapshot < 0) {
        standbys->compactor->is_wanted |= !standbys->compactor->busy;
        return;
    }
    struct parcel parcel = {.kind = PARCEL_SNAPSHOT,
                            .size = (uint64_t)lseek(standby->snapshot, 0, SEEK_END),
                            .diverged = standby->diverged};
    char *part = NULL;
    while (standby->stage == STANDBY_COPYING && standby->sent < parcel.size &&
           standby->sent < standby->report.fetched + WINDOW_BYTES) {
        part = part ? part : malloc(PART_BYTES);
        const ssize_t size =
            part ? pread(standby->snapshot, part, PART_BYTES, (off_t)standby->sent) : 0;
        if (size <= 0) {
            enter(standby, STANDBY_GONE);
            break;
        }
        parcel.offset = standby->sent;
        parcel.data = (saew_name){part, (size_t)size};
        standby->sent += (uint64_t)size;
        send_parcel(standbys, standby, parcel);
    }
    free(part);
}

static bool has_window(const struct standby *standby)
{
    const uint64_t reported = standby->report.piece;
    return standby->sent - reported < WINDOW_PIECES - 1 &&
           standby->bytes_to[standby->sent % WINDOW_PIECES] -
                   standby->bytes_to[reported % WINDOW_PIECES] <
               WINDOW_BYTES;
}

static void send_pieces(struct standbys *standbys, struct standby *standby)
{
    const struct store *store = standbys->node->store;
    while (standby->stage == STANDBY_STREAMING && standby->sent < store->chain.number &&
           has_window(standby)) {
        struct parcel parcel = {.kind = PARCEL_PIECE, .piece = standby->sent + 1};
        struct blob_log_cursor cursor;
        if (replica_read(store, parcel.piece, &cursor, &parcel.checksum, NULL)) {
            enter(standby, STANDBY_GONE);
        } else {
            parcel.data = (saew_name){cursor.bytes, cursor.size};
            standby->bytes_to[parcel.piece % WINDOW_PIECES] =
                standby->bytes_to[standby->sent++ % WINDOW_PIECES] + cursor.size;
            send_parcel(standbys, standby, parcel);
        }
        blob_log_cursor_close(&cursor);
    }
}

static void serve(struct standbys *standbys, struct standby *standby, uint64_t now)
{
    if (standby->stage == STANDBY_NEW)
        greet(standbys, standby);
    if (standby->stage == STANDBY_COPYING)
        send_snapshot(standbys, standby);
    send_pieces(standbys, standby);
    const bool streams = standby->stage == STANDBY_STREAMING;
    if ((streams || standby->stage == STANDBY_COPYING) && now >= standby->told_at + PROBE_TIME &&
        is_there(standby, now))
        send_parcel(standbys, standby,
                    (struct parcel){.kind = streams ? PARCEL_PIECE : PARCEL_NEWS});
}

static void show(struct standbys *standbys, uint64_t now)
{
    const struct node *node = standbys->node;
    struct replication_status *status = node->status;
    const size_t before = status->standbys;
    status->standbys = 0;
    if (status->duty != DUTY_PRIMARY)
        return;
    status->lag = 0;
    for (struct standby *at = standbys->list; at < standbys->list + standbys->count; at++) {
        status->standbys +=
            at->stage == STANDBY_STREAMING && at->report.joined && is_there(at, now);
        lag_note(&at->lag, at->held, node->store->chain.number, now);
        if (lag_seconds(&at->lag, now) > status->lag)
            status->lag = lag_seconds(&at->lag, now);
    }
    if (status->standbys < before)
        log_print(LOG_WARNING, "a standby has stopped following; %zu are left", status->standbys);
    const bool is_pending = status->standbys < node->server->service->config->min_standbys;
    status->news += is_pending != status->is_pending;
    status->is_pending = is_pending;
}

void standbys_serve(struct standbys *standbys)
{
    const struct node *node = standbys->node;
    const uint64_t now = uv_hrtime();
    uint64_t needed = UINT64_MAX;
    for (size_t i = standbys->count; i > 0; i--) {
        struct standby *standby = &standbys->list[i - 1];
        serve(standbys, standby, now);
        /* An open snapshot keeps its room on the disk. */
        if (standby->snapshot >= 0 && now - standby->heard_at > STALLED_TIME)
            enter(standby, STANDBY_GONE);
        if (standby->stage != STANDBY_REFUSED && standby->needed < needed)
            needed = standby->needed;
        if (now - standby->heard_at > RETIRED_TIME)
            forget(standbys, standby);
    }
    replica_keep(node->store, needed);
    if (node->status->duty == DUTY_PRIMARY)
        confirmations_add(&standbys->confirmations, node->store->chain.number,
                          node->server->committed);
    confirm(standbys);
    show(standbys, now);
}
