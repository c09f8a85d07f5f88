/* Hands a snapshot to a client in pieces. The daemon never writes to a path that a client names. */
#ifndef SAEWD_STORE_BACKUP_H
#define SAEWD_STORE_BACKUP_H

#include "common/wire/wire.h"

/* A backup's id is the number of the snapshot that it waits for. */
struct backup {
    uint64_t wanted; /* the latest id given out */
    uint64_t ready;  /* the latest whose snapshot has ended */
    saew_error error;
    bool open;
    int file; /* stays readable when a later snapshot takes its name */
    uint64_t size;
    uint64_t used_at;
};

/* Snapshot `number` has ended: it is at `path`, unless `error` holds a failure. */
void backup_offer(struct backup *backup, uint64_t number, const char *path,
                  const saew_error *error);

int backup_put_piece(struct backup *backup, uint64_t id, uint64_t offset, struct wire_writer *reply,
                     saew_error *error);

/* Lets go of a file that nobody has read for a while, and so of its space. */
void backup_expire(struct backup *backup);
void backup_close(struct backup *backup);

#endif
