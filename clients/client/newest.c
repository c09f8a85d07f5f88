#include "newest.h"

#include <search.h>
#include <stdlib.h>

/* A refit changes an estimate and not its version, so the journal's position breaks ties. */
struct moment {
    struct wire_quoted model; /* first, so that it compares as text */
    uint64_t version, position;
};

static uint64_t number_of(const msgpack_object *estimate, const char *field)
{
    uint64_t value = 0;
    wire_read_integer(wire_find(estimate, field), field, &value, NULL);
    return value;
}

static int compare_models(const void *left, const void *right)
{
    return strcmp(left, right);
}

bool newest_admit(struct newest *newest, const msgpack_object *estimate)
{
    saew_name model = {"", 0};
    wire_read_text(wire_find(estimate, "model"), "model", &model, NULL);
    struct moment now = {wire_quote(model), number_of(estimate, "version"),
                         number_of(estimate, "position")};
    struct moment **known = tfind(&now, &newest->by_model, compare_models);
    struct moment *last = known ? *known : NULL;
    if (number_of(estimate, "term") < newest->term ||
        (last && (now.version < last->version ||
                  (now.version == last->version && now.position < last->position))))
        return false;
    newest->term = number_of(estimate, "term");
    if (wire_find(estimate, "dropped"))
        now.position = UINT64_MAX;
    struct moment *kept = last ? last : malloc(sizeof *kept);
    if (kept)
        *kept = now;
    if (kept && !last && !tsearch(kept, &newest->by_model, compare_models))
        free(kept);
    return true;
}

void newest_destroy(struct newest *newest)
{
    tdestroy(newest->by_model, free);
}
