#include "daemon/store/compactor.h"

#include <errno.h>
#include <stdlib.h>
#include <sys/mman.h>
#include <sys/prctl.h>
#include <sys/wait.h>
#include <time.h>
#include <unistd.h>

#include "base/error.h"
#include "daemon/base/log.h"
#include "daemon/base/units.h"

/* After a failure the delay doubles between these. */
#define FIRST_RETRY_DELAY SECOND
#define LAST_RETRY_DELAY (64 * SECOND)
/* A child that has neither learned nor written for this long is stuck. The limit doubles each time
 * that it is reached, so that a slow disk gets what it needs. */
#define FIRST_STALL_TIMEOUT (3 * SECOND)
/* Snapshots count from Unix time << NUMBER_BITS, so no backup's id recurs after a restart. */
#define NUMBER_BITS 16

struct shared {
    saew_error outcome; /* first */
    uint64_t slices;
};

static struct path draft_of(const struct compactor *compactor)
{
    return directory_path(&compactor->store->directory, NEW_SNAPSHOT_FILE);
}

static void note_success(struct compactor *compactor, const char *path)
{
    struct store *store = compactor->store;
    struct storage_status *status = &store->service->storage;
    store->snapshot = compactor->position;
    store->snapshot_bytes = file_size(path);
    store->earlier_bytes = 0;
    status->journal_bytes = blob_log_wal_bytes(&store->journal);
    status->snapshots++;
    compactor->retry_delay = FIRST_RETRY_DELAY;
    log_print(LOG_DEBUG, "wrote a snapshot of %ju bytes", (uintmax_t)store->snapshot_bytes);
}

static void note_failure(struct compactor *compactor)
{
    log_print(LOG_ERR, "cannot write a snapshot: %s", compactor->outcome->message);
    compactor->room_at_failure = compactor->store->room;
    compactor->retry_at = uv_hrtime() + compactor->retry_delay;
    if (compactor->retry_delay < LAST_RETRY_DELAY)
        compactor->retry_delay *= 2;
}

static void conclude(struct compactor *compactor)
{
    compactor->busy = false;
    if (compactor->stopping)
        return;
    store_measure_room(compactor->store);
    compactor->store->service->storage.snapshot_error = *compactor->outcome;
    const struct path path = directory_path(&compactor->store->directory, SNAPSHOT_FILE);
    if (compactor->outcome->code)
        note_failure(compactor);
    else
        note_success(compactor, path.text);
    if (compactor->for_backup)
        backup_offer(&compactor->backup, compactor->number, path.text, compactor->outcome);
    compactor_notice(compactor);
}

/* The child is left for the loop to reap, so that its id is safe to signal until then. */
static void install(uv_work_t *work)
{
    struct compactor *compactor = work->data;
    saew_error *outcome = compactor->outcome;
    siginfo_t ending = {0};
    TEMP_FAILURE_RETRY(waitid(P_PID, (id_t)compactor->child, &ending, WEXITED | WNOWAIT));
    if (!outcome->code && (ending.si_code != CLD_EXITED || ending.si_status != EXIT_SUCCESS))
        error_set(outcome, SAEW_STORAGE, "its process ended early, with signal or status %d",
                  ending.si_status);
    if (outcome->code || store_install_snapshot(compactor->store, compactor->position, outcome))
        unlink(draft_of(compactor).text);
}

static void on_installed(uv_work_t *work, int status)
{
    (void)status;
    struct compactor *compactor = work->data;
    waitpid(compactor->child, NULL, 0);
    compactor->child = 0;
    conclude(compactor);
}

/* If memory runs out while there are two copies, the kernel should end this process first. */
static void volunteer_for_oom_killer(void)
{
    FILE *score = fopen("/proc/self/oom_score_adj", "we");
    if (score) {
        fputs("1000", score);
        fclose(score);
    }
}

/* The child must not outlive the daemon, nor hold its sockets and locks against the next one. */
static _Noreturn void be_child(const struct compactor *compactor, pid_t parent)
{
    closefrom(STDERR_FILENO + 1);
    if (prctl(PR_SET_PDEATHSIG, SIGKILL) != 0 || getppid() != parent)
        _exit(EXIT_FAILURE);
    volunteer_for_oom_killer();
    /* The journal that the snapshot replaces has these requests whole. */
    const struct registry *models = &compactor->store->service->models;
    for (size_t i = 0; i < models->count; i++)
        for (; model_is_learning(models->entries[i]->model); ++*compactor->slices)
            model_commit_slice(models->entries[i]->model, NULL);
    _exit(snapshot_write(draft_of(compactor).text, compactor->store->service, compactor->position,
                         compactor->outcome)
              ? EXIT_FAILURE
              : EXIT_SUCCESS);
}

static void fork_writer(struct compactor *compactor)
{
    const struct store *store = compactor->store;
    compactor->position = (struct position){store->generation, store->chain};
    compactor->changed_at = 0;
    compactor->progress = *compactor->slices = 0;
    const pid_t parent = getpid();
    sigset_t all;
    sigset_t usual;
    sigfillset(&all); /* the child keeps them blocked: libuv's handlers would tell the parent */
    pthread_sigmask(SIG_SETMASK, &all, &usual);
    const pid_t child = fork();
    if (child == 0)
        be_child(compactor, parent);
    if (child < 0)
        error_set(compactor->outcome, SAEW_STORAGE, "cannot fork: %s", strerror(errno));
    pthread_sigmask(SIG_SETMASK, &usual, NULL);
    if (child < 0) {
        conclude(compactor);
        return;
    }
    compactor->child = child;
    compactor->grown_at = uv_hrtime();
    uv_queue_work(compactor->loop, &compactor->work, install, on_installed);
}

static void make_journal(uv_work_t *work)
{
    struct compactor *compactor = work->data;
    const struct store *store = compactor->store;
    directory_new_journal(&store->directory, store->generation + 1, store->service->config->fsync,
                          &compactor->journal, compactor->outcome);
}

static void on_journal_made(uv_work_t *work, int status)
{
    (void)status;
    struct compactor *compactor = work->data;
    compactor->store->journal_is_coming = false;
    if (!compactor->outcome->code)
        store_switch(compactor->store, compactor->journal);
    if (compactor->outcome->code || compactor->stopping)
        conclude(compactor);
    else
        fork_writer(compactor);
}

static void begin(struct compactor *compactor)
{
    struct store *store = compactor->store;
    compactor->busy = true;
    compactor->for_backup = compactor->backup.wanted > compactor->number;
    compactor->number++;
    compactor->is_wanted = false;
    compactor->outcome->code = SAEW_OK;
    if (store->journal.database && store->journal_start.number == store->chain.number) {
        fork_writer(compactor); /* the present journal is still empty */
        return;
    }
    store->journal_is_coming = true;
    uv_queue_work(compactor->loop, &compactor->work, make_journal, on_journal_made);
}

static bool is_due(struct compactor *compactor)
{
    const struct store *store = compactor->store;
    const struct config *config = store->service->config;
    const bool earlier_journals = store->generation > store->snapshot.generation;
    if (store->chain.number == store->snapshot.chain.number && !earlier_journals &&
        !compactor->is_wanted)
        return false;
    const uint64_t now = uv_hrtime();
    compactor->changed_at = compactor->changed_at ? compactor->changed_at : now;
    if (now < compactor->retry_at && store->room / 2 <= compactor->room_at_failure + MIB)
        return false;
    /* By size, a snapshot waits until the journal is as large as the last one, so that snapshots
     * at most double the bytes written. On a nearly full disk, a quarter of that will do. */
    const uint64_t bytes = store->service->storage.journal_bytes;
    return earlier_journals || compactor->is_wanted ||
           now - compactor->changed_at >= config->snapshot_interval * SECOND ||
           (bytes >= config->snapshot_bytes && bytes >= store->snapshot_bytes) ||
           (bytes + store_reserve(store) >= store->room && bytes >= store->snapshot_bytes / 4);
}

/* An allocator that is not safe to fork, for one, can leave the child waiting for a lock. */
static void end_stuck_child(struct compactor *compactor)
{
    const uint64_t now = uv_hrtime();
    if (now < compactor->grown_at + compactor->stall_timeout)
        return;
    const uint64_t progress = *compactor->slices + file_size(draft_of(compactor).text);
    siginfo_t ending = {0};
    waitid(P_PID, (id_t)compactor->child, &ending, WEXITED | WNOWAIT | WNOHANG);
    if (progress == compactor->progress && !ending.si_pid) {
        log_print(LOG_WARNING, "ending a snapshot that has written nothing for %ju s",
                  (uintmax_t)(compactor->stall_timeout / SECOND));
        kill(compactor->child, SIGKILL);
        compactor->stall_timeout *= 2;
    }
    compactor->progress = progress;
    compactor->grown_at = now;
}

void compactor_notice(struct compactor *compactor)
{
    if (!compactor->store || compactor->stopping)
        return;
    backup_expire(&compactor->backup);
    if (compactor->child > 0)
        end_stuck_child(compactor);
    if (!compactor->busy && !compactor->is_paused &&
        (compactor->backup.wanted > compactor->number || is_due(compactor)))
        begin(compactor);
}

static int serve_backup(void *context, uint64_t id, uint64_t offset, struct wire_writer *reply,
                        saew_error *error)
{
    struct compactor *compactor = context;
    if (id != 0)
        return backup_put_piece(&compactor->backup, id, offset, reply, error);
    compactor->backup.wanted = compactor->number + 1;
    wire_put_integer(reply, "backup", compactor->backup.wanted);
    return SAEW_OK;
}

int compactor_start(struct compactor *compactor, uv_loop_t *loop, struct store *store,
                    saew_error *error)
{
    struct shared *shared =
        mmap(NULL, sizeof *shared, PROT_READ | PROT_WRITE, MAP_SHARED | MAP_ANONYMOUS, -1, 0);
    if (shared == MAP_FAILED)
        return error_no_memory(error);
    *compactor = (struct compactor){
        .store = store,
        .loop = loop,
        .work.data = compactor,
        .number = (uint64_t)time(NULL) << NUMBER_BITS,
        .retry_delay = FIRST_RETRY_DELAY,
        .stall_timeout = FIRST_STALL_TIMEOUT,
        .outcome = &shared->outcome,
        .slices = &shared->slices,
    };
    compactor->backup.ready = compactor->backup.wanted = compactor->number;
    store->service->hooks.backup = serve_backup;
    store->service->hooks.compactor = compactor;
    return SAEW_OK;
}

void compactor_stop(struct compactor *compactor)
{
    compactor->stopping = true;
    if (compactor->child > 0)
        kill(compactor->child, SIGKILL);
}

void compactor_destroy(struct compactor *compactor)
{
    backup_close(&compactor->backup);
    if (compactor->outcome)
        munmap(compactor->outcome, sizeof(struct shared));
}
