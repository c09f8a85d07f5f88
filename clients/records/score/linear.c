#include "linear.h"

#include <math.h>
#include <stdlib.h>

#include "base/bounds.h"
#include "clients/records/text/number.h"

enum {
    /* So many names stay in the cache. map_find() then gains nothing by fetching ahead, and it
     * hashes twice each name that has no weight, which in a sparse model is most. */
    CACHED_NAMES = 4096,
};

/* What the row being scored gives of a feature that is in a cross. */
struct cell {
    double value;
    bool given;
};

static bool read_intercepts(struct linear *model, json_t *intercept, struct map *classes)
{
    const bool many = json_is_object(intercept);
    model->outputs = many ? json_object_size(intercept) : 1;
    model->intercept = calloc(model->outputs + 1, sizeof *model->intercept);
    model->classes = many ? calloc(model->outputs + 1, sizeof *model->classes) : NULL;
    if (!model->intercept || (many && !model->classes))
        return false;
    model->intercept[0] = json_number_value(intercept);
    for (void *at = many ? json_object_iter(intercept) : NULL; at;
         at = json_object_iter_next(intercept, at)) {
        const uint32_t place = map_add_name(classes, key_of(at));
        if (place == MAP_ABSENT)
            return false;
        model->classes[place] = key_of(at);
        model->intercept[place] = json_number_value(json_object_iter_value(at));
    }
    return true;
}

static bool read_weights(struct linear *model, json_t *weights, const struct map *classes)
{
    size_t count = 0;
    for (void *at = json_object_iter(weights); at; at = json_object_iter_next(weights, at)) {
        if (map_add_name(&model->names, key_of(at)) == MAP_ABSENT)
            return false;
        count += model->classes ? json_object_size(json_object_iter_value(at)) : 1;
    }
    model->start = calloc(model->names.count + 1, sizeof *model->start);
    model->weight = calloc(count + 1, sizeof *model->weight);
    if (!model->start || !model->weight)
        return false;
    count = 0;
    for (uint32_t slot = 0; slot < model->names.count; slot++) {
        const saew_name name = map_name(&model->names, slot);
        json_t *own = json_object_getn(weights, name.text, name.length);
        if (json_is_number(own))
            model->weight[count++] = (struct linear_weight){0, json_number_value(own)};
        for (void *at = json_object_iter(own); at; at = json_object_iter_next(own, at))
            model->weight[count++] = (struct linear_weight){
                map_find_name(classes, key_of(at)), json_number_value(json_object_iter_value(at))};
        model->start[slot + 1] = count;
    }
    return true;
}

bool linear_init(struct linear *model, json_t *exported, const saew_vector *factors, bool by_index)
{
    struct map classes;
    map_init(&classes);
    map_init(&model->names);
    map_init(&model->indices);
    const saew_vector crossed = {.size = factors->size, .name = factors->name};
    model->cross_count = crossed.size / 3;
    model->crosses = calloc(crossed.size + 1, sizeof *model->crosses);
    bool made = model->crosses && (!crossed.size || map_add(&model->names, &crossed, model->crosses,
                                                            SIZE_MAX) == crossed.size);
    model->crossed = model->names.count;
    made = made && read_intercepts(model, json_object_get(exported, "intercept"), &classes) &&
           read_weights(model, json_object_get(exported, "weights"), &classes);
    uint64_t index = 0;
    for (uint32_t slot = 0; made && by_index && slot < model->names.count; slot++)
        made = index_parse(map_name(&model->names, slot), &index) &&
               map_add_index(&model->indices, index) == slot;
    map_free(&classes);
    return made;
}

void linear_free(struct linear *model)
{
    map_free(&model->names);
    map_free(&model->indices);
    free(model->classes);
    free(model->intercept);
    free(model->start);
    free(model->weight);
    free(model->crosses);
}

uint32_t *linear_find(const struct linear *model, const saew_vector *features,
                      struct linear_scratch *scratch)
{
    if (!block_reserve(&scratch->slot, features->size, sizeof(uint32_t)) ||
        !block_reserve(&scratch->cell, model->crossed, sizeof(struct cell)))
        return NULL;
    uint32_t *slot = scratch->slot.bytes;
    if (features->name && model->names.count <= CACHED_NAMES) {
        for (size_t at = 0; at < features->size; at++)
            slot[at] = map_find_name(&model->names, features->name[at]);
    } else {
        map_find(features->name ? &model->names : &model->indices, features, slot);
    }
    return slot;
}

static inline void add_feature(const struct linear *model, uint32_t slot, double value,
                               struct linear_scratch *scratch, double *margin, struct buffer *terms)
{
    for (size_t at = model->start[slot]; at < model->start[slot + 1]; at++) {
        const struct linear_weight weight = model->weight[at];
        margin[weight.output] += weight.value * value;
        scratch->met_a_weight = true;
        if (!terms || value == 0)
            continue;
        const saew_term term = {map_name(&model->names, slot), weight.output, value,
                                weight.value * value};
        buffer_append(terms, (saew_name){(const char *)&term, sizeof term});
    }
}

static int compare_terms(const void *first, const void *second)
{
    const saew_term *left = first, *right = second;
    if (left->output != right->output)
        return left->output < right->output ? -1 : 1;
    return text_compare(left->feature, right->feature);
}

/* A feature that a row repeats, as a word may be, gets one term. */
static void merge_terms(struct buffer *terms, size_t start)
{
    const size_t count = (terms->length - start) / sizeof(saew_term);
    if (count < 2)
        return;
    saew_term *term = (void *)(terms->bytes + start), *last = term;
    qsort(term, count, sizeof *term, compare_terms);
    for (size_t at = 1; at < count; at++) {
        if (compare_terms(last, &term[at])) {
            *++last = term[at];
        } else {
            last->value += term[at].value;
            last->contribution += term[at].contribution;
        }
    }
    terms->length = (size_t)((char *)(last + 1) - terms->bytes);
}

void linear_margins(const struct linear *model, const uint32_t *slot, const double *value,
                    size_t size, double offset, struct linear_scratch *scratch, double *margin,
                    struct buffer *terms)
{
    struct cell *cell = scratch->cell.bytes;
    const size_t first_term = terms ? terms->length : 0;
    for (size_t output = 0; output < model->outputs; output++)
        margin[output] = model->intercept[output] + offset;
    for (size_t at = 0; at < size; at++) {
        if (slot[at] == MAP_ABSENT)
            continue;
        add_feature(model, slot[at], value[at], scratch, margin, terms);
        if (slot[at] < model->crossed)
            cell[slot[at]] = (struct cell){cell[slot[at]].value + value[at], true};
    }
    /* A cross that the row gives itself is not added again. */
    for (size_t place = 0; place < model->cross_count; place++) {
        const uint32_t *cross = model->crosses + 3 * place;
        const double product = cell[cross[1]].value * cell[cross[2]].value;
        if (product != 0 && !cell[cross[0]].given)
            add_feature(model, cross[0],
                        fmax(-MODEL_LARGEST_VALUE, fmin(product, MODEL_LARGEST_VALUE)), scratch,
                        margin, terms);
    }
    memset(cell, 0, model->crossed * sizeof *cell);
    if (terms)
        merge_terms(terms, first_term);
}

void linear_scratch_free(struct linear_scratch *scratch)
{
    block_free(&scratch->slot);
    block_free(&scratch->cell);
}
