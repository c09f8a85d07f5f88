/* Archive fields of types that the archive itself does not have. Saving never writes to them. */
#ifndef SAEW_ENSEMBLE_FIELDS_H
#define SAEW_ENSEMBLE_FIELDS_H

#include "base/archive.h"

/* A size above `most` fails the archive as damaged, naming `what`, and loads as 0. */
static inline void transfer_size(struct archive *archive, size_t *size, size_t most,
                                 const char *what)
{
    uint64_t wide = *size;
    archive_u64(archive, &wide, 1);
    if (archive_loading(archive))
        *size = archive_require(archive, wide <= most, what) ? (size_t)wide : 0;
}

static inline void transfer_flag(struct archive *archive, bool *flag)
{
    size_t value = *flag;
    transfer_size(archive, &value, 1, "a flag in the layer");
    if (archive_loading(archive))
        *flag = value == 1;
}

#endif
