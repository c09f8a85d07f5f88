#include <math.h>
#include <stdlib.h>
#include <string.h>
#include <xxhash.h>

#include "base/error.h"
#include "base/sections.h"

_Static_assert(__BYTE_ORDER__ == __ORDER_LITTLE_ENDIAN__, "numbers are copied as they lie");

static const char MAGIC[] = {'S', 'A', 'E', 'W', 'M', 'O', 'D', 'L'};

bool archive_loading(const struct archive *archive)
{
    return archive->read != NULL;
}

bool archive_ok(const struct archive *archive)
{
    return archive->error.code == SAEW_OK;
}

uint32_t archive_format(const struct archive *archive)
{
    return archive->format;
}

bool archive_loads_old(struct archive *archive, enum saved_part part, void *object)
{
    return archive->load_old && archive->load_old(archive->model, part, object, archive);
}

bool archive_require(struct archive *archive, bool holds, const char *what)
{
    if (!holds && archive_ok(archive))
        error_set(&archive->error, SAEW_STORAGE, "the saved model is damaged: %s", what);
    return archive_ok(archive);
}

void archive_no_memory(struct archive *archive)
{
    if (archive_ok(archive))
        error_no_memory(&archive->error);
}

void archive_too_new(struct archive *archive, const char *what, const char *name)
{
    if (archive_ok(archive))
        error_set(&archive->error, SAEW_STORAGE,
                  "the model was saved by a newer release: this one has no %s \"%s\"", what, name);
}

int archive_result(const struct archive *archive, saew_error *error)
{
    if (error && !archive_ok(archive))
        *error = archive->error;
    return archive->error.code;
}

/* Moves bytes to or from storage, with no framing. */
static bool move(struct archive *archive, void *bytes, size_t count)
{
    if (!archive_ok(archive) || count == 0)
        return archive_ok(archive);
    if (archive_loading(archive) && archive->read(archive->context, bytes, count) != 0)
        error_set(&archive->error, SAEW_STORAGE, "the saved model ends early or cannot be read");
    if (!archive_loading(archive) && archive->write(archive->context, bytes, count) != 0)
        error_set(&archive->error, SAEW_STORAGE, "the model could not be written");
    return archive_ok(archive);
}

/* Writes the chunk's first `at` bytes, or reads the next chunk. */
static bool move_chunk(struct archive *archive)
{
    uint32_t size = (uint32_t)archive->at;
    archive->at = archive->size = 0;
    if (!move(archive, &size, sizeof size) ||
        !archive_require(archive, size <= ARCHIVE_CHUNK, "a chunk is too long") ||
        !move(archive, archive->chunk, size))
        return false;
    archive->checksum = XXH3_64bits_withSeed(archive->chunk, size, archive->checksum);
    uint64_t stored = archive->checksum;
    archive->size = size;
    return move(archive, &stored, sizeof stored) &&
           archive_require(archive, stored == archive->checksum, "a checksum does not match");
}

void archive_begin(struct archive *archive)
{
    char magic[sizeof MAGIC];
    uint32_t format = ARCHIVE_FORMAT;
    memcpy(magic, MAGIC, sizeof magic);
    if (move(archive, magic, sizeof magic) && memcmp(magic, MAGIC, sizeof magic) != 0)
        error_set(&archive->error, SAEW_STORAGE, "this is not a saved model");
    if (move(archive, &format, sizeof format) && format > ARCHIVE_FORMAT)
        error_set(&archive->error, SAEW_STORAGE,
                  "the model was saved by a newer release: its format is %u, and this one reads "
                  "up to %d",
                  format, ARCHIVE_FORMAT);
    archive_require(archive, format > 0, "its format is 0");
    archive->format = format;
    archive->checksum = format > 2 ? format : 0;
}

void archive_end_section(struct archive *archive)
{
    if (archive_loading(archive)) {
        archive_require(archive,
                        archive->at == archive->size && move_chunk(archive) && archive->size == 0,
                        "a section is too long");
        return;
    }
    if (archive->at)
        move_chunk(archive);
    move_chunk(archive);
}

void archive_skip_section(struct archive *archive)
{
    while (move_chunk(archive) && archive->size)
        continue;
}

static void save_bytes(struct archive *archive, const unsigned char *bytes, size_t count)
{
    while (count && archive_ok(archive)) {
        const size_t room = ARCHIVE_CHUNK - archive->at;
        const size_t part = count < room ? count : room;
        memcpy(archive->chunk + archive->at, bytes, part);
        archive->at += part;
        bytes += part;
        count -= part;
        if (archive->at == ARCHIVE_CHUNK)
            move_chunk(archive);
    }
}

static void load_bytes(struct archive *archive, unsigned char *bytes, size_t count)
{
    for (size_t done = 0; done < count;) {
        if (archive->at == archive->size && move_chunk(archive))
            archive_require(archive, archive->size > 0, "a section is too short");
        if (!archive_ok(archive)) {
            memset(bytes, 0, count);
            return;
        }
        const size_t left = archive->size - archive->at;
        const size_t part = count - done < left ? count - done : left;
        memcpy(bytes + done, archive->chunk + archive->at, part);
        archive->at += part;
        done += part;
    }
}

void archive_bytes(struct archive *archive, void *bytes, size_t count)
{
    if (archive_loading(archive))
        load_bytes(archive, bytes, count);
    else
        save_bytes(archive, bytes, count);
}

void archive_u32(struct archive *archive, uint32_t *values, size_t count)
{
    archive_bytes(archive, values, count * sizeof *values);
}

void archive_u64(struct archive *archive, uint64_t *values, size_t count)
{
    archive_bytes(archive, values, count * sizeof *values);
}

void archive_f32(struct archive *archive, float *values, size_t count)
{
    archive_bytes(archive, values, count * sizeof *values);
}

void archive_f64(struct archive *archive, double *values, size_t count)
{
    archive_bytes(archive, values, count * sizeof *values);
}

void archive_slots(struct archive *archive, uint32_t *slots, size_t count, size_t limit)
{
    archive_u32(archive, slots, count);
    if (!archive_loading(archive) || !archive_ok(archive) || count == 0)
        return;
    bool *seen = calloc(limit + 1, sizeof *seen);
    if (!seen) {
        archive_no_memory(archive);
        return;
    }
    for (size_t i = 0; i < count && archive_ok(archive); i++)
        if (archive_require(archive, slots[i] < limit && !seen[slots[i]],
                            "a slot is unknown or comes twice"))
            seen[slots[i]] = true;
    free(seen);
}

void archive_finite(struct archive *archive, double *values, size_t count)
{
    archive_f64(archive, values, count);
    for (size_t i = 0; archive_loading(archive) && i < count; i++)
        archive_require(archive, isfinite(values[i]), "a value is not finite");
}

void archive_sparse(struct archive *archive, struct sparse_buffer *vector, size_t size,
                    size_t limit)
{
    if (!archive_require(archive, size <= limit, "a vector has more features than the model"))
        return;
    if (archive_loading(archive) && !sparse_reserve(vector, size)) {
        archive_no_memory(archive);
        return;
    }
    archive_slots(archive, vector->slot.bytes, size, limit);
    archive_finite(archive, vector->value.bytes, size);
    if (archive_loading(archive))
        vector->size = archive_ok(archive) ? size : 0;
}

void archive_size(struct archive *archive, size_t *size, size_t most, const char *what)
{
    uint64_t wide = *size;
    archive_u64(archive, &wide, 1);
    if (archive_loading(archive))
        *size = archive_require(archive, wide <= most, what) ? (size_t)wide : 0;
}

void archive_flag(struct archive *archive, bool *flag)
{
    size_t value = *flag;
    archive_size(archive, &value, 1, "a flag is neither 0 nor 1");
    if (archive_loading(archive))
        *flag = value == 1;
}
