#include "daemon/replication/messages.h"

#include "base/error.h"
#include "common/store/blob_log.h"

struct number {
    const char *key;
    size_t offset;
};

/* clang-format off */
#define REPORT(member) {#member, offsetof(struct report, member)}
#define PARCEL(member) {#member, offsetof(struct parcel, member)}

static const struct number report_numbers[] = {
    REPORT(id), REPORT(origin), REPORT(term), REPORT(seen), REPORT(attempt), REPORT(piece),
    REPORT(checksum), REPORT(joined), REPORT(takes_over), REPORT(wants_snapshot), REPORT(fetched),
    {0}};

static const struct number parcel_numbers[] = {
    PARCEL(format), PARCEL(origin), PARCEL(term), PARCEL(fork), PARCEL(lineage), PARCEL(build),
    PARCEL(attempt), PARCEL(latest), PARCEL(kind), PARCEL(piece), PARCEL(checksum), PARCEL(size),
    PARCEL(offset), PARCEL(diverged), {0}};
/* clang-format on */

/* A number that is 0 is left out. */
static void put_numbers(struct wire_writer *writer, const struct number *number, const void *from)
{
    for (; number->key; number++) {
        const uint64_t *value = (const void *)((const char *)from + number->offset);
        if (*value)
            wire_put_integer(writer, number->key, *value);
    }
}

static int read_numbers(const msgpack_object *map, const struct number *number, void *to,
                        saew_error *error)
{
    int code = SAEW_OK;
    for (; number->key && !code; number++) {
        const msgpack_object *value = wire_find(map, number->key);
        if (value)
            code =
                wire_read_integer(value, number->key, (void *)((char *)to + number->offset), error);
    }
    return code;
}

int report_write(struct wire_writer *writer, const struct report *report, saew_error *error)
{
    wire_begin(writer);
    wire_put_string(writer, "op", "follow");
    if (report->takes_over)
        wire_put_integer(writer, "id", report->seen);
    wire_open_map(writer, "standby");
    put_numbers(writer, report_numbers, report);
    wire_close(writer);
    return wire_end(writer, error);
}

int report_read(const msgpack_object *map, struct report *report, saew_error *error)
{
    *report = (struct report){0};
    const int code = read_numbers(map, report_numbers, report, error);
    return code || report->id
               ? code
               : error_set(error, SAEW_INVALID, "standby: is not the report of a saewd --follow");
}

int parcel_write(struct wire_writer *writer, const struct parcel *parcel, saew_error *error)
{
    wire_begin(writer);
    wire_put_text(writer, "release", parcel->release);
    put_numbers(writer, parcel_numbers, parcel);
    if (parcel->data.length)
        wire_put_bytes(writer, "data", parcel->data.text, parcel->data.length);
    return wire_end(writer, error);
}

int parcel_read(const msgpack_object *map, struct parcel *parcel, saew_error *error)
{
    *parcel = (struct parcel){0};
    const msgpack_object *data = wire_find(map, "data");
    if (data && data->type == MSGPACK_OBJECT_BIN)
        parcel->data = (saew_name){data->via.bin.ptr, data->via.bin.size};
    if (wire_read_text(wire_find(map, "release"), "release", &parcel->release, error) ||
        read_numbers(map, parcel_numbers, parcel, error))
        return SAEW_INVALID;
    const struct wire_quoted release = wire_quote(parcel->release);
    if (strverscmp(release.text, PACKAGE_VERSION) > 0)
        return error_set(error, SAEW_CONFLICT,
                         "it runs %s, which is newer than " PACKAGE_VERSION
                         ": upgrade this standby",
                         release.text);
    if (parcel->format != STORE_FORMAT)
        return error_set(error, SAEW_CONFLICT,
                         "it runs %s, whose journal has format %ju, and this release follows only "
                         "format %d: upgrade the primary in place",
                         release.text, (uintmax_t)parcel->format, STORE_FORMAT);
    return SAEW_OK;
}
