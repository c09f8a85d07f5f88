#include "saew/auto/format1.h"

/* The state begins with 93 doubles. These are the places of those that are needed. */
enum head {
    SESSION = 0, /* counted from 1 */
    CLIPPED = 11,
    IGNORED = 12,
    RESTARTS = 13,
    BATCH_COUNT = 31, /* above 0 if each coordinate has a ninth double */
    GATHERED = 69,
    HEAD_DOUBLES = 93,
};

static void skip(struct archive *archive, uint64_t count, size_t item_size)
{
    unsigned char bytes[4096];
    if (!archive_require(archive, count <= UINT32_MAX, "a size in the learner"))
        return;
    for (uint64_t left = count * item_size; left > 0 && archive_ok(archive);) {
        const size_t size = left < sizeof bytes ? left : sizeof bytes;
        archive_bytes(archive, bytes, size);
        left -= size;
    }
}

static uint64_t as_count(struct archive *archive, double value)
{
    const bool sound = value >= 0 && value < 0x1p63;
    return archive_require(archive, sound, "the learner's counters") ? (uint64_t)value : 0;
}

static uint64_t read_u32(struct archive *archive)
{
    uint32_t value = 0;
    archive_u32(archive, &value, 1);
    return value;
}

static uint64_t read_u64(struct archive *archive)
{
    uint64_t value = 0;
    archive_u64(archive, &value, 1);
    return value;
}

struct format1 format1_read(struct archive *archive)
{
    const size_t pair = sizeof(uint32_t) + sizeof(double);
    double head[HEAD_DOUBLES];
    archive_f64(archive, head, HEAD_DOUBLES);

    /* The coordinates, and the candidates. */
    skip(archive, read_u64(archive), (head[BATCH_COUNT] > 0 ? 9 : 8) * sizeof(double));
    skip(archive, read_u32(archive), 2 * sizeof(uint32_t) + 3 * sizeof(double));

    /* The whitened block: its members, a flag, two vectors and a matrix. */
    const uint64_t whitened = read_u32(archive);
    skip(archive, whitened + 1, sizeof(uint32_t));
    skip(archive, whitened * (whitened + 2), sizeof(double));

    /* The gathered gradient. */
    skip(archive, as_count(archive, head[GATHERED]), pair);

    /* The sample: its generator, bar and keys, where each gradient ends, and their values. */
    const uint64_t sampled = read_u64(archive);
    uint64_t values = 0;
    skip(archive, 2, sizeof(double));
    skip(archive, sampled, sizeof(double));
    for (uint64_t place = 0; place < sampled && archive_ok(archive); place++)
        values = read_u32(archive);
    skip(archive, values, pair);

    return (struct format1){as_count(archive, head[SESSION] - 1), as_count(archive, head[CLIPPED]),
                            as_count(archive, head[IGNORED]), as_count(archive, head[RESTARTS])};
}
