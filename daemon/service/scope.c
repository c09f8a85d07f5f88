#include "daemon/service/scope.h"

#include <string.h>

bool scope_is_valid(const char *scope)
{
    for (;; scope++) {
        const size_t length = strcspn(scope, "*,");
        const bool star = scope[length] == '*';
        if (length ? !is_model_name((saew_name){scope, length}) : !star)
            return false;
        scope += length + star;
        if (*scope != ',')
            return *scope == '\0';
    }
}

bool scope_next(const char **scope, struct topic_prefix *prefix)
{
    if (**scope == '\0')
        return false;
    prefix->length = strcspn(*scope, "*,");
    memcpy(prefix->text, *scope, prefix->length);
    *scope += prefix->length;
    if (**scope == '*')
        ++*scope;
    else
        prefix->text[prefix->length++] = '/';
    *scope += **scope == ',';
    return true;
}

bool topic_starts_with(saew_name model, saew_name prefix)
{
    if (prefix.length == model.length + 1 && prefix.text[model.length] == '/')
        prefix.length--;
    return prefix.length <= model.length && memcmp(model.text, prefix.text, prefix.length) == 0;
}

bool scope_has(const char *scope, saew_name model)
{
    for (struct topic_prefix prefix; scope && scope_next(&scope, &prefix);)
        if (topic_starts_with(model, (saew_name){prefix.text, prefix.length}))
            return true;
    return !scope;
}
