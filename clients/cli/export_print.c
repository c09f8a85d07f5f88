#include "export_print.h"

#include <stdlib.h>

#include "clients/read/text/text.h"
#include "output.h"

enum {
    NUMBER_SIZE = 32
};

/* A member of the export, with a number or a pair for each feature. */
struct member {
    const char *key;
    const double *first, *second;
};

/* Returns false with no memory. */
static bool print_key(saew_name name, size_t flags)
{
    if (!text_is_printable_ascii(name) || text_has(name, '"') || text_has(name, '\\')) {
        json_t *key = json_stringn(name.text, name.length);
        json_dumpf(key, stdout, flags | JSON_ENCODE_ANY);
        json_decref(key);
        return key != NULL;
    }
    putchar_unlocked('"');
    fwrite_unlocked(name.text, 1, name.length, stdout);
    putchar_unlocked('"');
    return true;
}

/* A whole number gets a point, since parsers refuse integers beyond 64 bits. */
static void print_real(double value)
{
    char text[NUMBER_SIZE] = "null";
    if (isfinite(value))
        (void)strfromd(text, sizeof text, "%.17g", value);
    fputs_unlocked(text, stdout);
    if (!strpbrk(text, ".en"))
        fputs_unlocked(".0", stdout);
}

static bool print_entries(struct member member, const saew_vector *weights, size_t flags)
{
    bool printed = true;
    for (size_t i = 0; i < weights->size && printed; i++) {
        char digits[INDEX_DIGITS];
        fputs_unlocked(i ? ",\n    " : "\n    ", stdout);
        printed = print_key(feature_name(weights, i, digits), flags);
        fputs_unlocked(member.second ? ": [\n      " : ": ", stdout);
        print_real(member.first[i]);
        if (member.second) {
            fputs_unlocked(",\n      ", stdout);
            print_real(member.second[i]);
            fputs_unlocked("\n    ]", stdout);
        }
    }
    fputs_unlocked(weights->size ? "\n  " : "", stdout);
    return printed;
}

/* Jansson writes the export with those members empty, and their entries are spliced in. No string
 * holds a line break, so only a member of the export itself can follow one and two spaces. */
int export_print(json_t *exported, const saew_vector *weights, const saew_detail *detail,
                 saew_error *error)
{
    const struct member members[] = {{"weights", weights->value, NULL},
                                     {"intervals", detail->low, detail->high},
                                     {"importance", detail->importance, NULL}};
    const size_t count = sizeof members / sizeof *members;
    for (size_t k = 0; k < count; k++)
        json_object_clear(json_object_get(exported, members[k].key));
    const size_t flags = output_json_flags();
    char *text = json_dumps(exported, flags | JSON_INDENT(2));
    json_decref(exported);
    progress_clear();
    const char *rest = text;
    for (size_t k = 0; k < count && rest; k++) {
        char opening[NUMBER_SIZE];
        const int length = snprintf(opening, sizeof opening, "\n  \"%s\": {", members[k].key);
        const char *inside = strstr(rest, opening) + length;
        fwrite(rest, 1, (size_t)(inside - rest), stdout);
        rest = print_entries(members[k], weights, flags) ? inside : NULL;
    }
    const bool printed = rest != NULL;
    if (printed)
        puts(rest);
    free(text);
    return printed ? output_flush(error) : error_no_memory(error);
}
