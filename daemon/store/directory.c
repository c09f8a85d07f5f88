#include "daemon/store/directory.h"

#include <dirent.h>
#include <errno.h>
#include <fcntl.h>
#include <inttypes.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/file.h>
#include <sys/stat.h>
#include <sys/statvfs.h>
#include <unistd.h>

#include "base/error.h"

#define JOURNAL_PREFIX "journal-"
#define NEW_JOURNAL_FILE "journal.tmp"

static int system_error(saew_error *error)
{
    return error_set(error, SAEW_STORAGE, "%s",
                     errno == ENOSPC ? "the disk is full" : strerror(errno));
}

static int lock(struct directory *directory, saew_error *error)
{
    directory->descriptor = open(directory->path, O_RDONLY | O_DIRECTORY | O_CLOEXEC);
    if (directory->descriptor < 0 || access(directory->path, W_OK) != 0)
        return system_error(error);
    if (flock(directory->descriptor, LOCK_EX | LOCK_NB) == 0)
        return SAEW_OK;
    return errno == EWOULDBLOCK
               ? error_set(error, SAEW_CONFLICT,
                           "it is in use by another saewd; give each its own --state-dir")
               : system_error(error);
}

int directory_open(struct directory *directory, const char *path, saew_error *error)
{
    const bool made = mkdir(path, S_IRWXU) == 0;
    directory->path = made || errno == EEXIST ? realpath(path, NULL) : NULL;
    const int code = directory->path ? lock(directory, error) : system_error(error);
    if (code) {
        directory_close(directory);
        return error_wrap(error, code, "state directory %s", path);
    }
    if (made)
        file_sync(directory_path(directory, "..").text);
    return SAEW_OK;
}

void directory_close(struct directory *directory)
{
    if (directory->path && directory->descriptor >= 0)
        close(directory->descriptor);
    free(directory->path);
    directory->path = NULL;
}

struct path directory_path(const struct directory *directory, const char *name)
{
    struct path path;
    snprintf(path.text, sizeof path.text, "%s/%s", directory->path, name);
    return path;
}

struct path directory_journal(const struct directory *directory, uint64_t generation,
                              const char *suffix)
{
    char name[64];
    snprintf(name, sizeof name, JOURNAL_PREFIX "%" PRIu64 ".db%s", generation, suffix);
    return directory_path(directory, name);
}

/* The generation of a journal or of its write-ahead log, or 0 for any other file. */
static uint64_t generation_of(const char *name)
{
    if (strncmp(name, JOURNAL_PREFIX, strlen(JOURNAL_PREFIX)) != 0)
        return 0;
    char *ending = NULL;
    const uint64_t generation = strtoull(name + strlen(JOURNAL_PREFIX), &ending, 10);
    return strcmp(ending, ".db") == 0 || strcmp(ending, ".db" WAL_SUFFIX) == 0 ? generation : 0;
}

int directory_last_journal(const struct directory *directory, uint64_t *generation,
                           saew_error *error)
{
    DIR *listing = opendir(directory->path);
    if (!listing)
        return system_error(error);
    *generation = 0;
    for (const struct dirent *file = NULL; (file = readdir(listing));) {
        const uint64_t found = generation_of(file->d_name);
        *generation = found > *generation ? found : *generation;
    }
    closedir(listing);
    return SAEW_OK;
}

void directory_remove_journals(const struct directory *directory, uint64_t first, uint64_t last)
{
    DIR *listing = opendir(directory->path);
    if (!listing)
        return;
    for (const struct dirent *file = NULL; (file = readdir(listing));) {
        const uint64_t generation = generation_of(file->d_name);
        if (generation > 0 && generation >= first && generation <= last)
            unlinkat(directory->descriptor, file->d_name, 0);
    }
    closedir(listing);
}

uint64_t file_size(const char *path)
{
    struct stat found;
    return stat(path, &found) == 0 ? (uint64_t)found.st_size : 0;
}

bool file_sync(const char *path)
{
    const int descriptor = open(path, O_RDONLY | O_CLOEXEC);
    if (descriptor < 0)
        return false;
    const bool synced = fsync(descriptor) == 0;
    close(descriptor);
    return synced;
}

int directory_install(const struct directory *directory, const char *from, const char *to,
                      saew_error *error)
{
    if (file_sync(from) && rename(from, to) == 0 && fsync(directory->descriptor) == 0)
        return SAEW_OK;
    return system_error(error);
}

int directory_new_journal(const struct directory *directory, uint64_t generation, bool fsync,
                          struct blob_log *journal, saew_error *error)
{
    const struct path draft = directory_path(directory, NEW_JOURNAL_FILE);
    const struct path path = directory_journal(directory, generation, "");
    int code = blob_log_create(journal, draft.text, error);
    if (!code)
        code = blob_log_finish(journal, true, error);
    if (!code)
        code = directory_install(directory, draft.text, path.text, error);
    if (!code)
        code = blob_log_open_wal(journal, path.text, fsync, error);
    unlink(draft.text);
    unlink(directory_path(directory, NEW_JOURNAL_FILE WAL_SUFFIX).text);
    return code;
}

uint64_t directory_room(const struct directory *directory)
{
    struct statvfs found;
    if (fstatvfs(directory->descriptor, &found) != 0 || found.f_blocks == 0)
        return UINT64_MAX;
    return (uint64_t)found.f_bavail * found.f_frsize;
}
