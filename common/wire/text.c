/* Error codes' names, and users' text on its way into a message. */
#include "common/wire/wire.h"

#include <unictype.h>
#include <unistr.h>

static const char *const code_names[] = {
    [SAEW_MALFORMED] = "malformed",     [SAEW_INVALID] = "invalid",   [SAEW_NO_MODEL] = "no_model",
    [SAEW_CONFLICT] = "conflict",       [SAEW_SEQUENCE] = "sequence", [SAEW_LIMIT] = "limit",
    [SAEW_DENIED] = "denied",           [SAEW_STORAGE] = "storage",   [SAEW_STANDBY] = "standby",
    [SAEW_UNCONFIRMED] = "unconfirmed",
};

const char *wire_code_name(int code)
{
    /* The other codes all say that memory or time ran out. */
    return code_names[code > SAEW_OK && code <= SAEW_UNCONFIRMED && code_names[code] ? code
                                                                                     : SAEW_LIMIT];
}

int wire_code(saew_name name)
{
    for (int code = SAEW_MALFORMED; code <= SAEW_UNCONFIRMED; code++)
        if (code_names[code] && wire_is(name, code_names[code]))
            return code;
    return SAEW_INVALID;
}

bool wire_is_utf8(saew_name name)
{
    return !u8_check((const uint8_t *)name.text, name.length);
}

struct wire_quoted wire_quote(saew_name name)
{
    static const char ellipsis[] = "...";
    struct wire_quoted quoted = {{0}};
    const size_t room = sizeof quoted.text - sizeof ellipsis - 4;
    size_t at = 0;
    while (at < name.length && at < room) {
        const uint8_t *text = (const uint8_t *)name.text + at;
        ucs4_t character = 0;
        const int length = u8_mbtoucr(&character, text, name.length - at);
        if (length < 0 || uc_is_general_category(character, UC_CONTROL)) {
            quoted.text[at++] = '?';
        } else {
            memcpy(quoted.text + at, text, (size_t)length);
            at += (size_t)length;
        }
    }
    if (at < name.length)
        memcpy(quoted.text + at, ellipsis, sizeof ellipsis);
    return quoted;
}
