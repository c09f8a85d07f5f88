#include "base/choices.h"

#include <stdio.h>
#include <string.h>

bool choices_find(choice_name *choice, const char *name, size_t *place)
{
    for (*place = 0; choice(*place); ++*place)
        if (strcmp(name, choice(*place)) == 0)
            return true;
    return false;
}

static struct choices_text join(choice_name *choice, const char *between, const char *before_last)
{
    struct choices_text list = {""};
    for (size_t place = 0; choice(place); place++) {
        const size_t length = strlen(list.text);
        const char *separator = choice(place + 1) ? between : before_last;
        (void)snprintf(list.text + length, sizeof list.text - length, "%s%s",
                       place ? separator : "", choice(place));
    }
    return list;
}

struct choices_text choices_in_words(choice_name *choice)
{
    return join(choice, ", ", " or ");
}

struct choices_text choices_with_bars(choice_name *choice)
{
    return join(choice, "|", "|");
}
