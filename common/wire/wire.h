/* The message codec that the daemon and the C client share, on msgpack-c. It is not installed.
 *
 * A reader or writer is reused from message to message and then allocates nothing for small ones.
 */
#ifndef SAEW_COMMON_WIRE_H
#define SAEW_COMMON_WIRE_H

#include <errno.h>
#include <limits.h>
#include <msgpack.h>
#include <stdbool.h>
#include <string.h>

#include "saew.h"

#define WIRE_PROTOCOL 1
#define WIRE_DEFAULT_MAX_MESSAGE ((size_t)64 << 20)
#define WIRE_MAX_UNANSWERED 1000

/* How a list of numbers is written. The packed forms' values are their msgpack ext types. */
enum wire_form {
    WIRE_PLAIN,
    WIRE_U32,
    WIRE_F32,
    WIRE_F64,
    WIRE_U64,
};

/* The protocol's name for a saew_code, and back. An unknown name gives SAEW_INVALID. */
const char *wire_code_name(int code);
int wire_code(saew_name name);

static inline bool wire_is(saew_name name, const char *text)
{
    return name.length == strlen(text) && memcmp(name.text, text, name.length) == 0;
}

/* Users' text for an error message: cut short, and with control characters replaced.
 * Use it as printf("%s", wire_quote(name).text). */
struct wire_quoted {
    char text[72];
};
struct wire_quoted wire_quote(saew_name name);

bool wire_is_utf8(saew_name name);

#define WIRE_KEY_LENGTH 40 /* of a CURVE key in Z85 */

/* Finds `field`, "public-key" or "secret-key", in the text of a ZeroMQ certificate. */
bool wire_find_key(const char *certificate, const char *field, char key[WIRE_KEY_LENGTH + 1]);

/* A daemon with no settings has two sockets of these names, in one folder. */
#define WIRE_REQUESTS "requests"
#define WIRE_ESTIMATES "estimates"
#define WIRE_IPC "ipc://"

struct wire_path {
    char text[PATH_MAX];
};

/* That folder for this user's own daemon. Returns false if the environment names none. */
bool wire_user_folder(struct wire_path *folder);

/* The endpoint of one of those sockets: that of the user's daemon, or else of the system's. */
struct wire_path wire_default_endpoint(const char *socket);

/* A list of endpoints has commas between them, with or without blanks. NULL lists none. */
size_t wire_endpoint_count(const char *list);
struct wire_path wire_endpoint_at(const char *list, size_t place);

/* 0 if something listens on the Unix socket at `path`, or else the errno that says why not. */
int wire_probe(const char *path);

/* Reading. All that is read points into the reader or into the message's bytes, and is valid until
 * the next wire_decode(). `field` names the value in errors. A NULL `object` is a missing field. */

struct wire_reader {
    msgpack_zone zone;
    size_t max_items; /* msgpack values in a message, a packed array being one; SIZE_MAX at first */
};

bool wire_reader_init(struct wire_reader *reader);
void wire_reader_destroy(struct wire_reader *reader);

/* Scratch memory that lives as long as the message, or NULL. */
void *wire_allocate(struct wire_reader *reader, size_t count, size_t size);

/* Decodes exactly one map. Memory is spent only on values that the bytes really hold. */
int wire_decode(struct wire_reader *reader, const void *bytes, size_t size, msgpack_object *map,
                saew_error *error);

/* The value under `key`, or NULL if there is none or `map` is NULL or not a map. */
const msgpack_object *wire_find(const msgpack_object *map, const char *key);

int wire_read_bool(const msgpack_object *object, const char *field, bool *value, saew_error *error);
int wire_read_integer(const msgpack_object *object, const char *field, uint64_t *value,
                      saew_error *error);
int wire_read_real(const msgpack_object *object, const char *field, double *value,
                   saew_error *error);
int wire_read_text(const msgpack_object *object, const char *field, saew_name *value,
                   saew_error *error);

/* Lists, plain or packed. Their values are not checked, beyond integers not being negative. */
int wire_read_reals(struct wire_reader *reader, const msgpack_object *object, const char *field,
                    const double **values, size_t *size, saew_error *error);
int wire_read_integers(struct wire_reader *reader, const msgpack_object *object, const char *field,
                       const uint64_t **values, size_t *size, saew_error *error);
int wire_read_names(struct wire_reader *reader, const msgpack_object *object, const char *field,
                    const saew_name **names, size_t *size, saew_error *error);

/* From the fields `index` or `name` (or neither), and `value`. With no `value`, a list of
 * coordinates. The other fields of `map` are left alone. */
int wire_read_coordinates(struct wire_reader *reader, const msgpack_object *index,
                          const msgpack_object *name, saew_vector *vector, saew_error *error);
int wire_read_vector_fields(struct wire_reader *reader, const msgpack_object *index,
                            const msgpack_object *name, const msgpack_object *value,
                            saew_vector *vector, saew_error *error);
int wire_read_vector(struct wire_reader *reader, const msgpack_object *map, saew_vector *vector,
                     saew_error *error);
int wire_read_matrix(struct wire_reader *reader, const msgpack_object *map, saew_matrix *matrix,
                     saew_error *error);

/* The fields `classes`, `intercepts` and, if it is there, `sizes`. */
int wire_read_classes(struct wire_reader *reader, const msgpack_object *map, saew_classes *classes,
                      saew_error *error);

/* A vector whose `value` has its values once for each of `classes`. */
int wire_read_class_vector(struct wire_reader *reader, const msgpack_object *map, size_t classes,
                           saew_vector *vector, saew_error *error);

/* Writing. A message is wire_begin(), any fields, then wire_end(); its bytes are then in
 * `buffer.data` and `buffer.size`. `key` is NULL for an item of an array. Running out of memory
 * sticks, and wire_end() reports it. */

#define WIRE_MAX_DEPTH 8

struct wire_writer {
    msgpack_sbuffer buffer;
    bool failed;
    size_t depth;
    struct wire_container {
        size_t header; /* where its count will go */
        uint32_t count;
    } open[WIRE_MAX_DEPTH];
};

/* A writer starts zeroed. */
void wire_writer_destroy(struct wire_writer *writer);

void wire_begin(struct wire_writer *writer);
int wire_end(struct wire_writer *writer, saew_error *error);

void wire_open_map(struct wire_writer *writer, const char *key);
void wire_open_array(struct wire_writer *writer, const char *key);
void wire_close(struct wire_writer *writer);

void wire_put_bool(struct wire_writer *writer, const char *key, bool value);
void wire_put_integer(struct wire_writer *writer, const char *key, uint64_t value);
void wire_put_real(struct wire_writer *writer, const char *key, double value);
void wire_put_string(struct wire_writer *writer, const char *key, const char *text);
void wire_put_text(struct wire_writer *writer, const char *key, saew_name text);
void wire_put_bytes(struct wire_writer *writer, const char *key, const void *bytes, size_t size);
void wire_put_object(struct wire_writer *writer, const char *key, const msgpack_object *object);

/* `form` is WIRE_PLAIN, WIRE_F32 or WIRE_F64. */
void wire_put_reals(struct wire_writer *writer, const char *key, const double *values, size_t size,
                    enum wire_form form);
/* Packed integers take 32 bits each if all fit, else 64. */
void wire_put_integers(struct wire_writer *writer, const char *key, const uint64_t *values,
                       size_t size, bool packed);
void wire_put_names(struct wire_writer *writer, const char *key, const saew_name *names,
                    size_t size);

/* These put fields into the map that is open: `index` or `name` if the vector has one; those and
 * `value`. `form` is that of the values; indices are packed if the values are. */
void wire_put_coordinates(struct wire_writer *writer, const saew_vector *vector, bool packed);
void wire_put_vector(struct wire_writer *writer, const saew_vector *vector, enum wire_form form);
void wire_put_classes(struct wire_writer *writer, const saew_classes *classes, enum wire_form form);
void wire_put_class_vector(struct wire_writer *writer, const saew_vector *vector, size_t classes,
                           enum wire_form form);
void wire_put_matrix(struct wire_writer *writer, const char *key, const saew_matrix *matrix,
                     enum wire_form form);

#endif
