/* A stream of little-endian numbers that is being saved or loaded. One function describes an
 * object's layout for both directions, so that the two cannot disagree.
 *
 * The first failure sticks. After it, saving does nothing and loading gives zeros. */
#ifndef SAEW_BASE_ARCHIVE_H
#define SAEW_BASE_ARCHIVE_H

#include <stdbool.h>

#include "base/sparse.h"
#include "saew.h"

struct archive;

bool archive_loading(const struct archive *archive);
bool archive_ok(const struct archive *archive);

/* The number of the format that is being read or written. */
uint32_t archive_format(const struct archive *archive);

/* The parts of a model that some older format lacks, or has in another form. */
enum saved_part {
    PART_OPTIONS,
    PART_RECENT_LOSSES,
    PART_PEAKS,
    PART_EVICTOR,
    PART_SCHEMA,
    PART_CROSSES,
    PART_ROW_WEIGHTS,
    PART_START,
    PART_LABEL_COUNTS,
    PART_OFFSETS,
    PART_ASSESSMENTS,
    PART_WINDOW_EVICTIONS,
    PART_WINDOW_ENTRY,
    PART_HISTORY,
    PART_HISTORY_RATES,
    PART_CLASS_HISTORY,
    PART_REPLAYS,
    PART_SORTING,
    PART_REST,
    PARTS,
};

/* Returns false if the caller is to transfer this part in the present format. Otherwise
 * model/old_formats.c has loaded into `object` whatever an older format has of it. */
bool archive_loads_old(struct archive *archive, enum saved_part part, void *object);

/* Fails the archive as damaged, naming `what`, unless `holds`. Returns archive_ok(). */
bool archive_require(struct archive *archive, bool holds, const char *what);
void archive_no_memory(struct archive *archive);

/* Fails the archive, because this release knows no `what` of that name. */
void archive_too_new(struct archive *archive, const char *what, const char *name);

void archive_bytes(struct archive *archive, void *bytes, size_t count);
void archive_u32(struct archive *archive, uint32_t *values, size_t count);
void archive_u64(struct archive *archive, uint64_t *values, size_t count);
void archive_f32(struct archive *archive, float *values, size_t count);
void archive_f64(struct archive *archive, double *values, size_t count);

/* The same, and when loading they require distinct slots below `limit`, or finite values. */
void archive_slots(struct archive *archive, uint32_t *slots, size_t count, size_t limit);
void archive_finite(struct archive *archive, double *values, size_t count);

/* A vector's `size` slots, then its values, with the same requirements. Loading takes the memory.
 */
void archive_sparse(struct archive *archive, struct sparse_buffer *vector, size_t size,
                    size_t limit);

/* A size as a u64. One above `most` fails the archive as damaged, naming `what`, and loads as 0. */
void archive_size(struct archive *archive, size_t *size, size_t most, const char *what);
void archive_flag(struct archive *archive, bool *flag);

#endif
