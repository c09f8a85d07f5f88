#include "spool.h"

#include <errno.h>
#include <fcntl.h>
#include <stdbool.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/stat.h>
#include <unistd.h>

#include "files.h"

enum {
    CHUNK = 64 << 10,
};

const char *spool_directory(void)
{
    const char *directory = getenv("TMPDIR");
    return directory && *directory ? directory : P_tmpdir;
}

static int open_nameless(void)
{
    char *path = NULL;
    if (asprintf(&path, "%s/saew.XXXXXX", spool_directory()) < 0)
        return -1;
    const int descriptor = mkostemp(path, O_CLOEXEC);
    if (descriptor >= 0)
        unlink(path);
    free(path);
    return descriptor;
}

FILE *spool_open(void)
{
    const int descriptor = open_nameless();
    return descriptor < 0 ? NULL : fdopen(descriptor, "w+");
}

static int pour(int from, int to)
{
    char bytes[CHUNK];
    ssize_t size = 0;
    while ((size = read(from, bytes, sizeof bytes)) > 0)
        for (ssize_t done = 0, written = 0; done < size; done += written)
            if ((written = write(to, bytes + done, (size_t)(size - done))) < 0)
                return -1;
    return (int)size;
}

static int copy(const char *path, char **stand_in, saew_error *error)
{
    const bool standard = !strcmp(path, "-");
    if (standard)
        file_note_terminal();
    const int from = standard ? STDIN_FILENO : open(path, O_RDONLY | O_CLOEXEC);
    const int to = from < 0 ? -1 : open_nameless();
    int code = SAEW_OK;
    if (to < 0 || pour(from, to))
        code =
            error_set(error, SAEW_STORAGE, "cannot copy %s to %s ($TMPDIR), to read it twice: %s",
                      standard ? "standard input" : path, spool_directory(), strerror(errno));
    if (!standard && from >= 0)
        close(from);
    if (code || asprintf(stand_in, "/proc/self/fd/%d", to) >= 0)
        return code;
    *stand_in = NULL;
    return error_no_memory(error);
}

int spool_fill(struct spool *spool, char *const *paths, size_t count, saew_error *error)
{
    spool->stand_ins = calloc(count + 1, sizeof *spool->stand_ins);
    if (!spool->stand_ins)
        return error_no_memory(error);
    spool->count = count ? count : 1;
    int code = SAEW_OK;
    for (size_t i = 0; !code && i < spool->count; i++) {
        const char *path = count ? paths[i] : "-";
        struct stat status;
        if (!strcmp(path, "-") || (!stat(path, &status) && !S_ISREG(status.st_mode)))
            code = copy(path, &spool->stand_ins[i], error);
    }
    return code;
}

void spool_free(struct spool *spool)
{
    while (spool->count)
        free(spool->stand_ins[--spool->count]);
    free((void *)spool->stand_ins);
}
