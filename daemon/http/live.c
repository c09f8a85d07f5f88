/* The JSON that the live page asks for every second. It is the page's own, not an interface. */
#include <jansson.h>
#include <math.h>
#include <stdlib.h>
#include <string.h>
#include <uv.h>

#include "daemon/http/body.h"

enum {
    MODELS_A_PAGE = 12,
    LARGEST_WEIGHTS = 10,
};

struct listing {
    size_t matching;
    size_t count;
    size_t next;
    size_t written;
    char names[MODELS_A_PAGE][LONGEST_MODEL_NAME + 1];
};

/* The places of the weights that are largest in size, from the largest. Returns how many. */
static size_t find_largest(const saew_vector *weights, size_t places[LARGEST_WEIGHTS + 1])
{
    size_t count = 0;
    for (size_t place = 0; place < weights->size; place++) {
        size_t rank = count;
        for (; rank && fabs(weights->value[places[rank - 1]]) < fabs(weights->value[place]); rank--)
            places[rank] = places[rank - 1];
        places[rank] = place;
        count += count < LARGEST_WEIGHTS;
    }
    return count;
}

static json_t *real_or_null(double value)
{
    return isfinite(value) ? json_real(value) : json_null();
}

/* Puts a weight's class in front of its feature's name, which it takes over. */
static json_t *with_class(json_t *feature, const saew_classes *classes, size_t place)
{
    if (!classes->count || !feature)
        return feature;
    size_t k = 0;
    while (place >= classes->size[k])
        place -= classes->size[k++];
    json_t *name = json_sprintf("%.*s: %s", (int)classes->name[k].length, classes->name[k].text,
                                json_string_value(feature));
    json_decref(feature);
    return name;
}

/* An index goes as text, since JavaScript's numbers stop being exact at 2^53. */
static json_t *describe_largest(const saew_vector *weights, const saew_classes *classes)
{
    size_t places[LARGEST_WEIGHTS + 1];
    const size_t count = find_largest(weights, places);
    json_t *list = json_array();
    for (size_t rank = 0; rank < count; rank++) {
        const size_t place = places[rank];
        json_t *name = weights->name
                           ? json_stringn(weights->name[place].text, weights->name[place].length)
                           : json_sprintf("%ju", (uintmax_t)weights->index[place]);
        json_array_append_new(list, json_pack("[o,o]", with_class(name, classes, place),
                                              real_or_null(weights->value[place])));
    }
    return list;
}

static json_t *describe_model(const struct entry *entry)
{
    saew_vector weights;
    double intercept = 0;
    saew_classes classes;
    if (saew_model_classes(entry->model, &classes, NULL) ||
        saew_model_estimate(entry->model, &weights, &intercept, NULL))
        return NULL;
    json_t *largest = describe_largest(&weights, &classes);
    struct model_status status;
    model_status(entry->model, &status);
    json_t *warnings = json_array();
    for (size_t place = 0; place < status.warning_count; place++)
        json_array_append_new(warnings, json_string(status.warning[place]));
    /* clang-format off */
    return json_pack("{s:s,s:s,s:s,s:s,s:f,s:I,s:I,s:I,s:I,s:o,s:o,s:o,s:o,s:o}",
                     "name", entry->name,
                     "loss", loss_name(status.loss.kind),
                     "input", status.input,
                     "schedule", status.schedule,
                     "seconds", (double)uv_hrtime() * 1e-9,
                     "step", (json_int_t)status.step,
                     "session", (json_int_t)status.session,
                     "features", (json_int_t)status.features,
                     "support", (json_int_t)weights.size,
                     "radius", real_or_null(status.radius),
                     "recentLoss", real_or_null(status.recent_loss),
                     "intercept", real_or_null(intercept),
                     "largest", largest,
                     "warnings", warnings);
    /* clang-format on */
}

static json_t *describe_daemon(const struct service *service)
{
    const struct storage_status *storage = &service->storage;
    return json_pack("{s:s,s:s,s:s,s:b,s:I,s:I,s:I}", "release", PACKAGE_VERSION, "kernel",
                     model_kernel_name(), "storage", storage->mode, "storageFailing",
                     storage->error.code != SAEW_OK, "uptime", (json_int_t)service->uptime,
                     "memory", (json_int_t)service->models.memory, "models",
                     (json_int_t)service->models.count);
}

static bool write_value(json_t *value, FILE *out)
{
    const bool written = value && json_dumpf(value, out, JSON_COMPACT) == 0;
    json_decref(value);
    return written;
}

static enum progress step_listing(void *state, const struct service *service, FILE *out)
{
    static const char opening[] = "{\"models\":[";
    struct listing *listing = state;
    if (listing->next == listing->count) {
        fprintf(out,
                "%s],\"matching\":%zu,\"pageSize\":%d,\"daemon\":", listing->written ? "" : opening,
                listing->matching, MODELS_A_PAGE);
        const bool written = write_value(describe_daemon(service), out);
        fputs("}\n", out);
        return written ? BODY_DONE : BODY_FAILED;
    }
    const char *name = listing->names[listing->next++];
    const struct entry *entry = registry_find(&service->models, (saew_name){name, strlen(name)});
    if (!entry)
        return BODY_GOES_ON;
    fputs(listing->written++ ? "," : opening, out);
    return write_value(describe_model(entry), out) ? BODY_GOES_ON : BODY_FAILED;
}

struct MHD_Response *live_body(const struct site *site, const char *filter, size_t skip)
{
    struct listing *listing = calloc(1, sizeof *listing);
    for (size_t place = 0; listing && place < site->service->models.count; place++) {
        const struct entry *entry = site->service->models.entries[place];
        if (strcasestr(entry->name, filter) && listing->matching++ >= skip &&
            listing->count < MODELS_A_PAGE)
            memcpy(listing->names[listing->count++], entry->name, sizeof entry->name);
    }
    return body_new(site, step_listing, listing);
}
