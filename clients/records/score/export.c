#include "export.h"

#include <stdlib.h>

#include "clients/records/text/number.h"

json_t *export_estimate(json_t *head, const char *loss, double intercept,
                        const saew_vector *weights)
{
    json_t *by_feature = json_object();
    int failed = json_object_set_new(head, "loss", json_string(loss));
    if (weights->size)
        failed |=
            json_object_set_new(head, "coordinates", json_string(weights->name ? "name" : "index"));
    failed |= json_object_set_new(head, "intercept", json_real(intercept));
    for (size_t i = 0; i < weights->size; i++) {
        char digits[INDEX_DIGITS];
        const saew_name name = feature_name(weights, i, digits);
        failed |=
            json_object_setn_new(by_feature, name.text, name.length, json_real(weights->value[i]));
    }
    failed |= json_object_set_new(head, "weights", by_feature);
    if (!failed)
        return head;
    json_decref(head);
    return NULL;
}

static json_t *json_of_feature(const saew_vector *entries, size_t at)
{
    char digits[INDEX_DIGITS];
    const saew_name name = feature_name(entries, at, digits);
    return json_stringn(name.text, name.length);
}

json_t *export_with_factors(json_t *exported, const saew_vector *factors)
{
    if (!factors->size)
        return exported;
    json_t *by_cross = json_object();
    int failed = 0;
    for (size_t at = 0; at + 2 < factors->size; at += 3) {
        char digits[INDEX_DIGITS];
        const saew_name name = feature_name(factors, at, digits);
        failed |= json_object_setn_new(
            by_cross, name.text, name.length,
            json_pack("[oo]", json_of_feature(factors, at + 1), json_of_feature(factors, at + 2)));
    }
    failed |= json_object_set_new(exported, "factors", by_cross);
    if (!failed)
        return exported;
    json_decref(exported);
    return NULL;
}

json_t *export_parse_schema(const char *text)
{
    json_t *schema = json_loads(text, 0, NULL);
    if (json_is_object(schema))
        return schema;
    json_decref(schema);
    return NULL;
}

/* Takes `value`, and files it under the feature of entry `at`, and there under `class` if given. */
static int set_cell(json_t *by_feature, const saew_vector *weights, size_t at,
                    const saew_name *class, json_t *value)
{
    char digits[INDEX_DIGITS];
    const saew_name name = feature_name(weights, at, digits);
    if (!class)
        return json_object_setn_new(by_feature, name.text, name.length, value);
    if (!json_object_getn(by_feature, name.text, name.length))
        json_object_setn_new(by_feature, name.text, name.length, json_object());
    return json_object_setn_new(json_object_getn(by_feature, name.text, name.length), class->text,
                                class->length, value);
}

json_t *export_by_class(json_t *exported, const saew_classes *classes, const saew_vector *weights)
{
    json_t *intercepts = json_object(), *by_feature = json_object();
    int failed = 0;
    for (size_t k = 0, at = 0; k < classes->count; k++) {
        const saew_name *own = &classes->name[k];
        failed |= json_object_setn_new(intercepts, own->text, own->length,
                                       json_real(classes->intercept[k]));
        for (const size_t end = at + classes->size[k]; at < end; at++)
            failed |= set_cell(by_feature, weights, at, own, json_real(weights->value[at]));
    }
    failed |= json_object_set_new(exported, "intercept", intercepts);
    failed |= json_object_set_new(exported, "weights", by_feature);
    if (!failed)
        return exported;
    json_decref(exported);
    return NULL;
}

json_t *export_with_detail(json_t *exported, const saew_classes *classes,
                           const saew_vector *weights, const saew_detail *detail)
{
    json_t *intervals = json_object(), *importance = json_object();
    int failed = 0;
    for (size_t k = 0, at = 0; k < (classes->count ? classes->count : 1); k++) {
        const saew_name *own = classes->count ? &classes->name[k] : NULL;
        for (const size_t end = own ? at + classes->size[k] : weights->size; at < end; at++) {
            failed |= set_cell(
                intervals, weights, at, own,
                json_pack("[o?o?]", json_real(detail->low[at]), json_real(detail->high[at])));
            failed |= set_cell(importance, weights, at, own, json_real(detail->importance[at]));
        }
    }
    failed |= json_object_set_new(exported, "intervals", intervals);
    failed |= json_object_set_new(exported, "importance", importance);
    if (!failed)
        return exported;
    json_decref(exported);
    return NULL;
}

json_t *export_reply(const saew_reply *estimate)
{
    json_t *head =
        json_pack("{ss sI sI sI so* so* so* so*}", "model", estimate->model, "version",
                  (json_int_t)estimate->version, "step", (json_int_t)estimate->step, "session",
                  (json_int_t)estimate->session, "radius", json_real(estimate->radius), "tau",
                  json_real(estimate->tau), "recent_loss", json_real(estimate->recent_loss),
                  "dropped", estimate->dropped ? json_true() : NULL);
    json_t *exported =
        export_estimate(head, estimate->loss, estimate->intercept, &estimate->vector);
    if (*estimate->link)
        json_object_set_new(exported, "link", json_string(estimate->link));
    exported = export_with_factors(exported, &estimate->factors);
    if (estimate->classes.size)
        exported = export_by_class(exported, &estimate->classes, &estimate->vector);
    json_object_set_new(exported, "layout", export_parse_schema(estimate->schema));
    return exported;
}

/* Whether it is a number, or for many classes {CLASS: NUMBER} with classes that the export has. */
static bool is_weight(const loaded_export *loaded, json_t *weight)
{
    if (!loaded->classes)
        return json_is_number(weight);
    for (void *at = json_object_iter(weight); at; at = json_object_iter_next(weight, at))
        if (!json_is_number(json_object_iter_value(at)) ||
            !json_object_get(loaded->classes, json_object_iter_key(at)))
            return false;
    return json_is_object(weight);
}

static int read_intercept(loaded_export *loaded, json_t *intercept, saew_error *error)
{
    loaded->classes = loss_entry(loaded->loss)->many_classes ? intercept : NULL;
    loaded->intercept = json_number_value(intercept);
    if (!is_weight(loaded, intercept) || json_object_size(intercept) > MODEL_MOST_CLASSES)
        return error_set(error, SAEW_INVALID, "'intercept' is not a number%s",
                         loaded->classes ? " for each class" : "");
    return SAEW_OK;
}

static int read_weights(loaded_export *loaded, json_t *weights, saew_error *error)
{
    const size_t size = json_object_size(weights);
    double *values = calloc(size + 1, sizeof *values);
    uint64_t *indices = calloc(size + 1, sizeof *indices);
    saew_name *names = calloc(size + 1, sizeof *names);
    loaded->weights = (saew_vector){size, values, indices, names};
    if (!values || !indices || !names)
        return error_no_memory(error);
    bool numbered = true;
    size_t i = 0;
    for (void *at = json_object_iter(weights); at; at = json_object_iter_next(weights, at), i++) {
        const char *key = json_object_iter_key(at);
        if (!is_weight(loaded, json_object_iter_value(at)))
            return error_set(error, SAEW_INVALID, "the weight of '%s' is not a number%s", key,
                             loaded->classes ? " for each of some classes" : "");
        values[i] = json_number_value(json_object_iter_value(at));
        names[i] = (saew_name){key, json_object_iter_key_len(at)};
        numbered = numbered && index_parse(names[i], &indices[i]);
    }
    const char *coordinates = json_string_value(json_object_get(loaded->json, "coordinates"));
    loaded->by_index = numbered && !(coordinates && !strcmp(coordinates, "name"));
    return SAEW_OK;
}

static int compile(loaded_export *loaded, saew_error *error)
{
    json_t *tasks = loaded->task ? json_object_get(loaded->json, "tasks") : NULL;
    loaded->models = calloc(json_object_size(tasks) + 1, sizeof *loaded->models);
    map_init(&loaded->tasks);
    bool compiled = loaded->models != NULL;
    if (compiled && !tasks)
        compiled = linear_init(&loaded->models[loaded->model_count++], loaded->json,
                               &loaded->products.listed, loaded->by_index);
    for (void *at = json_object_iter(tasks); at && compiled; at = json_object_iter_next(tasks, at))
        compiled = linear_init(&loaded->models[loaded->model_count++], json_object_iter_value(at),
                               &loaded->products.listed, loaded->by_index) &&
                   map_add_name(&loaded->tasks, key_of(at)) != MAP_ABSENT;
    return compiled ? SAEW_OK : error_no_memory(error);
}

int export_choose(const loaded_export *loaded, saew_name task, const struct linear **model,
                  saew_error *error)
{
    const uint32_t slot = loaded->task ? map_find_name(&loaded->tasks, task) : 0;
    if (slot == MAP_ABSENT)
        return error_set(error, SAEW_INVALID,
                         "the task '%.*s' is unknown: tuning had no row with it in \"%s\"",
                         QUOTED(task), loaded->task);
    *model = &loaded->models[slot];
    return SAEW_OK;
}

int export_adopt(loaded_export *loaded, json_t *json, saew_error *error)
{
    loaded->json = json;
    const char *loss = NULL, *link = link_choice(LINK_AUTO);
    json_t *weights = NULL, *intercept = NULL;
    json_error_t problem;
    if (json_unpack_ex(loaded->json, &problem, 0, "{so ss so s?F s?s}", "weights", &weights, "loss",
                       &loss, "intercept", &intercept, "tau", &loaded->loss.tau, "link",
                       &link) != 0)
        return error_set(error, SAEW_INVALID, "%s", problem.text);
    if (!loss_from_name(loss, &loaded->loss.kind))
        return error_set(error, SAEW_INVALID, "unknown loss '%s'", loss);
    size_t place = 0;
    if (!choices_find(link_choice, link, &place) ||
        !link_is_allowed((enum link_kind)place, loaded->loss))
        return error_set(error, SAEW_INVALID, "'%s' is no link of the %s loss", link, loss);
    loaded->link = (enum link_kind)place;
    if (!json_is_object(weights))
        return error_set(error, SAEW_INVALID, "'weights' is not an object");
    int code = read_intercept(loaded, intercept, error);
    if (!code)
        code = read_weights(loaded, weights, error);
    if (!code)
        code = products_load(&loaded->products, json, loaded->by_index, error);
    return code ? code : compile(loaded, error);
}

static bool is_model(const json_t *model)
{
    json_t *weights = json_object_get(model, "weights");
    for (void *at = json_object_iter(weights); at; at = json_object_iter_next(weights, at))
        if (!json_is_number(json_object_iter_value(at)))
            return false;
    return json_is_object(weights) && json_is_number(json_object_get(model, "intercept"));
}

/* Checks each task's model, and gives the export `weights` with every feature that they have. */
static int gather_tasks(json_t *exported, saew_error *error)
{
    json_t *tasks = json_object_get(exported, "tasks"), *all = json_object(), *model;
    const char *task;
    if (json_object_set_new(exported, "weights", all) ||
        json_object_set_new(exported, "intercept", json_real(0)))
        return error_no_memory(error);
    json_object_foreach(tasks, task, model)
    {
        if (!is_model(model))
            return error_set(error, SAEW_INVALID,
                             "task '%s' needs numbers for its intercept and weights", task);
        if (json_object_update_missing(all, json_object_get(model, "weights")))
            return error_no_memory(error);
    }
    return SAEW_OK;
}

int export_take(loaded_export *loaded, json_t *json, const json_error_t *problem, const char *name,
                saew_error *error)
{
    loaded->json = json;
    if (json_object_get(json, "filter"))
        return error_set(error, SAEW_INVALID, "%s has a wavelet's filter, and no model", name);
    const bool has_tasks = json_object_get(json, "tasks") && !json_object_get(json, "weights");
    if (has_tasks && loaded->takes_tasks)
        loaded->task = json_string_value(json_object_get(json, "task"));
    if (has_tasks && !loaded->task)
        return error_set(error, SAEW_INVALID,
                         "%s has a model for each task; choose one with tune's --export-task",
                         name);
    int code = json ? SAEW_OK
                    : error_set(error, SAEW_INVALID, "line %d: %s", problem->line, problem->text);
    if (!code && has_tasks)
        code = gather_tasks(json, error);
    if (!code)
        code = export_adopt(loaded, json, error);
    if (code == SAEW_INVALID)
        return error_wrap(error, code, "%s is not what get, fit or tune print with --json", name);
    return code;
}

void export_free(loaded_export *loaded)
{
    json_decref(loaded->json);
    while (loaded->model_count)
        linear_free(&loaded->models[--loaded->model_count]);
    free(loaded->models);
    map_free(&loaded->tasks);
    products_free(&loaded->products);
    free((void *)loaded->weights.value);
    free((void *)loaded->weights.index);
    free((void *)loaded->weights.name);
}

void export_guide_reader(const loaded_export *loaded, struct reader_options *options)
{
    const json_t *schema = json_object_get(loaded->json, "layout");
    options->schema = json_is_object(schema) ? schema : NULL;
    options->task = loaded->task;
    const saew_vector *inputs = &loaded->products.inputs;
    options->known = loaded->by_index ? NULL : inputs->size ? inputs : &loaded->weights;
    options->known_classes = loaded->classes;
}
