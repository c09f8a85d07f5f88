#include <malloc.h>
#include <signal.h>
#include <stdlib.h>
#include <sys/resource.h>
#include <sys/stat.h>

#include "daemon/base/log.h"
#include "daemon/base/units.h"
#include "daemon/config/arguments.h"
#include "daemon/loop/daemon.h"

/* Larger buffers go back to the system when freed. Left alone, glibc raises this to 32 MiB, and
 * keeps what a burst of large requests took. */
#define SMALLEST_MAPPED_BYTES (3 * MIB)

static void prepare_process(void)
{
    umask(S_IRWXG | S_IRWXO);
    /* A closed log and a file at its size limit are errors of one call, not the daemon's end. */
    signal(SIGPIPE, SIG_IGN);
    signal(SIGXFSZ, SIG_IGN);
    /* Were it inherited as ignored, the outcome of a snapshot's process would be lost. */
    signal(SIGCHLD, SIG_DFL);
    /* Each client takes a descriptor, and the usual 1,024 are only for programs that select(). */
    struct rlimit descriptors;
    if (getrlimit(RLIMIT_NOFILE, &descriptors) == 0) {
        descriptors.rlim_cur = descriptors.rlim_max;
        setrlimit(RLIMIT_NOFILE, &descriptors);
    }
    mallopt(M_MMAP_THRESHOLD, (int)SMALLEST_MAPPED_BYTES);
    mallopt(M_TRIM_THRESHOLD, 2 * (int)SMALLEST_MAPPED_BYTES);
    /* One thread for a refit, and one for a snapshot's files. */
    setenv("UV_THREADPOOL_SIZE", "2", 1);
}

static int act(enum action action, const struct config *config)
{
    saew_error error;
    int code = daemon_check(config, &error);
    if (!code && action == ACTION_CHECK) {
        puts("the configuration is valid");
    } else if (!code) {
        log_setup(config->log_level);
        prepare_process();
        code = daemon_run(config, &error);
    }
    if (code)
        log_print(LOG_ERR, "%s", error.message);
    return code ? EXIT_FAILURE : EXIT_SUCCESS;
}

int main(int argc, char **argv)
{
    log_setup(LOG_INFO);
    struct config config;
    int status = EXIT_SUCCESS;
    const enum action action = arguments_parse(argc, argv, &config, &status);
    if (action != ACTION_EXIT)
        status = act(action, &config);
    config_free(&config);
    return status;
}
