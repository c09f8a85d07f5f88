#include "daemon/store/backup.h"

#include <errno.h>
#include <fcntl.h>
#include <stdlib.h>
#include <unistd.h>
#include <uv.h>

#include "base/error.h"
#include "daemon/base/units.h"
#include "daemon/store/directory.h"

#define PIECE_BYTES MIB
#define IDLE_TIME (60 * SECOND)

void backup_close(struct backup *backup)
{
    if (backup->open)
        close(backup->file);
    backup->open = false;
}

void backup_expire(struct backup *backup)
{
    if (backup->open && uv_hrtime() - backup->used_at > IDLE_TIME)
        backup_close(backup);
}

void backup_offer(struct backup *backup, uint64_t number, const char *path, const saew_error *error)
{
    backup_close(backup);
    backup->ready = number;
    backup->error = *error;
    if (error->code)
        return;
    backup->file = open(path, O_RDONLY | O_CLOEXEC);
    backup->open = backup->file >= 0;
    if (!backup->open)
        error_set(&backup->error, SAEW_STORAGE, "%s", strerror(errno));
    backup->size = file_size(path);
    backup->used_at = uv_hrtime();
}

static int put_data(struct backup *backup, uint64_t offset, struct wire_writer *reply,
                    saew_error *error)
{
    char *piece = malloc(PIECE_BYTES);
    if (!piece)
        return error_no_memory(error);
    const ssize_t size = pread(backup->file, piece, PIECE_BYTES, (off_t)offset);
    int code = SAEW_OK;
    if (size < 0)
        code = error_set(error, SAEW_STORAGE, "cannot read the snapshot: %s", strerror(errno));
    else
        wire_put_bytes(reply, "data", piece, (size_t)size);
    free(piece);
    return code;
}

int backup_put_piece(struct backup *backup, uint64_t id, uint64_t offset, struct wire_writer *reply,
                     saew_error *error)
{
    const bool waiting = id > backup->ready && id <= backup->wanted;
    wire_put_bool(reply, "ready", !waiting);
    if (waiting)
        return SAEW_OK;
    if (id == backup->ready && backup->error.code)
        return error_set(error, SAEW_STORAGE, "cannot write a snapshot: %s", backup->error.message);
    if (id != backup->ready || !backup->open)
        return error_set(error, SAEW_CONFLICT,
                         "backup: %ju is unknown, expired or replaced by a later one; start again",
                         (uintmax_t)id);
    if (offset > backup->size)
        return error_set(error, SAEW_INVALID, "offset: is past the backup's %ju bytes",
                         (uintmax_t)backup->size);
    backup->used_at = uv_hrtime();
    wire_put_integer(reply, "size", backup->size);
    return put_data(backup, offset, reply, error);
}
