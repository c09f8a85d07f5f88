#include "text.h"

#include <stdlib.h>
#include <strings.h>
#include <unicase.h>
#include <uninorm.h>

enum {
    QUOTED_LIMIT = 60,
    FIRST_CAPACITY = 256,
};

saew_name text_take_until(saew_name *rest, char separator)
{
    const char *start = rest->text;
    const char *end = text_end(*rest);
    const char *found = memchr(start, separator, rest->length);
    *rest = text_between(found ? found + 1 : end, end);
    return text_between(start, found ? found : end);
}

saew_name text_take_item(saew_name *list)
{
    saew_name line = *list;
    line = text_take_until(&line, '\n');
    return text_trim(text_take_until(list, text_has(line, ',') ? ',' : '\n'));
}

bool text_take_prefix(saew_name *text, const char *prefix)
{
    size_t length = 0;
    for (; prefix[length]; length++)
        if (length == text->length || text->text[length] != prefix[length])
            return false;
    *text = text_between(text->text + length, text_end(*text));
    return true;
}

bool text_has(saew_name text, char character)
{
    return memchr(text.text, character, text.length) != NULL;
}

bool text_has_digit(saew_name text)
{
    for (size_t at = 0; at < text.length; at++)
        if (is_digit(text.text[at]))
            return true;
    return false;
}

size_t text_count(saew_name text, char character)
{
    size_t count = 0;
    for (size_t at = 0; at < text.length; at++)
        count += text.text[at] == character;
    return count;
}

int text_compare(saew_name left, saew_name right)
{
    const int order =
        memcmp(left.text, right.text, left.length < right.length ? left.length : right.length);
    return order ? order : (left.length > right.length) - (left.length < right.length);
}

bool text_is_ascii(saew_name text)
{
    uint64_t bits = 0, word = 0;
    for (size_t at = 0; text.length < sizeof word && at < text.length; at++)
        bits |= (unsigned char)text.text[at];
    /* The last word overlaps the one before it. */
    for (size_t at = 0; text.length >= sizeof word && at < text.length; at += sizeof word) {
        memcpy(&word, text.text + (at + sizeof word < text.length ? at : text.length - sizeof word),
               sizeof word);
        bits |= word;
    }
    return (bits & 0x8080808080808080U) == 0;
}

bool text_is_printable_ascii(saew_name text)
{
    for (size_t at = 0; at < text.length; at++)
        if (text.text[at] < ' ' || text.text[at] > '~')
            return false;
    return true;
}

bool text_is_digits(saew_name text)
{
    for (size_t at = 0; at < text.length; at++)
        if (!is_digit(text.text[at]))
            return false;
    return text.length > 0;
}

static const char no_break_space[] = "\u00a0";
static const char narrow_no_break_space[] = "\u202f";

static bool take_no_break_space(saew_name *text)
{
    return text_take_prefix(text, no_break_space) || text_take_prefix(text, narrow_no_break_space);
}

saew_name text_trim_slowly(saew_name text)
{
    do
        text = text_between(skip_blanks(text.text, text_end(text)), text_end(text));
    while (take_no_break_space(&text));
    while (text_take_suffix(&text, " ") || text_take_suffix(&text, "\t") ||
           text_take_suffix(&text, no_break_space) ||
           text_take_suffix(&text, narrow_no_break_space))
        continue;
    return text;
}

int text_quoted_length(saew_name text)
{
    if (text.length <= QUOTED_LIMIT)
        return (int)text.length;
    int length = QUOTED_LIMIT;
    while (length > 0 && ((unsigned char)text.text[length] & 0xc0) == 0x80)
        length--;
    return length;
}

bool text_is_one_of(saew_name text, const char *const *words)
{
    for (; *words; words++)
        if ((!text.length || ((*words)[0] | ' ') == (text.text[0] | ' ')) &&
            strlen(*words) == text.length && strncasecmp(*words, text.text, text.length) == 0)
            return true;
    return false;
}

static void copy_with_plain_spaces(saew_name text, struct buffer *scratch)
{
    scratch->length = 0;
    if (!buffer_grow(scratch, text.length + 1))
        return;
    while (text.length) {
        if ((signed char)text.text[0] < 0 && take_no_break_space(&text)) {
            scratch->bytes[scratch->length++] = ' ';
        } else {
            scratch->bytes[scratch->length++] = *text.text++;
            text.length--;
        }
    }
}

saew_name text_plain_spaces(saew_name text, struct buffer *scratch)
{
    if (text_is_ascii(text))
        return text;
    copy_with_plain_spaces(text, scratch);
    return buffer_text(scratch);
}

static saew_name adopt(struct buffer *scratch, uint8_t *bytes, size_t length)
{
    scratch->length = 0;
    if (bytes)
        copy_with_plain_spaces((saew_name){(const char *)bytes, length}, scratch);
    else
        scratch->failed = true;
    free(bytes);
    return buffer_text(scratch);
}

saew_name text_compose(saew_name text, struct buffer *scratch)
{
    if (text_is_ascii(text))
        return text;
    size_t length = 0;
    uint8_t *bytes =
        u8_normalize(UNINORM_NFC, (const uint8_t *)text.text, text.length, NULL, &length);
    return adopt(scratch, bytes, length);
}

saew_name text_fold(saew_name text, struct buffer *scratch)
{
    if (!text_is_ascii(text)) {
        size_t length = 0;
        uint8_t *bytes =
            u8_casefold((const uint8_t *)text.text, text.length, NULL, UNINORM_NFC, NULL, &length);
        return adopt(scratch, bytes, length);
    }
    scratch->length = 0;
    buffer_append(scratch, text);
    for (char *at = scratch->bytes, *end = at + scratch->length; at < end; at++)
        *at = (char)(*at >= 'A' && *at <= 'Z' ? *at + ('a' - 'A') : *at);
    return buffer_text(scratch);
}

saew_name text_pad(saew_name digits, size_t width, struct buffer *scratch)
{
    if (digits.length >= width)
        return digits;
    for (scratch->length = 0; scratch->length + digits.length < width && !scratch->failed;)
        buffer_append(scratch, text_of("0"));
    buffer_append(scratch, digits);
    return buffer_text(scratch);
}

bool buffer_grow(struct buffer *buffer, size_t extra)
{
    if (buffer->capacity - buffer->length >= extra)
        return true;
    size_t capacity = buffer->capacity ? buffer->capacity : FIRST_CAPACITY;
    while (capacity - buffer->length < extra)
        capacity *= 2;
    char *bytes = realloc(buffer->bytes, capacity);
    if (!bytes) {
        buffer->failed = true;
        return false;
    }
    buffer->bytes = bytes;
    buffer->capacity = capacity;
    return true;
}

void buffer_free(struct buffer *buffer)
{
    free(buffer->bytes);
    *buffer = (struct buffer){0};
}
