/* Error codes' names, and users' text on its way into a message. */
#include "common/wire/wire.h"

static const char *const code_names[] = {
    [SAEW_MALFORMED] = "malformed", [SAEW_INVALID] = "invalid",   [SAEW_NO_MODEL] = "no_model",
    [SAEW_CONFLICT] = "conflict",   [SAEW_SEQUENCE] = "sequence", [SAEW_LIMIT] = "limit",
    [SAEW_DENIED] = "denied",       [SAEW_STORAGE] = "storage",
};

const char *wire_code_name(int code)
{
    /* The other codes all say that memory or time ran out. */
    return code_names[code >= SAEW_MALFORMED && code <= SAEW_STORAGE ? code : SAEW_LIMIT];
}

int wire_code(saew_name name)
{
    for (int code = SAEW_MALFORMED; code <= SAEW_STORAGE; code++)
        if (wire_is(name, code_names[code]))
            return code;
    return SAEW_INVALID;
}

/* The length of the well-formed UTF-8 character at `text`, or 0 (Unicode, table 3-7). */
static size_t character_length(const unsigned char *text, size_t left)
{
    const unsigned first = text[0];
    if (first < 0x80)
        return 1;
    const size_t length = 2 + (size_t)(first >= 0xe0) + (size_t)(first >= 0xf0);
    if (first < 0xc2 || first > 0xf4 || length > left)
        return 0;
    for (size_t i = 1; i < length; i++)
        if ((text[i] & 0xc0) != 0x80)
            return 0;
    const bool overlong = (first == 0xe0 && text[1] < 0xa0) || (first == 0xf0 && text[1] < 0x90);
    const bool unused = (first == 0xed && text[1] > 0x9f) || (first == 0xf4 && text[1] > 0x8f);
    return overlong || unused ? 0 : length;
}

bool wire_is_utf8(saew_name name)
{
    for (size_t at = 0, length = 0; at < name.length; at += length) {
        length = character_length((const unsigned char *)name.text + at, name.length - at);
        if (length == 0)
            return false;
    }
    return true;
}

static bool is_control(const unsigned char *text)
{
    return text[0] < ' ' || text[0] == 0x7f || (text[0] == 0xc2 && text[1] < 0xa0);
}

struct wire_quoted wire_quote(saew_name name)
{
    static const char ellipsis[] = "...";
    struct wire_quoted quoted = {{0}};
    const size_t room = sizeof quoted.text - sizeof ellipsis - 4;
    size_t at = 0;
    while (at < name.length && at < room) {
        const unsigned char *text = (const unsigned char *)name.text + at;
        const size_t length = character_length(text, name.length - at);
        if (length == 0 || is_control(text)) {
            quoted.text[at++] = '?';
        } else {
            memcpy(quoted.text + at, text, length);
            at += length;
        }
    }
    if (at < name.length)
        memcpy(quoted.text + at, ellipsis, sizeof ellipsis);
    return quoted;
}
