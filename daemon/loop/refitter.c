#include "daemon/loop/refitter.h"

#include <malloc.h>
#include <time.h>

#include "base/error.h"
#include "daemon/base/log.h"
#include "daemon/base/names.h"
#include "daemon/base/units.h"

/* How soon after a change the models are looked over. */
#define LOOK_DELAY_MS 5
/* A refit that failed is not tried again by itself for this long. */
#define RETRY_DELAY_MS 1000
/* A model that has had no rows for PAUSE seconds is refitted if
 * new rows > rows at the last refit / NEW_ROWS_PART. */
#define PAUSE 3
#define NEW_ROWS_PART 10
/* Refits may run this far ahead of refit-cpu, so that a young model's small ones need not wait. */
#define BURST_MS 4000

static int64_t thread_cpu_time(void)
{
    struct timespec now;
    clock_gettime(CLOCK_THREAD_CPUTIME_ID, &now);
    return now.tv_sec * (int64_t)SECOND + now.tv_nsec;
}

static struct entry *find_model(const struct refitter *refitter)
{
    struct entry *entry =
        registry_find(&refitter->server->service->models, name_of(refitter->model));
    return entry && entry_first_version(entry) == refitter->first_version ? entry : NULL;
}

static int is_cancelled(void *context, double fraction_done, double validation_loss)
{
    (void)fraction_done;
    (void)validation_loss;
    const struct refitter *refitter = context;
    return refitter->cancelled;
}

static void run_job(uv_work_t *work)
{
    struct refitter *refitter = work->data;
    const int64_t start = thread_cpu_time();
    refitter->error.code = refit_job_run(refitter->job, is_cancelled, refitter, &refitter->result,
                                         &refitter->result_size, &refitter->error);
    malloc_trim(0); /* else each thread of the pool would keep what its largest refit took */
    refitter->spent = thread_cpu_time() - start;
}

static void apply_result(struct refitter *refitter)
{
    struct wire_writer request = {0};
    wire_begin(&request);
    wire_put_string(&request, "op", "refit");
    wire_put_string(&request, "model", refitter->model);
    wire_put_bytes(&request, "result", refitter->result, refitter->result_size);
    refitter->error.code = server_submit(refitter->server, &request, &refitter->error);
    wire_writer_destroy(&request);
}

static void conclude(struct refitter *refitter, struct entry *entry)
{
    entry->refit.running = false;
    entry->refit.ended_at = uv_now(refitter->timer.loop);
    entry->refit.error = refitter->error;
    log_print(LOG_DEBUG, "refit of %s, after %.3f ms of CPU time: %s", entry->name,
              (double)refitter->spent / MILLISECOND,
              refitter->error.code ? refitter->error.message : "applied");
}

/* A result cannot land in the middle of a request that is being learned, or of a copy. */
static void end_job(struct refitter *refitter)
{
    struct entry *entry = refitter->stopping ? NULL : find_model(refitter);
    refitter->waiting = entry && entry_is_busy(entry);
    if (entry)
        entry->refit.ready = refitter->waiting;
    if (refitter->waiting)
        return;
    if (entry && !refitter->error.code)
        apply_result(refitter);
    if (entry)
        conclude(refitter, entry);
    refit_job_free(refitter->job);
    refitter->job = NULL;
    refitter->debt += refitter->spent;
    refitter_notice(refitter);
}

static void on_job_done(uv_work_t *work, int status)
{
    (void)status;
    end_job(work->data);
}

static void start_job(struct refitter *refitter, struct entry *entry)
{
    const bool asked = entry->refit.requested;
    entry->refit.requested = false;
    entry->refit.fed_at = 0;
    refitter->spent = 0;
    entry->refit.step = saew_model_step(entry->model);
    refitter->error.code =
        model_refit_take(entry->model, config_refit_limit(refitter->server->service->config),
                         &refitter->job, &refitter->error);
    if (refitter->error.code) {
        refitter->job = NULL;
        if (asked || model_refit_due(entry->model)) /* else this model just has no refits */
            conclude(refitter, entry);
        refitter_notice(refitter);
        return;
    }
    entry->refit.running = true;
    log_print(LOG_DEBUG, "refit of %s: started", entry->name);
    memcpy(refitter->model, entry->name, sizeof refitter->model);
    refitter->first_version = entry_first_version(entry);
    refitter->cancelled = false;
    uv_queue_work(refitter->timer.loop, &refitter->work, run_job, on_job_done);
}

static bool is_due(const struct entry *entry, uint64_t now, uint64_t unix_time)
{
    if (entry->refit.error.code && now < entry->refit.ended_at + RETRY_DELAY_MS)
        return false;
    const uint64_t new_rows = saew_model_step(entry->model) - entry->refit.step;
    if (entry->refit.error.code == SAEW_LIMIT && new_rows == 0)
        return false; /* the same rows would not fit again */
    return model_refit_due(entry->model) ||
           (entry->refit.fed_at && unix_time > entry->refit.fed_at + PAUSE &&
            new_rows > entry->refit.step / NEW_ROWS_PART);
}

/* A model whose refit was asked for, else the one that has waited longest for one that is due. */
static struct entry *choose(const struct service *service, uint64_t now)
{
    const uint64_t unix_time = (uint64_t)time(NULL);
    struct entry *chosen = NULL;
    for (size_t i = 0; i < service->models.count; i++) {
        struct entry *entry = service->models.entries[i];
        const bool due = service->config->refit_cpu > 0 && is_due(entry, now, unix_time);
        if (!due && !entry->refit.requested)
            continue;
        if (!chosen || entry->refit.requested > chosen->refit.requested ||
            (entry->refit.requested == chosen->refit.requested &&
             entry->refit.ended_at < chosen->refit.ended_at))
            chosen = entry;
    }
    return chosen;
}

/* The milliseconds until refit-cpu allows another job. It is a leaky bucket: `debt` rises by each
 * job's CPU time and drains at refit-cpu percent. */
static uint64_t time_to_wait(struct refitter *refitter, uint64_t now)
{
    const int64_t rate =
        (int64_t)(refitter->server->service->config->refit_cpu * MILLISECOND / 100);
    if (rate == 0)
        return 0;
    refitter->debt -= (int64_t)(now - refitter->paid_at) * rate;
    refitter->debt = refitter->debt < 0 ? 0 : refitter->debt;
    refitter->paid_at = now;
    const int64_t wait = refitter->debt / rate - BURST_MS;
    return wait > 0 ? (uint64_t)wait : 0;
}

static void on_timer(uv_timer_t *timer)
{
    struct refitter *refitter = timer->data;
    if (refitter->waiting) {
        end_job(refitter);
        return;
    }
    if (refitter->job) {
        refitter->cancelled = !find_model(refitter);
        return;
    }
    const uint64_t now = uv_now(timer->loop);
    if (!service_takes_changes(refitter->server->service))
        return;
    const uint64_t wait = time_to_wait(refitter, now);
    struct entry *entry = choose(refitter->server->service, now);
    if (entry && wait) {
        log_print(LOG_DEBUG, "refit of %s: waits %ju ms for refit-cpu", entry->name,
                  (uintmax_t)wait);
        uv_timer_start(timer, on_timer, wait, 0);
    } else if (entry) {
        start_job(refitter, entry);
    }
}

void refitter_notice(struct refitter *refitter)
{
    if (refitter->server && !refitter->stopping && !uv_is_active((uv_handle_t *)&refitter->timer))
        uv_timer_start(&refitter->timer, on_timer, refitter->waiting ? 0 : LOOK_DELAY_MS, 0);
}

static void do_nothing(uv_work_t *work)
{
    (void)work;
}

void refitter_start(struct refitter *refitter, uv_loop_t *loop, struct server *server)
{
    refitter->server = server;
    /* libuv starts its threads at their first use, and aborts if there is then no memory. */
    uv_queue_work(loop, &refitter->first_work, do_nothing, NULL);
    uv_timer_init(loop, &refitter->timer);
    refitter->timer.data = refitter->work.data = refitter;
    refitter_notice(refitter);
}

void refitter_stop(struct refitter *refitter)
{
    if (!refitter->server)
        return;
    refitter->stopping = true;
    refitter->cancelled = true;
    if (refitter->waiting)
        end_job(refitter);
    uv_close((uv_handle_t *)&refitter->timer, NULL);
}
