/* The JSON that the live page asks for every second. It is the page's own, not an interface. */
#include <jansson.h>
#include <math.h>
#include <stdlib.h>

#include "daemon/base/names.h"
#include "daemon/base/units.h"
#include "daemon/http/body.h"
#include "daemon/http/history.h"
#include "daemon/http/ranking.h"

enum {
    MODELS_A_PAGE = 12,
    WEIGHTS_A_PAGE = 100,
    WEIGHTS_A_CARD = 10,
    LONGEST_READ_SCHEMA = 256 << 10, /* which takes a few milliseconds to parse */
};

/* Which of a model's weights to show. */
struct choice {
    saew_name filter;
    saew_name class; /* all of them, if there is no such class */
    size_t skip, most;
};

struct listing {
    bool one_model; /* then it is the weights that are searched and counted, and not the models */
    struct choice choice;
    size_t matching;
    size_t count;
    size_t next;
    size_t written;
    char names[MODELS_A_PAGE][LONGEST_MODEL_NAME + 1];
    char text[]; /* of the filter and the class */
};

struct estimate {
    saew_vector weights;
    saew_detail detail;
    saew_classes classes;
    double intercept;
};

static json_t *real_or_null(double value)
{
    return isfinite(value) ? json_real(value) : json_null();
}

static json_t *describe_name(saew_name name)
{
    return json_stringn(name.text, name.length);
}

/* An index goes as text, since JavaScript's numbers stop being exact at 2^53. */
static json_t *describe_feature(const struct estimate *estimate, size_t place)
{
    char digits[INDEX_DIGITS];
    return describe_name(feature_name(&estimate->weights, place, digits));
}

static saew_name class_of(const saew_classes *classes, size_t place)
{
    size_t k = 0;
    while (place >= classes->size[k])
        place -= classes->size[k++];
    return classes->name[k];
}

static json_t *describe_weight(const struct estimate *estimate, size_t place)
{
    const saew_classes *classes = &estimate->classes;
    /* clang-format off */
    return json_pack("{s:o,s:o,s:o,s:o,s:o,s:o}",
                     "feature", describe_feature(estimate, place),
                     "class", classes->count ? describe_name(class_of(classes, place)) : json_null(),
                     "value", real_or_null(estimate->weights.value[place]),
                     "low", real_or_null(estimate->detail.low[place]),
                     "high", real_or_null(estimate->detail.high[place]),
                     "importance", real_or_null(estimate->detail.importance[place]));
    /* clang-format on */
}

static json_t *describe_ranking(const struct estimate *estimate, const struct ranking *ranking,
                                size_t *matching)
{
    size_t places[WEIGHTS_A_PAGE];
    size_t count = 0;
    if (!rank_weights(ranking, places, &count, matching))
        return NULL;
    json_t *list = json_array();
    for (size_t rank = 0; rank < count; rank++)
        json_array_append_new(list, describe_weight(estimate, places[rank]));
    return list;
}

static json_t *describe_chosen(const struct estimate *estimate, const struct choice *choice,
                               size_t *matching)
{
    struct ranking ranking = {.weights = &estimate->weights,
                              .importance = estimate->detail.importance,
                              .end = estimate->weights.size,
                              .filter = choice->filter,
                              .skip = choice->skip,
                              .most = choice->most};
    const saew_classes *classes = &estimate->classes;
    for (size_t k = 0, first = 0; choice->class.text && k < classes->count;
         first += classes->size[k++])
        if (classes->name[k].length == choice->class.length &&
            !memcmp(classes->name[k].text, choice->class.text, choice->class.length)) {
            ranking.first = first;
            ranking.end = first + classes->size[k];
        }
    return describe_ranking(estimate, &ranking, matching);
}

static double greatest_importance(const struct estimate *estimate)
{
    double greatest = 0;
    for (size_t place = 0; place < estimate->weights.size; place++)
        greatest = fmax(greatest, estimate->detail.importance[place]);
    return greatest;
}

static json_t *describe_classes(const saew_classes *classes)
{
    json_t *list = json_array();
    for (size_t k = 0; k < classes->count; k++)
        json_array_append_new(list, json_pack("{s:o,s:o}", "name", describe_name(classes->name[k]),
                                              "intercept", real_or_null(classes->intercept[k])));
    return list;
}

/* What the schema says is predicted, if anything. */
static json_t *describe_target(const saew_model *model)
{
    const saew_name text = model_schema(model);
    json_t *schema = text.length && text.length <= LONGEST_READ_SCHEMA
                         ? json_loadb(text.text, text.length, 0, NULL)
                         : NULL;
    json_t *column = json_object_get(schema, "target");
    json_t *target = json_pack("{s:O*,s:O*,s:O*}", "column",
                               column ? column : json_object_get(schema, "target_name"), "positive",
                               json_object_get(schema, "positive"), "negative",
                               json_object_get(schema, "negative"));
    json_decref(schema);
    return target;
}

static json_t *describe_model(const struct entry *entry, struct listing *listing)
{
    struct estimate estimate;
    if (saew_model_classes(entry->model, &estimate.classes, NULL) ||
        saew_model_estimate_with(entry->model, &estimate.weights, &estimate.intercept,
                                 &estimate.detail, NULL))
        return NULL;
    size_t matching = 0;
    json_t *weights = describe_chosen(&estimate, &listing->choice, &matching);
    if (listing->one_model)
        listing->matching = matching;
    struct model_status status;
    model_status(entry->model, &status);
    json_t *warnings = json_array();
    for (size_t place = 0; place < status.warning_count; place++)
        json_array_append_new(warnings, json_string(status.warning[place]));
    /* clang-format off */
    return json_pack("{s:s,s:s,s:o,s:s?,s:s,s:s,s:f,s:I,s:I,s:I,s:I,s:I,"
                     "s:I,s:b,s:o,s:o,s:o,s:o,s:o,s:o,s:o,s:o,s:o*,s:o}",
                     "name", entry->name,
                     "loss", loss_name(status.loss.kind),
                     "tau", real_or_null(loss_entry(status.loss)->has_tau ? status.loss.tau : NAN),
                     "link", status.link == LINK_AUTO ? NULL : link_choice(status.link),
                     "input", status.input,
                     "schedule", status.schedule,
                     "seconds", (double)uv_hrtime() / SECOND,
                     "step", (json_int_t)status.step,
                     "session", (json_int_t)status.session,
                     "features", (json_int_t)status.features,
                     "support", (json_int_t)estimate.weights.size,
                     "classCount", (json_int_t)estimate.classes.count,
                     "setbacks", (json_int_t)status.setbacks,
                     "twoClasses", loss_entry(status.loss)->two_classes,
                     "target", describe_target(entry->model),
                     "constantLoss", real_or_null(status.constant_loss),
                     "radius", real_or_null(status.radius),
                     "recentLoss", real_or_null(status.recent_loss),
                     "baselineLoss", real_or_null(status.baseline_loss),
                     "intercept", real_or_null(estimate.intercept),
                     "greatestImportance", real_or_null(greatest_importance(&estimate)),
                     "weights", weights,
                     "classes", listing->one_model ? describe_classes(&estimate.classes) : NULL,
                     "warnings", warnings);
    /* clang-format on */
}

static json_t *describe_daemon(const struct service *service)
{
    const struct storage_status *storage = &service->storage;
    /* clang-format off */
    return json_pack("{s:s,s:s,s:s,s:b,s:I,s:I,s:I,s:o?,s:b}",
                     "release", PACKAGE_VERSION,
                     "kernel", model_kernel_name(),
                     "storage", storage->mode,
                     "storageFailing", storage->error.code != SAEW_OK,
                     "uptime", (json_int_t)service->uptime,
                     "memory", (json_int_t)service->models.memory,
                     "models", (json_int_t)service->models.count,
                     "listen", json_string(service->listen_endpoint),
                     "needsKey", service->config->key != NULL);
    /* clang-format on */
}

/* Writes an object without its braces, and frees it. */
static bool write_fields(json_t *object, FILE *out)
{
    const bool written = object && json_dumpf(object, out, JSON_COMPACT | JSON_EMBED) == 0;
    json_decref(object);
    return written;
}

static enum progress step_listing(void *state, const struct service *service, FILE *out)
{
    static const char opening[] = "{\"models\":[";
    struct listing *listing = state;
    if (listing->next == listing->count) {
        fprintf(out, "%s],\"matching\":%zu,\"pageSize\":%d,\"daemon\":{",
                listing->written ? "" : opening, listing->matching,
                listing->one_model ? WEIGHTS_A_PAGE : MODELS_A_PAGE);
        const bool written = write_fields(describe_daemon(service), out);
        fputs("}}\n", out);
        return written ? BODY_DONE : BODY_FAILED;
    }
    struct entry *entry = registry_find(&service->models, name_of(listing->names[listing->next++]));
    if (!entry)
        return BODY_GOES_ON;
    const uint64_t now = uv_hrtime();
    history_update(entry, now);
    fprintf(out, "%s{\"history\":", listing->written++ ? "," : opening);
    history_write(entry->history, now, out);
    fputc(',', out);
    const bool written = write_fields(describe_model(entry, listing), out);
    fputc('}', out);
    return written ? BODY_GOES_ON : BODY_FAILED;
}

static void list_model(struct listing *listing, const struct entry *entry)
{
    memcpy(listing->names[listing->count++], entry->name, sizeof entry->name);
}

static void list_matches(struct listing *listing, const struct registry *models,
                         const struct live_query *query, enum match match)
{
    for (size_t place = 0; place < models->count; place++)
        if (match_name(name_of(models->entries[place]->name), name_of(query->filter)) == match &&
            listing->matching++ >= query->skip && listing->count < MODELS_A_PAGE)
            list_model(listing, models->entries[place]);
}

struct MHD_Response *live_body(const struct site *site, const struct live_query *query)
{
    const struct registry *models = &site->service->models;
    const size_t length = strlen(query->filter);
    const size_t class_length = query->class ? strlen(query->class) : 0;
    struct listing *listing = calloc(1, sizeof *listing + length + class_length);
    if (!listing)
        return NULL;
    listing->one_model = *query->model;
    if (listing->one_model) {
        memcpy(listing->text, query->filter, length);
        const char *class =
            query->class ? memcpy(listing->text + length, query->class, class_length) : NULL;
        listing->choice = (struct choice){
            {listing->text, length}, {class, class_length}, query->skip, WEIGHTS_A_PAGE};
        const struct entry *entry = registry_find(models, name_of(query->model));
        if (entry)
            list_model(listing, entry);
    } else {
        listing->choice = (struct choice){.most = WEIGHTS_A_CARD};
        list_matches(listing, models, query, MATCH_WHOLE);
        list_matches(listing, models, query, MATCH_PART);
    }
    return body_new(site, step_listing, listing);
}
