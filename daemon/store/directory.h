/* The state directory and the names of its files. A file gets its name only when it is whole and on
 * the disk. These functions may be called from any thread. */
#ifndef SAEWD_STORE_DIRECTORY_H
#define SAEWD_STORE_DIRECTORY_H

#include <limits.h>

#include "common/store/blob_log.h"

#define SNAPSHOT_FILE "snapshot.db"
#define NEW_SNAPSHOT_FILE "snapshot.tmp"
#define HIGH_WATER_MARK_FILE "mark"

struct directory {
    char *path; /* NULL when closed */
    int descriptor;
};

struct path {
    char text[PATH_MAX];
};

/* Makes the directory if need be, and locks it against other daemons. */
int directory_open(struct directory *directory, const char *path, saew_error *error);
void directory_close(struct directory *directory);

struct path directory_path(const struct directory *directory, const char *name);
struct path directory_journal(const struct directory *directory, uint64_t generation,
                              const char *suffix);

/* The highest generation of journal that has a file, or 0. */
int directory_last_journal(const struct directory *directory, uint64_t *generation,
                           saew_error *error);

/* Removes the files of the journals from `first` to `last`. */
void directory_remove_journals(const struct directory *directory, uint64_t first, uint64_t last);

int directory_new_journal(const struct directory *directory, uint64_t generation, bool fsync,
                          struct blob_log *journal, saew_error *error);

/* Puts a finished file on the disk, then under its name. */
int directory_install(const struct directory *directory, const char *from, const char *to,
                      saew_error *error);

/* The bytes that can still be written. */
uint64_t directory_room(const struct directory *directory);

/* 0 if there is no such file. */
uint64_t file_size(const char *path);
bool file_sync(const char *path);

#endif
