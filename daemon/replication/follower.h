/* The standby's side. It reports to every daemon that `follow` names, and takes the parcels of the
 * one that is the primary of the highest term. It goes on reporting after a promotion: that is how
 * an old primary hears that it is replaced, and how this one does in its turn. */
#ifndef SAEWD_REPLICATION_FOLLOWER_H
#define SAEWD_REPLICATION_FOLLOWER_H

#include "daemon/replication/download.h"
#include "daemon/replication/duty.h"
#include "daemon/replication/lag.h"
#include "daemon/replication/upstream.h"
#include "daemon/store/replica.h"

struct follower {
    struct node *node;
    struct wire_reader reader;
    struct wire_writer writer;
    struct download download;
    struct replica_batch batch;

    uint64_t attempt;
    bool joined, wants_snapshot;
    bool is_far_behind; /* at the last parcel, by more than the primary could hand over */
    bool takes_over;    /* it has claimed a term, and takes the last pieces of the one before */
    uint64_t heard_at, advanced_at, retry_at;
    struct lag lag;
    saew_error failure; /* of the last attempt */

    /* A state of another lineage than the primary's is replaced from time to time. */
    uint64_t refresh_at, asked_at;

    size_t count;
    struct upstream upstreams[MOST_UPSTREAMS];
};

int follower_start(struct follower *follower, struct node *node, struct compactor *compactor,
                   void *zmq, saew_error *error);
void follower_stop(struct follower *follower);

/* Reports, and brings the status up to date. Call it every HEARTBEAT_MS, outside a turn. */
void follower_beat(struct follower *follower);

/* Gives up the attempt, with any snapshot on its way. */
void follower_begin_afresh(struct follower *follower);

#endif
