/* Key files, in the format of ZeroMQ's own tools: lines such as `    public-key = "Z85"`. */
#include "common/wire/wire.h"

static const char *skip_blanks(const char *text)
{
    return text + strspn(text, " \t");
}

static const char *find_value(const char *text, const char *field)
{
    while (*text) {
        text = skip_blanks(text);
        if (strncmp(text, field, strlen(field)) == 0) {
            const char *sign = skip_blanks(text + strlen(field));
            if (*sign == '=')
                return skip_blanks(sign + 1);
        }
        text += strcspn(text, "\n");
        text += *text == '\n';
    }
    return NULL;
}

bool wire_find_key(const char *certificate, const char *field, char key[WIRE_KEY_LENGTH + 1])
{
    const char *value = find_value(certificate, field);
    if (!value)
        return false;
    value += *value == '"' || *value == '\'';
    if (strcspn(value, "\"' \t\r\n") != WIRE_KEY_LENGTH)
        return false;
    memcpy(key, value, WIRE_KEY_LENGTH);
    key[WIRE_KEY_LENGTH] = '\0';
    return true;
}
