#include "common/store/model_file.h"

#include <xxhash.h>

#include "base/error.h"
#include "common/store/blob_log.h"

static const char MAGIC[] = {'s', 'a', 'e', 'w', 'd', 'm', 'd', 'l'};

int model_file_write(void *file, const void *bytes, size_t size)
{
    return size ? msgpack_sbuffer_write(file, bytes, size) : 0;
}

int model_file_begin(msgpack_sbuffer *file, uint64_t format)
{
    file->size = 0;
    return model_file_write(file, MAGIC, sizeof MAGIC) ||
           model_file_write(file, &format, sizeof format);
}

int model_file_end(msgpack_sbuffer *file)
{
    const uint64_t checksum = XXH3_64bits(file->data, file->size);
    return model_file_write(file, &checksum, sizeof checksum);
}

int model_file_read(void *left, void *bytes, size_t size)
{
    saew_name *rest = left;
    if (size > rest->length)
        return -1;
    if (size)
        memcpy(bytes, rest->text, size);
    *rest = (saew_name){rest->text + size, rest->length - size};
    return 0;
}

bool model_file_starts(saew_name bytes)
{
    return bytes.length >= sizeof MAGIC && memcmp(bytes.text, MAGIC, sizeof MAGIC) == 0;
}

int model_file_open(saew_name *bytes, uint64_t *format, saew_error *error)
{
    uint64_t checksum = 0;
    if (!model_file_starts(*bytes) ||
        bytes->length < sizeof MAGIC + sizeof *format + sizeof checksum)
        return error_set(error, SAEW_INVALID, "it is not a file that `saew save` wrote");
    bytes->length -= sizeof checksum;
    memcpy(&checksum, bytes->text + bytes->length, sizeof checksum);
    if (checksum != XXH3_64bits(bytes->text, bytes->length))
        return error_set(error, SAEW_INVALID, "it is damaged or cut short");
    *bytes = (saew_name){bytes->text + sizeof MAGIC, bytes->length - sizeof MAGIC};
    model_file_read(bytes, format, sizeof *format);
    if (*format > STORE_FORMAT)
        return error_set(error, SAEW_INVALID,
                         "it has format %ju, from a newer saewd; this one reads up to format %d",
                         (uintmax_t)*format, STORE_FORMAT);
    return SAEW_OK;
}
