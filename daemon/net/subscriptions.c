/* While any key has a scope, the socket is in manual mode: ZeroMQ subscribes a peer only to what we
 * say after reading its message. It can mistake the peer in two ways, and we can see both:
 *   - after a frame that is no subscription, it pairs later messages with the wrong peers;
 *   - before 4.3.5, it uses a peer that has already been freed. The news that this peer has left
 *     the topic is then among the messages that wait, so all are read before anything is sent. */
#include "daemon/net/subscriptions.h"

#include <unistd.h>

#include "base/map.h"
#include "daemon/base/names.h"
#include "daemon/base/units.h"
#include "daemon/service/scope.h"

#define SUBSCRIPTIONS_A_TURN 256
/* In manual mode, a flood that lasts longer than this costs all subscribers their connections. */
#define FLOOD_TIME SECOND

/* A message is one of these bytes, then a prefix of topics. */
enum {
    UNSUBSCRIBE,
    SUBSCRIBE
};

void subscriptions_prepare(void *socket, const struct access *access)
{
    socket_set(socket, ZMQ_XPUB_VERBOSE, 1); /* else a topic's second subscriber goes unseen */
    socket_set(socket, ZMQ_XPUB_MANUAL, access->list.has_scopes);
}

static void mark_wanted(struct registry *models, saew_name prefix)
{
    for (size_t i = 0; i < models->count; i++)
        models->entries[i]->publish.wanted |=
            topic_starts_with(name_of(models->entries[i]->name), prefix);
}

static void grant(void *socket, struct registry *models, saew_name prefix)
{
    zmq_setsockopt(socket, ZMQ_SUBSCRIBE, prefix.text, prefix.length);
    mark_wanted(models, prefix);
}

/* Two prefixes have topics in common only if one starts with the other: those of the longer. */
static void grant_within(void *socket, struct registry *models, saew_name wanted, const char *scope)
{
    for (struct topic_prefix own; scope_next(&scope, &own);) {
        const saew_name shorter =
            wanted.length < own.length ? wanted : (saew_name){own.text, own.length};
        const saew_name longer =
            wanted.length < own.length ? (saew_name){own.text, own.length} : wanted;
        if (memcmp(shorter.text, longer.text, shorter.length) == 0)
            grant(socket, models, longer);
    }
}

/* `joined` has the prefixes subscribed to since the socket last had no message waiting. */
static bool decide(void *socket, struct sender sender, struct registry *models, zmq_msg_t *frame,
                   struct map *joined)
{
    const char *bytes = zmq_msg_data(frame);
    if (zmq_msg_size(frame) == 0 || (bytes[0] != SUBSCRIBE && bytes[0] != UNSUBSCRIBE))
        return false;
    const saew_name prefix = {bytes + 1, zmq_msg_size(frame) - 1};
    if (bytes[0] == UNSUBSCRIBE) {
        /* What a scope granted may stand for other subscriptions too. A SUB socket filters it. */
        if (sender.role != ROLE_NONE && !sender.scope)
            zmq_setsockopt(socket, ZMQ_UNSUBSCRIBE, prefix.text, prefix.length);
        return map_find_name(joined, prefix) == MAP_ABSENT;
    }
    if (sender.role != ROLE_NONE)
        grant_within(socket, models, prefix, sender.scope ? sender.scope : "*");
    return map_add_name(joined, prefix) != MAP_ABSENT;
}

static bool receive(void *socket, zmq_msg_t *frame)
{
    return TEMP_FAILURE_RETRY(zmq_msg_recv(frame, socket, ZMQ_DONTWAIT)) >= 0;
}

static enum subscriptions read_manually(void *socket, const struct access *access,
                                        struct registry *models, zmq_msg_t *frame)
{
    const uint64_t deadline = uv_hrtime() + FLOOD_TIME;
    struct map joined;
    map_init(&joined);
    bool sound = true;
    while (sound && receive(socket, frame))
        sound = decide(socket, access_sender(access, frame_key(frame)), models, frame, &joined) &&
                uv_hrtime() < deadline;
    const bool any = joined.count > 0;
    map_free(&joined);
    return !sound ? SUBSCRIPTIONS_UNSOUND : any ? SUBSCRIPTIONS_NEW : SUBSCRIPTIONS_NONE;
}

static enum subscriptions read_granted(void *socket, struct registry *models, zmq_msg_t *frame)
{
    enum subscriptions outcome = SUBSCRIPTIONS_NONE;
    for (int i = 0; i < SUBSCRIPTIONS_A_TURN && receive(socket, frame); i++) {
        const char *bytes = zmq_msg_data(frame);
        if (zmq_msg_size(frame) > 0 && bytes[0] == SUBSCRIBE) {
            mark_wanted(models, (saew_name){bytes + 1, zmq_msg_size(frame) - 1});
            outcome = SUBSCRIPTIONS_NEW;
        }
    }
    return outcome;
}

enum subscriptions subscriptions_read(void *socket, const struct access *access,
                                      struct registry *models)
{
    zmq_msg_t frame;
    zmq_msg_init(&frame);
    const enum subscriptions outcome = access->list.has_scopes
                                           ? read_manually(socket, access, models, &frame)
                                           : read_granted(socket, models, &frame);
    zmq_msg_close(&frame);
    return outcome;
}
