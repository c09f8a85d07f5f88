#include "margins.h"

#include <inttypes.h>

#include "connection.h"
#include "output.h"

int margins_match(const loaded_export *model, const row_source *source, saew_error *error)
{
    return source_match(source, model->by_index ? field_text(model->json, "coordinates") : "name",
                        error);
}

int margins_choose_task(loaded_export *model, const struct reader_batch *batch, size_t row,
                        saew_error *error)
{
    if (!model->task)
        return SAEW_OK;
    const saew_name task = batch->task[row];
    const json_t *own =
        json_object_getn(json_object_get(model->json, "tasks"), task.text, task.length);
    model->intercept = json_number_value(json_object_get(own, "intercept"));
    if (own && !json_object_set(model->json, "weights", json_object_get(own, "weights")))
        return SAEW_OK;
    return error_set(error, SAEW_INVALID,
                     "line %" PRIu64
                     ": the task '%.*s' is unknown: tuning had no row with it in \"%s\"",
                     batch->line[row], (int)task.length, task.text, model->task);
}

double margin_of_row(loaded_export *model, const struct reader_batch *batch, size_t row)
{
    const saew_matrix *x = &batch->examples.x;
    const json_t *weights = json_object_get(model->json, "weights");
    const bool has_crosses = model->products.listed.size;
    double margin = model->intercept + (batch->extras.offset ? batch->extras.offset[row] : 0);
    for (size_t at = x->indptr[row]; at < x->indptr[row + 1]; at++) {
        char digits[INDEX_DIGITS];
        const saew_name name = feature_name(&x->entries, at, digits);
        const double weight = json_number_value(json_object_getn(weights, name.text, name.length));
        model->met_a_weight |= weight != 0;
        margin += weight * x->entries.value[at];
        if (has_crosses)
            products_note(&model->products, name, x->entries.value[at]);
    }
    const double crosses = has_crosses ? products_end_row(&model->products) : 0;
    model->met_a_weight |= crosses != 0;
    return margin + crosses;
}

static void add_by_class(const loaded_export *model, json_t *weights, double factor, double *margin)
{
    for (void *at = json_object_iter(weights); at; at = json_object_iter_next(weights, at)) {
        const json_t *place = json_object_get(model->class_places, json_object_iter_key(at));
        margin[json_integer_value(place)] += factor * json_number_value(json_object_iter_value(at));
    }
}

void margins_by_class(loaded_export *model, const saew_matrix *x, size_t row, double *margin)
{
    const json_t *weights = json_object_get(model->json, "weights");
    memset(margin, 0, json_object_size(model->classes) * sizeof *margin);
    add_by_class(model, model->classes, 1, margin);
    for (size_t at = x->indptr[row]; at < x->indptr[row + 1]; at++) {
        char digits[INDEX_DIGITS];
        const saew_name name = feature_name(&x->entries, at, digits);
        json_t *own = json_object_getn(weights, name.text, name.length);
        add_by_class(model, own, x->entries.value[at], margin);
        model->met_a_weight |= own != NULL;
    }
}

void margins_warn_if_unmet(const loaded_export *model)
{
    if (model->weights.size && !model->met_a_weight)
        note("warning: no row has any of the model's features");
}
