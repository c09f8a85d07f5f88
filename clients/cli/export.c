#include "export.h"

#include <errno.h>
#include <stdlib.h>

#include "command.h"
#include "output.h"

enum {
    INDEX_DIGITS = 20,
};

/* What the file calls entry `at`. An index is written into `digits`. */
static saew_name feature_name(const saew_vector *entries, size_t at, char digits[INDEX_DIGITS])
{
    if (entries->name)
        return entries->name[at];
    uint64_t index = entries->index ? entries->index[at] : at;
    char *first = digits + INDEX_DIGITS;
    do {
        *--first = (char)('0' + index % 10);
        index /= 10;
    } while (index);
    return (saew_name){first, (size_t)(digits + INDEX_DIGITS - first)};
}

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

json_t *export_parse_schema(const char *text)
{
    json_t *schema = json_loads(text, 0, NULL);
    if (json_is_object(schema))
        return schema;
    json_decref(schema);
    return NULL;
}

void export_warn_if_empty(size_t weights)
{
    if (!weights)
        note("warning: no feature has a weight, so every row gets the same prediction; check "
             "--target and how the columns were read, or give more rows");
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
    json_object_set_new(exported, "layout", export_parse_schema(estimate->schema));
    return exported;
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
        if (!json_is_number(json_object_iter_value(at)))
            return error_set(error, SAEW_INVALID, "the weight of '%s' is not a number", key);
        values[i] = json_number_value(json_object_iter_value(at));
        names[i] = (saew_name){key, json_object_iter_key_len(at)};
        numbered = numbered && strlen(key) == names[i].length && parse_count(key, &indices[i]);
    }
    const char *coordinates = json_string_value(json_object_get(loaded->json, "coordinates"));
    loaded->by_index = numbered && !(coordinates && !strcmp(coordinates, "name"));
    return SAEW_OK;
}

int export_adopt(loaded_export *loaded, json_t *json, saew_error *error)
{
    loaded->json = json;
    const char *loss = NULL;
    json_t *weights = NULL;
    json_error_t problem;
    if (json_unpack_ex(loaded->json, &problem, 0, "{so ss sF s?F}", "weights", &weights, "loss",
                       &loss, "intercept", &loaded->intercept, "tau", &loaded->loss.tau) != 0)
        return error_set(error, SAEW_INVALID, "%s", problem.text);
    if (!loss_from_name(loss, &loaded->loss.kind))
        return error_set(error, SAEW_INVALID, "unknown loss '%s'", loss);
    if (!json_is_object(weights))
        return error_set(error, SAEW_INVALID, "'weights' is not an object");
    return read_weights(loaded, weights, error);
}

int export_load(loaded_export *loaded, const char *path, saew_error *error)
{
    FILE *file = fopen(path, "re");
    if (!file)
        return error_set(error, SAEW_INVALID, "cannot open %s: %s", path, strerror(errno));
    json_error_t problem;
    json_t *json = json_loadf(file, JSON_REJECT_DUPLICATES, &problem);
    fclose(file);
    if (json_object_get(json, "tasks") && !json_object_get(json, "weights")) {
        json_decref(json);
        return error_set(error, SAEW_INVALID,
                         "%s has a model for each task; choose one with tune's --export-task",
                         path);
    }
    const int code =
        json ? export_adopt(loaded, json, error)
             : error_set(error, SAEW_INVALID, "line %d: %s", problem.line, problem.text);
    if (code == SAEW_INVALID)
        return error_wrap(error, code, "%s is not what get, fit or tune print with --json", path);
    return code;
}

void export_free(loaded_export *loaded)
{
    json_decref(loaded->json);
    free((void *)loaded->weights.value);
    free((void *)loaded->weights.index);
    free((void *)loaded->weights.name);
}

double export_weight(const loaded_export *loaded, const saew_vector *entries, size_t at)
{
    char digits[INDEX_DIGITS];
    const saew_name name = feature_name(entries, at, digits);
    const json_t *weights = json_object_get(loaded->json, "weights");
    return json_number_value(json_object_getn(weights, name.text, name.length));
}

void export_guide_reader(const loaded_export *loaded, struct reader_options *options)
{
    const json_t *schema = json_object_get(loaded->json, "layout");
    options->schema = json_is_object(schema) ? schema : NULL;
    options->known = loaded->by_index ? NULL : &loaded->weights;
}
