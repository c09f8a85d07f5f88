#include "daemon/base/log.h"

#include <stdarg.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/stat.h>
#include <unistd.h>
#include <uv.h>

#include "daemon/base/units.h"

static int least_urgent = LOG_INFO;
static bool to_journal;

/* systemd names the journal's stream in the environment; a child may have been redirected since. */
static bool writes_to_journal(void)
{
    const char *announced = getenv("JOURNAL_STREAM");
    struct stat stream;
    if (!announced || fstat(STDERR_FILENO, &stream) != 0)
        return false;
    char actual[48];
    snprintf(actual, sizeof actual, "%ju:%ju", (uintmax_t)stream.st_dev, (uintmax_t)stream.st_ino);
    return strcmp(announced, actual) == 0;
}

void log_setup(int level)
{
    least_urgent = level;
    to_journal = writes_to_journal();
}

void log_print(int priority, const char *format, ...)
{
    if (priority > least_urgent)
        return;
    char line[1024];
    va_list arguments;
    va_start(arguments, format);
    vsnprintf(line, sizeof line, format, arguments);
    va_end(arguments);
    for (char *at = line; *at; at++)
        if ((unsigned char)*at < ' ')
            *at = '?';
    if (to_journal)
        fprintf(stderr, "<%d>%s\n", priority, line);
    else
        fprintf(stderr, "saewd: %s%s\n", priority == LOG_WARNING ? "warning: " : "", line);
}

bool log_due(uint64_t *last)
{
    const uint64_t now = uv_hrtime();
    if (*last != 0 && now - *last < SECOND)
        return false;
    *last = now;
    return true;
}
