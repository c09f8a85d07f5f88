/* Where earlier replays died. A replay notes each record in a mapped file before it applies it, so
 * the note costs no system call and outlasts the process. The file is gone after a good start. */
#ifndef SAEWD_STORE_DEATHS_H
#define SAEWD_STORE_DEATHS_H

#include "daemon/store/directory.h"

/* All zeros is no record. */
struct record_place {
    uint64_t piece; /* its checksum */
    uint64_t offset;
};

struct deaths {
    const struct directory *directory;
    bool opened;
    struct death_notes *notes; /* NULL if the file cannot be made, as on a full disk */
};

/* Notes that this record is next. Returns false if two replays in a row have crashed at it, or four
 * were killed there. */
bool deaths_enter(struct deaths *deaths, struct record_place place);

/* The replay has ended alive. The fatal records are remembered until deaths_forget(). */
void deaths_close(struct deaths *deaths);
void deaths_forget(const struct directory *directory);

#endif
