/* Pieces of text, held as saew_name, and a growing buffer. */
#ifndef RECORDS_TEXT_H
#define RECORDS_TEXT_H

#include <jansson.h>
#include <stdbool.h>
#include <string.h>

#include "saew.h"

/* The arguments of "%.*s" for a message: a long text is cut between two characters. */
#define QUOTED(piece) text_quoted_length(piece), (piece).text

/* A failed allocation sets `failed` and drops the bytes, so a run of appends needs one check. */
struct buffer {
    char *bytes;
    size_t length;
    size_t capacity;
    bool failed;
};

static inline saew_name text_of(const char *string)
{
    return (saew_name){string, strlen(string)};
}

static inline saew_name text_between(const char *start, const char *end)
{
    return (saew_name){start, (size_t)(end - start)};
}

static inline const char *text_end(saew_name text)
{
    return text.text + text.length;
}

static inline bool text_equals(saew_name left, saew_name right)
{
    return left.length == right.length && memcmp(left.text, right.text, left.length) == 0;
}

static inline bool is_digit(char character)
{
    return character >= '0' && character <= '9';
}

static inline bool is_letter(char character)
{
    return (character >= 'a' && character <= 'z') || (character >= 'A' && character <= 'Z');
}

static inline bool is_blank(char character)
{
    return character == ' ' || character == '\t';
}

static inline const char *skip_blanks(const char *at, const char *end)
{
    while (at < end && is_blank(*at))
        at++;
    return at;
}

/* Takes the next run of non-blanks off `rest`. It is empty when there is none. */
static inline saew_name text_take_word(saew_name *rest)
{
    const char *end = text_end(*rest);
    const char *start = skip_blanks(rest->text, end);
    const char *at = start;
    while (at < end && !is_blank(*at))
        at++;
    *rest = text_between(at, end);
    return text_between(start, at);
}

/* A JSON string's text; empty for anything else. */
static inline saew_name text_of_json(const json_t *string)
{
    return json_is_string(string)
               ? (saew_name){json_string_value(string), json_string_length(string)}
               : text_of("");
}

/* The key at an iterator over a JSON object. */
static inline saew_name key_of(void *member)
{
    return (saew_name){json_object_iter_key(member), json_object_iter_key_len(member)};
}

static inline json_t *json_of_text(saew_name text)
{
    return json_stringn_nocheck(text.text, text.length);
}

/* Takes the text up to `separator` off `rest`, and the separator too. */
saew_name text_take_until(saew_name *rest, char separator);
saew_name text_take_item(saew_name *list); /* up to a comma or a line break, and trimmed */
bool text_take_prefix(saew_name *text, const char *prefix);

static inline bool text_take_suffix(saew_name *text, const char *suffix)
{
    const size_t length = strlen(suffix);
    if (text->length < length || memcmp(text_end(*text) - length, suffix, length) != 0)
        return false;
    text->length -= length;
    return true;
}

bool text_has(saew_name text, char character);
bool text_has_digit(saew_name text);
size_t text_count(saew_name text, char character);
int text_compare(saew_name left, saew_name right); /* in byte order */
bool text_is_ascii(saew_name text);
bool text_is_printable_ascii(saew_name text);
bool text_is_digits(saew_name text);
int text_quoted_length(saew_name text);

/* Without the spaces, tabs and no-break spaces around it. The usual text has none. */
saew_name text_trim_slowly(saew_name text);
static inline saew_name text_trim(saew_name text)
{
    const bool is_trim = text.length && (signed char)text.text[0] > ' ' &&
                         (signed char)text.text[text.length - 1] > ' ';
    return is_trim ? text : text_trim_slowly(text);
}

/* Whether `text` is one of `words`, a list that ends with NULL, in any ASCII letter case. */
bool text_is_one_of(saew_name text, const char *const *words);

/* These return `text` itself or bytes in `scratch`. The first makes no-break spaces plain, and the
 * second also composes accents (NFC). The third, which always fills `scratch`, also folds the
 * letter case, to give a key under which spellings meet. */
saew_name text_plain_spaces(saew_name text, struct buffer *scratch);
saew_name text_compose(saew_name text, struct buffer *scratch);
saew_name text_fold(saew_name text, struct buffer *scratch);

/* With zeros in front, in `scratch`, if it is shorter than `width`. */
saew_name text_pad(saew_name digits, size_t width, struct buffer *scratch);

/* Makes room for `extra` more bytes. */
bool buffer_grow(struct buffer *buffer, size_t extra);
void buffer_free(struct buffer *buffer);

static inline void buffer_append(struct buffer *buffer, saew_name text)
{
    if (buffer->capacity - buffer->length > text.length || buffer_grow(buffer, text.length + 1)) {
        memcpy(buffer->bytes + buffer->length, text.text, text.length);
        buffer->length += text.length;
    }
}

/* Adds `length` bytes for the caller to write, with room for `slack` more; NULL with no memory. */
static inline void *buffer_extend(struct buffer *buffer, size_t length, size_t slack)
{
    if (buffer->capacity - buffer->length < length + slack && !buffer_grow(buffer, length + slack))
        return NULL;
    buffer->length += length;
    return buffer->bytes + buffer->length - length;
}

static inline saew_name buffer_text(const struct buffer *buffer)
{
    return (saew_name){buffer->bytes ? buffer->bytes : "", buffer->length};
}

#endif
