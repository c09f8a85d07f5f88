#include "sum.h"

#include <math.h>
#include <stdlib.h>

#include "base/bounds.h"
#include "base/error.h"
#include "base/row_builder.h"

struct sum_row {
    size_t end;   /* of its entries */
    double label; /* or its class's slot */
    double weight, offset;
};

void sums_init(struct sums *sums)
{
    *sums = (struct sums){0};
    STAILQ_INIT(&sums->closed);
    STAILQ_INIT(&sums->spare);
}

void sums_remove_oldest(struct sums *sums)
{
    struct sum *oldest = STAILQ_FIRST(&sums->closed);
    STAILQ_REMOVE_HEAD(&sums->closed, next);
    STAILQ_INSERT_HEAD(&sums->spare, oldest, next);
    sums->count--;
    sums->entries -= oldest->entries;
}

void sums_discard(struct sums *sums)
{
    STAILQ_CONCAT(&sums->spare, &sums->closed);
    if (sums->open)
        STAILQ_INSERT_HEAD(&sums->spare, sums->open, next);
    sums->open = NULL;
    sums->count = sums->entries = sums->step = 0;
}

void sums_destroy(struct sums *sums)
{
    sums_discard(sums);
    for (struct sum *sum = STAILQ_FIRST(&sums->spare), *next = NULL; sum; sum = next) {
        next = STAILQ_NEXT(sum, next);
        struct block *blocks[] = {&sum->row,    &sum->slot,   &sum->value,   &sum->class_slot,
                                  &sum->weight, &sum->margin, &sum->gradient};
        for (size_t k = 0; k < sizeof blocks / sizeof(struct block *); k++)
            block_free(blocks[k]);
        keys_free(&sum->features);
        keys_free(&sum->classes);
        free(sum);
    }
}

bool sums_open(struct sums *sums, saew_loss *loss, void *context, bool named)
{
    struct sum *sum = STAILQ_FIRST(&sums->spare);
    if (sum)
        STAILQ_REMOVE_HEAD(&sums->spare, next);
    else if (!(sum = calloc(1, sizeof *sum)))
        return false;
    keys_clear(&sum->features);
    keys_clear(&sum->classes);
    sum->features.named = named;
    sum->classes.named = true;
    sum->loss = loss;
    sum->context = context;
    sum->rows = sum->entries = 0;
    sum->asked = sum->has_point = false;
    sums->open = sum;
    return true;
}

bool sums_close(struct sums *sums)
{
    struct sum *sum = sums->open;
    sum->order = keys_sort(&sum->features);
    if (!sum->order || !keys_list(&sum->features, sum->order, &sum->at))
        return false;
    STAILQ_INSERT_TAIL(&sums->closed, sum, next);
    sums->count++;
    sums->entries += sum->entries;
    sum->step = sums->step;
    sums->step += sum->rows;
    sums->open = NULL;
    return true;
}

bool sum_add_row(struct sum *sum, const saew_examples *examples, const saew_extras *extras,
                 size_t row)
{
    const saew_vector *entries = &examples->x.entries;
    const size_t first = matrix_row_start(&examples->x, row);
    const size_t size = matrix_row_start(&examples->x, row + 1) - first;
    const size_t end = sum->entries + size;
    uint32_t class_slot = 0;
    if (!block_reserve(&sum->row, sum->rows + 1, sizeof(struct sum_row)) ||
        !block_reserve(&sum->slot, end, sizeof(uint32_t)) ||
        !block_reserve(&sum->value, end, sizeof(double)) ||
        !keys_add(&sum->features, entries, first, size,
                  (uint32_t *)sum->slot.bytes + sum->entries) ||
        (extras->classes && !keys_add(&sum->classes, &(saew_vector){.name = extras->classes},
                                      (size_t)examples->y[row], 1, &class_slot)))
        return false;
    if (size)
        memcpy((double *)sum->value.bytes + sum->entries, entries->value + first,
               size * sizeof(double));
    ((struct sum_row *)sum->row.bytes)[sum->rows++] = (struct sum_row){
        end, extras->classes ? class_slot : examples->y[row],
        (examples->weight ? examples->weight[row] : 1) * (extras->count ? extras->count[row] : 1),
        extras->offset ? extras->offset[row] : 0};
    sum->entries = end;
    return true;
}

/* Lists the point's classes and then the new ones, and makes each label a place in that list. */
static int list_outputs(struct sum *sum, const saew_classes *known, saew_error *error)
{
    const size_t most = known->count + sum->classes.count;
    if (!block_reserve(&sum->class_slot, 2 * most, sizeof(uint32_t)) ||
        !keys_add(&sum->classes, &(saew_vector){.name = known->name}, 0, known->count,
                  sum->class_slot.bytes))
        return error_no_memory(error);
    uint32_t *slot = sum->class_slot.bytes, *place = slot + most;
    memset(place, UINT8_MAX, most * sizeof *place);
    for (uint32_t k = 0; k < known->count; k++)
        place[slot[k]] = k;
    sum->outputs = known->count;
    for (uint32_t own = 0; own < sum->classes.count; own++) {
        if (place[own] == UINT32_MAX) {
            place[own] = (uint32_t)sum->outputs;
            slot[sum->outputs++] = own;
        }
    }
    if (sum->outputs != sum->classes.count)
        return error_set(error, SAEW_MALFORMED, "the daemon sent a class twice");
    struct sum_row *rows = sum->row.bytes;
    for (size_t row = 0; row < sum->rows; row++)
        rows[row].label = place[(size_t)rows[row].label];
    return SAEW_OK;
}

int sum_take_point(struct sum *sum, const saew_reply *point, saew_error *error)
{
    const size_t size = sum->at.size;
    const bool has_classes = sum->classes.count > 0;
    if (has_classes != (point->classes.intercept != NULL))
        return error_set(error, SAEW_CONFLICT,
                         has_classes ? "classes are for the multinomial loss only"
                                     : "a gradient of the multinomial loss needs classes");
    if (point->vector.size != size || point->classes.size)
        return error_set(error, SAEW_MALFORMED, "the daemon sent a point of the wrong size");
    sum->outputs = 1;
    const int code = has_classes ? list_outputs(sum, &point->classes, error) : SAEW_OK;
    if (code)
        return code;
    if (!block_reserve(&sum->weight, sum->outputs * (1 + size), sizeof(double)))
        return error_no_memory(error);
    /* A class that the point does not have yet starts at 0. */
    double *weight = memset(sum->weight.bytes, 0, sum->outputs * (1 + size) * sizeof *weight);
    for (size_t k = 0; k < (has_classes ? point->classes.count : 1); k++, weight += 1 + size) {
        weight[0] = has_classes ? point->classes.intercept[k] : point->intercept;
        for (size_t i = 0; i < size; i++)
            weight[1 + sum->order[i]] = point->vector.value[k * size + i];
    }
    sum->version = point->version;
    sum->has_point = true;
    return SAEW_OK;
}

static void find_margins(struct sum *sum, size_t output)
{
    const struct sum_row *rows = sum->row.bytes;
    const uint32_t *slot = sum->slot.bytes;
    const double *value = sum->value.bytes;
    const double *weight = (double *)sum->weight.bytes + output * (1 + sum->at.size);
    for (size_t row = 0, at = 0; row < sum->rows; row++) {
        double margin = weight[0] + rows[row].offset;
        for (; at < rows[row].end; at++)
            margin += value[at] * weight[1 + slot[at]];
        ((double *)sum->margin.bytes)[row * sum->outputs + output] = margin;
    }
}

/* An exponential loss can be far steeper at an early point than a daemon accepts. NaN stays, to be
 * refused. */
static double within_bounds(double value)
{
    return fabs(value) > MODEL_LARGEST_VALUE ? copysign(MODEL_LARGEST_VALUE, value) : value;
}

/* It adds up in the place of the output's point. */
static void add_up(struct sum *sum, size_t output)
{
    const struct sum_row *rows = sum->row.bytes;
    const uint32_t *slot = sum->slot.bytes;
    const double *value = sum->value.bytes;
    const size_t size = sum->at.size;
    double *total = (double *)sum->weight.bytes + output * (1 + size);
    memset(total, 0, (1 + size) * sizeof *total);
    for (size_t row = 0, at = 0; row < sum->rows; row++) {
        const double slope =
            rows[row].weight * ((double *)sum->margin.bytes)[row * sum->outputs + output];
        total[0] += slope;
        for (; at < rows[row].end; at++)
            total[1 + slot[at]] += slope * value[at];
    }
    double *gradient = sum->gradient.bytes;
    gradient[output] = within_bounds(total[0]);
    for (size_t i = 0; i < size; i++)
        gradient[sum->outputs + output * size + i] = within_bounds(total[1 + sum->order[i]]);
}

bool sum_gradient(struct sum *sum, saew_gradient *gradient, saew_classes *classes, double *loss_sum)
{
    const size_t outputs = sum->outputs;
    saew_vector listed;
    if (!block_reserve(&sum->margin, outputs * sum->rows, sizeof(double)) ||
        !block_reserve(&sum->gradient, outputs * (1 + sum->at.size), sizeof(double)) ||
        !keys_list(&sum->classes, sum->class_slot.bytes, &listed))
        return false;
    for (size_t output = 0; output < outputs; output++)
        find_margins(sum, output);
    const struct sum_row *rows = sum->row.bytes;
    double *margin = sum->margin.bytes;
    *loss_sum = 0;
    for (size_t row = 0; row < sum->rows; row++)
        *loss_sum += rows[row].weight *
                     sum->loss(sum->context, rows[row].label, margin + row * outputs, outputs);
    for (size_t output = 0; output < outputs; output++)
        add_up(sum, output);

    const double *intercepts = sum->gradient.bytes;
    *classes = (saew_classes){listed.size, listed.name, intercepts, NULL};
    *gradient = (saew_gradient){sum->at, sum->version, sum->rows, listed.size ? NULL : intercepts,
                                fabs(*loss_sum) <= MODEL_LARGEST_VALUE ? loss_sum : NULL};
    gradient->vector.value = intercepts + outputs;
    return true;
}
