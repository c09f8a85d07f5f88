#include "daemon/replication/promotion.h"

#include "base/error.h"

/* The wait for a daemon that is connected but has stopped answering, if it can be done without. */
#define ANSWER_TIME (500 * MILLISECOND)

static size_t most_missing(const struct follower *follower)
{
    const size_t least = follower->node->server->service->config->min_standbys;
    return least ? least : follower->count;
}

static int refuse_for_silence(const struct follower *follower, size_t missing, saew_error *error)
{
    return error_set(
        error, SAEW_CONFLICT,
        "%zu of the daemons that this one follows do not answer, and with min-standbys "
        "%zu they may hold acknowledged changes that it lacks. To go on without "
        "those, start it with fewer in follow",
        missing, most_missing(follower));
}

/* A claim would depose a primary that is still at work, so none is made that is sure to fail. */
static int begin(struct promotion *promotion, saew_error *error)
{
    struct follower *follower = promotion->follower;
    struct node *node = follower->node;
    if (!node->terms.origin && !node->store->chain.number)
        return error_set(error, SAEW_CONFLICT,
                         "this standby has never reached its primary, and holds nothing; to begin "
                         "afresh, start it without --follow");
    const uint64_t now = uv_hrtime();
    if (follower->is_far_behind && now - follower->heard_at < QUIET_TIME)
        return error_set(error, SAEW_CONFLICT,
                         "this standby is still catching up with its primary, by a snapshot or "
                         "with the last promotion; ask again");
    /* One that follows others hears this from them, with the name of the one to promote. */
    if (!follower->count && node->outrun_at && now - node->outrun_at < SILENCE_TIME)
        return error_set(error, SAEW_CONFLICT,
                         "a daemon that is running holds the changes of a later term, which this "
                         "one lacks. Start this one with --follow or, to give those changes up, "
                         "stop the other first");
    size_t missing = 0;
    for (size_t i = 0; i < follower->count; i++) {
        missing += now - follower->upstreams[i].answered_at > SILENCE_TIME;
        follower->upstreams[i].standing = STANDING_UNKNOWN;
    }
    if (missing > most_missing(follower))
        return refuse_for_silence(follower, missing, error);
    const int code = duty_claim_term(node, error);
    if (code)
        return code;
    promotion->term = node->terms.seen;
    promotion->began_at = now;
    follower->takes_over = node->status->is_pending = true;
    follower->retry_at = 0;
    follower_begin_afresh(follower);
    return SAEW_OK;
}

int promotion_ask(struct promotion *promotion, saew_error *error)
{
    if (promotion->follower->node->status->duty == DUTY_PRIMARY)
        return SAEW_OK;
    *error = promotion->failure;
    promotion->failure.code = SAEW_OK;
    if (error->code || (!promotion->term && begin(promotion, error)))
        return error->code;
    return error_set(error, SAEW_UNCONFIRMED, "the promotion is still under way; ask again");
}

/* Gives SAEW_UNCONFIRMED while it is worth waiting for more. */
static int judge(const struct promotion *promotion, saew_error *error)
{
    const struct follower *follower = promotion->follower;
    if (follower->node->terms.seen != promotion->term)
        return error_set(error, SAEW_CONFLICT, "another daemon was promoted meanwhile");
    const uint64_t now = uv_hrtime();
    const uint64_t idle = now - (follower->advanced_at > promotion->began_at ? follower->advanced_at
                                                                             : promotion->began_at);
    size_t missing = 0;
    bool awaits = false;
    for (const struct upstream *at = follower->upstreams;
         at < follower->upstreams + follower->count; at++) {
        if (at->standing == STANDING_BEYOND)
            return error_set(error, SAEW_CONFLICT, "%s: %s", at->endpoint.text,
                             at->refusal.message);
        missing += at->standing != STANDING_LEVEL;
        awaits |= at->is_connected && (at->standing == STANDING_AHEAD ||
                                       (at->standing == STANDING_UNKNOWN && idle < ANSWER_TIME &&
                                        now - at->answered_at < ANSWER_TIME));
    }
    if (idle < SILENCE_TIME && (awaits || missing > most_missing(follower)))
        return SAEW_UNCONFIRMED;
    return missing > most_missing(follower) ? refuse_for_silence(follower, missing, error)
                                            : SAEW_OK;
}

bool promotion_go_on(struct promotion *promotion)
{
    struct follower *follower = promotion->follower;
    struct node *node = follower->node;
    const int code = promotion->term ? judge(promotion, &promotion->failure) : SAEW_UNCONFIRMED;
    if (code == SAEW_UNCONFIRMED)
        return false;
    follower->takes_over = false;
    follower_begin_afresh(follower);
    server_free_models(node->server);
    if (!code)
        duty_lead(node, &promotion->failure);
    promotion->term = 0;
    node->status->is_pending = false;
    node->status->news++;
    return true;
}
