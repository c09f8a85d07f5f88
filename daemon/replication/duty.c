#include "daemon/replication/duty.h"

#include <time.h>
#include <xxhash.h>

#include "base/error.h"
#include "daemon/base/log.h"
#include "daemon/base/units.h"

/* Nothing on this host says how far another has come, or how far this one had before its state was
 * restored. The clock bounds both. So a term is its start in Unix milliseconds, and its versions
 * begin where they would be had they risen at this rate since 2020. They fit a double until 2048.
 */
#define VERSIONS_A_MILLISECOND 10000
#define VERSIONS_BEGAN_AT 1577836800000

static const struct config *config_of(const struct node *node)
{
    return node->server->service->config;
}

static uint64_t followed(const struct node *node)
{
    const char *follow = config_of(node)->follow;
    return follow ? XXH3_64bits(follow, strlen(follow)) : 0;
}

static void stop_resuming(struct node *node)
{
    node->status->is_pending &= !node->may_resume;
    node->status->news++;
    node->may_resume = false;
}

static void take_up(struct node *node, enum duty duty)
{
    stop_resuming(node);
    node->status->duty = duty;
    node->status->error.code = SAEW_OK;
}

static void show_terms(struct node *node)
{
    node->status->term = node->terms.term;
    node->status->is_shared = node->terms.origin != 0;
}

int duty_save(struct node *node, struct terms terms, saew_error *error)
{
    const int code = terms_write(&terms, &node->store->directory, error);
    if (!code)
        node->terms = terms;
    show_terms(node);
    return code;
}

void duty_announce(struct node *node)
{
    struct server *server = node->server;
    server_notice(server);
    server->on_settled(server->context, server->failed ? &server->failure : NULL);
}

void duty_learn_term(struct node *node, uint64_t term)
{
    if (term <= node->terms.seen)
        return;
    node->terms.seen = term;
    saew_error error;
    if ((node->terms.origin || node->status->duty == DUTY_PRIMARY) &&
        duty_save(node, node->terms, &error))
        log_print(LOG_ERR, "%s", error.message);
    stop_resuming(node);
    if (node->status->duty != DUTY_PRIMARY)
        return;
    node->status->is_pending = false;
    take_up(node, DUTY_WAITING);
    log_print(LOG_WARNING, "replaced by the primary of term %ju, so writes and reads are refused%s",
              (uintmax_t)term, config_of(node)->follow ? "" : "; start again with --follow");
}

int duty_join(struct node *node, uint64_t origin, uint64_t term, uint64_t lineage,
              saew_error *error)
{
    struct terms terms = node->terms;
    terms.origin = origin;
    terms.term = term;
    terms.lineage = lineage;
    terms.leads = 0;
    const int code =
        memcmp(&terms, &node->terms, sizeof terms) == 0 ? SAEW_OK : duty_save(node, terms, error);
    if (!code && node->status->duty != DUTY_STANDBY) {
        take_up(node, DUTY_STANDBY);
        node->status->confirmed = UINT64_MAX;
        struct registry *models = &node->server->service->models;
        for (size_t i = 0; i < models->count; i++)
            registry_touch(models, models->entries[i]);
    }
    return code;
}

int duty_claim_term(struct node *node, saew_error *error)
{
    struct timespec now;
    clock_gettime(CLOCK_REALTIME, &now);
    const uint64_t clock = ((uint64_t)now.tv_sec * SECOND + (uint64_t)now.tv_nsec) / MILLISECOND;
    struct terms terms = node->terms;
    terms.seen = clock > terms.seen ? clock : terms.seen + 1;
    stop_resuming(node);
    return duty_save(node, terms, error);
}

static int leap(struct node *node, saew_error *error)
{
    const uint64_t term = node->terms.seen;
    struct wire_writer request = {0};
    wire_begin(&request);
    wire_put_string(&request, "op", "leap");
    wire_put_integer(&request, "version",
                     term > VERSIONS_BEGAN_AT ? (term - VERSIONS_BEGAN_AT) * VERSIONS_A_MILLISECOND
                                              : 0);
    const int code = server_submit(node->server, &request, error);
    wire_writer_destroy(&request);
    return code;
}

/* What a standby has shown was on two hosts. Anything else waits for this primary's standbys. */
static void become_primary(struct node *node)
{
    const uint64_t shown = node->status->duty == DUTY_STANDBY ? node->server->committed : 0;
    node->status->confirmed = config_of(node)->min_standbys ? shown : UINT64_MAX;
    take_up(node, DUTY_PRIMARY);
}

int duty_lead(struct node *node, saew_error *error)
{
    struct terms terms = node->terms;
    terms.previous = terms.term;
    terms.fork = node->store->chain.number;
    terms.term = terms.seen;
    terms.leads = 1;
    terms.followed = followed(node);
    int code = leap(node, error);
    if (code || (code = duty_save(node, terms, error)))
        return error_wrap(error, code, "cannot begin a term");
    become_primary(node);
    log_print(LOG_INFO, "is the primary of term %ju, from position %ju", (uintmax_t)terms.term,
              (uintmax_t)terms.fork);
    return SAEW_OK;
}

void duty_resume(struct node *node)
{
    become_primary(node);
    log_print(LOG_INFO, "knows of no later term, and is the primary again");
}

static void log_idleness(const struct node *node)
{
    const struct terms *terms = &node->terms;
    log_print(LOG_WARNING,
              "takes no writes, because %s. Start it with --follow, or `saew promote` %s",
              !terms->leads               ? "its state is a standby's"
              : terms->seen > terms->term ? "another daemon was promoted"
                                          : "it may have lost commits that a standby has",
              terms->leads ? "the daemon that has the most" : "it");
}

int duty_start(struct node *node, struct server *server, saew_error *error)
{
    *node = (struct node){
        .server = server, .store = server->store, .status = &server->service->replication};
    int code = terms_read(&node->terms, &node->store->directory, error);
    if (code)
        return code;
    const struct terms terms = node->terms;
    const bool follows = config_of(node)->follow, lost = node->store->may_have_lost;
    const bool still_leads = terms.leads && terms.seen == terms.term;
    show_terms(node);
    take_up(node, terms.leads ? DUTY_WAITING : DUTY_STANDBY);
    node->may_resume = follows && still_leads && !lost && terms.followed == followed(node);
    node->status->is_pending = node->may_resume;
    if (follows)
        return SAEW_OK;
    if (still_leads && !lost)
        become_primary(node);
    else if (!terms.origin && !(code = duty_claim_term(node, error)))
        code = duty_lead(node, error);
    else if (!code)
        log_idleness(node);
    return code;
}
