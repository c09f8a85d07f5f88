/* The framing under an archive: sections, each a run of checksummed chunks. A chunk is verified
 * before any of it is parsed, and a section can be skipped without being understood.
 * docs/internals/save-format.md has the bytes. */
#ifndef SAEW_BASE_SECTIONS_H
#define SAEW_BASE_SECTIONS_H

#include "base/archive.h"

enum {
    ARCHIVE_FORMAT = 4,
    ARCHIVE_CHUNK = 32768, /* small enough for the stack, since saving allocates nothing */
};

/* Set `write` or `read`, and `context`; the rest may start as zeros. */
struct archive {
    saew_write *write;
    saew_read *read;
    void *context;
    bool (*load_old)(saew_model *model, enum saved_part part, void *object,
                     struct archive *archive);
    saew_model *model; /* that is being loaded, if `load_old` is set */
    saew_error error;
    uint32_t format;
    uint64_t checksum; /* of the last chunk; it seeds the next, so that their order counts */
    size_t at, size;   /* within the chunk */
    unsigned char chunk[ARCHIVE_CHUNK];
};

/* Writes or checks the magic bytes and the format's version. */
void archive_begin(struct archive *archive);

/* When loading, the section must have been read to its last byte. */
void archive_end_section(struct archive *archive);
void archive_skip_section(struct archive *archive);

/* Returns the first failure's code, and describes it in `error`. */
int archive_result(const struct archive *archive, saew_error *error);

#endif
