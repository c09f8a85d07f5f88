#include "daemon/replication/replication.h"

#include "base/error.h"

/* A promotion under way is looked at this often. */
#define PROMOTION_LOOK_MS 5
/* A promoted daemon that starts again listens this long for a later term. */
#define RESUME_TIME SECOND

int replication_check(const struct config *config, saew_error *error)
{
    if (config->in_memory && (config->follow || config->min_standbys))
        return error_set(error, SAEW_INVALID, "%s needs a journal, and in-memory keeps none",
                         config->follow ? "follow" : "min-standbys");
    return upstreams_check(config, &(size_t){0}, error);
}

void replication_notice(struct replication *replication)
{
    if (!replication->is_running)
        return;
    if (replication->node.status->duty == DUTY_STANDBY && replication->follower.joined)
        standbys_clear(&replication->standbys);
    standbys_serve(&replication->standbys);
}

static void on_timer(uv_timer_t *timer)
{
    struct replication *replication = timer->data;
    struct node *node = &replication->node;
    const uint64_t now = uv_hrtime();
    if (node->server->failed)
        return;
    follower_beat(&replication->follower);
    if (promotion_go_on(&replication->promotion)) {
        standbys_clear(&replication->standbys);
        uv_timer_set_repeat(timer, HEARTBEAT_MS);
    }
    if (node->may_resume && now - replication->started_at > RESUME_TIME)
        duty_resume(node);
    replication_notice(replication);
    duty_announce(node);
}

static int follow(void *context, const msgpack_object *map, saew_name connection, saew_error *error)
{
    struct replication *replication = context;
    struct node *node = &replication->node;
    const uint64_t seen = node->terms.seen;
    struct report report;
    int code = report_read(map, &report, error);
    if (!code)
        code = standbys_hear(&replication->standbys, &report, connection, error);
    if (node->terms.seen != seen) {
        replication->follower.takes_over = false;
        follower_begin_afresh(&replication->follower);
    }
    if (!uv_is_active((uv_handle_t *)&replication->timer))
        uv_timer_start(&replication->timer, on_timer, HEARTBEAT_MS, HEARTBEAT_MS);
    return code;
}

static int promote(void *context, saew_error *error)
{
    struct replication *replication = context;
    const int code = promotion_ask(&replication->promotion, error);
    if (replication->promotion.term)
        uv_timer_start(&replication->timer, on_timer, 0, PROMOTION_LOOK_MS);
    return code;
}

int replication_start(struct replication *replication, struct server *server,
                      struct compactor *compactor, void *zmq, saew_error *error)
{
    struct node *node = &replication->node;
    struct service *service = server->service;
    int code = duty_start(node, server, error);
    if (code)
        return code;
    replication->promotion.follower = &replication->follower;
    replication->standbys.node = node;
    replication->standbys.compactor = compactor;
    replication->started_at = uv_hrtime();
    replication->is_running = true;
    service->hooks.replication = replication;
    service->hooks.follow = follow;
    service->hooks.promote = promote;
    uv_timer_init(compactor->loop, &replication->timer);
    replication->timer.data = replication;
    if (service->config->follow || service->config->min_standbys)
        uv_timer_start(&replication->timer, on_timer, 0, HEARTBEAT_MS);
    replication_notice(replication);
    return follower_start(&replication->follower, node, compactor, zmq, error);
}

void replication_stop(struct replication *replication)
{
    if (!replication->is_running)
        return;
    replication->is_running = false;
    uv_close((uv_handle_t *)&replication->timer, NULL);
    follower_stop(&replication->follower);
    standbys_clear(&replication->standbys);
}
