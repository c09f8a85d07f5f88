/* What a standby and its primary tell each other, over the primary's socket for requests.
 *
 * The standby sends a report, in the op `follow`, after each commit and a few times a second. The
 * primary answers it like any request, and besides sends parcels that nobody asked for, as far
 * ahead of the reports as its window allows. Fields that a reader does not know are ignored.
 *
 * A standby that takes over asks every daemon for the pieces that it lacks. The answer is `ok`
 * while there are some, `standby` once there are none, and `sequence` if they cannot be sent. */
#ifndef SAEWD_REPLICATION_MESSAGES_H
#define SAEWD_REPLICATION_MESSAGES_H

#include "common/wire/wire.h"
#include "daemon/base/units.h"

#define HEARTBEAT_MS 100
/* A primary that is at work sends several parcels in this time. */
#define QUIET_TIME (MILLISECOND * 3 * HEARTBEAT_MS)
/* Either takes the other to be away after this much silence. */
#define SILENCE_TIME (2 * SECOND)

struct report {
    uint64_t id, origin, term, seen; /* as in struct terms */
    uint64_t attempt;                /* a new one has the primary begin afresh from `piece` */
    uint64_t piece, checksum;        /* the last that it has committed */
    uint64_t joined;                 /* 1 once it takes this attempt's pieces */
    uint64_t takes_over;             /* 1 while it is being promoted, under the term `seen` */
    uint64_t wants_snapshot;
    uint64_t fetched; /* bytes of that */
};

enum parcel_kind {
    PARCEL_NEWS,     /* nothing but the first fields: a snapshot is being written */
    PARCEL_PIECE,    /* the standby's history is the primary's; any data is the next piece */
    PARCEL_SNAPSHOT, /* the data is a part of one */
};

struct parcel {
    uint64_t format; /* of the pieces */
    saew_name release;
    uint64_t origin, term, fork, lineage, build; /* as in struct terms */
    uint64_t attempt, latest, kind;
    uint64_t piece, checksum;
    uint64_t size, offset; /* of a snapshot */
    uint64_t diverged;     /* 1 if the standby may hold changes that the snapshot lacks */
    saew_name data;
};

int report_write(struct wire_writer *writer, const struct report *report, saew_error *error);
int report_read(const msgpack_object *map, struct report *report, saew_error *error);

int parcel_write(struct wire_writer *writer, const struct parcel *parcel, saew_error *error);

/* Refuses one from a release that this one cannot follow. */
int parcel_read(const msgpack_object *map, struct parcel *parcel, saew_error *error);

#endif
