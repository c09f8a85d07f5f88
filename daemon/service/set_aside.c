#include "daemon/service/set_aside.h"

#include <stdlib.h>

#include "common/wire/wire.h"

bool set_aside_has(const struct set_aside *list, saew_name name)
{
    for (size_t i = 0; i < list->count; i++)
        if (wire_is(name, list->names[i]))
            return true;
    return false;
}

bool set_aside_add(struct set_aside *list, saew_name name)
{
    if (set_aside_has(list, name))
        return true;
    void *names = reallocarray(list->names, list->count + 1, sizeof *list->names);
    if (!names)
        return false;
    list->names = names;
    *(char *)mempcpy(list->names[list->count++], name.text, name.length) = '\0';
    return true;
}

void set_aside_clear(struct set_aside *list)
{
    free(list->names);
    *list = (struct set_aside){0};
}
