#include "gradients.h"

#include <stdlib.h>

#include "base/error.h"
#include "base/map.h"
#include "clients/client/rows.h"

enum {
    /* A sum has step / STEPS_PER_SUMMED_ROW rows, from SUM_FEWEST_ROWS to SUM_MOST_ROWS. The
     * learner needs some hundreds of sums, whatever their size, and each costs a round trip. */
    STEPS_PER_SUMMED_ROW = 256,
    SUM_MOST_ROWS = 512,
    /* A gradient's message takes at most MESSAGE_BYTES, plus COORDINATE_BYTES and the name's text
     * for each coordinate. */
    MESSAGE_BYTES = 384,
    COORDINATE_BYTES = 16,
};

/* The rows of one sum, and the distinct features that they have. */
typedef struct row_sum {
    saew_examples rows;
    saew_extras extras;
    uint64_t indptr[SUM_MOST_ROWS + 1];
    struct map features;
    struct block slots;      /* uint32_t an entry of the rows */
    struct block keys;       /* the features' indices or names, sorted */
    struct block key_slots;  /* uint32_t a key */
    struct block by_slot;    /* double: one output's point, and then its gradient */
    struct block by_key;     /* double: the gradient, output after output */
    struct map classes;      /* the point's, and then the new ones of the rows */
    struct block names;      /* saew_name a class */
    struct block slopes;     /* double: for each row, each output's margin and then its slope */
    struct block intercepts; /* double an output: the derivative in its intercept */
    saew_vector vector;      /* of `keys` and `by_key` */
} row_sum;

static void free_sum(row_sum *sum)
{
    struct block *blocks[] = {&sum->slots,  &sum->keys,  &sum->key_slots, &sum->by_slot,
                              &sum->by_key, &sum->names, &sum->slopes,    &sum->intercepts};
    for (size_t k = 0; k < sizeof blocks / sizeof(struct block *); k++)
        block_free(blocks[k]);
    map_free(&sum->features);
    map_free(&sum->classes);
}

/* Takes the next `count` rows or, to fit a message, as few as `fewest`. */
static int gather(row_sum *sum, const gradient_sender *sender, size_t count, size_t fewest,
                  saew_error *error)
{
    for (;; count = count / 2 > fewest ? count / 2 : fewest) {
        map_truncate(&sum->features, 0);
        sum->rows = rows_slice(&sender->examples, sender->sent, count, sum->indptr);
        sum->extras = extras_from(row_builder_extras(&sender->held), sender->sent);
        sum->extras.classes = sender->classes;
        const saew_vector *entries = &sum->rows.x.entries;
        if (!block_reserve(&sum->slots, entries->size, sizeof(uint32_t)) ||
            map_add(&sum->features, entries, sum->slots.bytes, SIZE_MAX) < entries->size)
            return error_no_memory(error);
        const size_t bytes = MESSAGE_BYTES +
                             COORDINATE_BYTES * sum->features.count * (1 + sender->class_count) +
                             map_text(&sum->features);
        if (bytes <= sender->client->max_message || count == fewest)
            return SAEW_OK;
    }
}

static int compare_indices(const void *left, const void *right)
{
    const uint64_t *first = left, *second = right;
    return (*first > *second) - (*first < *second);
}

static int compare_names(const void *left, const void *right)
{
    const saew_name *first = left, *second = right;
    const int order = (first->length > second->length) - (first->length < second->length);
    return order ? order : memcmp(first->text, second->text, first->length);
}

/* Sorts the features, since the order in which they came would tell which of them each row has. */
static int sort_features(row_sum *sum, saew_error *error)
{
    const size_t size = sum->features.count;
    if (!block_reserve(&sum->keys, size, sizeof(saew_name)) ||
        !block_reserve(&sum->key_slots, size, sizeof(uint32_t)) ||
        !block_reserve(&sum->by_slot, size, sizeof(double)))
        return error_no_memory(error);
    sum->vector = (saew_vector){.size = size};
    if (sum->rows.x.entries.name) {
        saew_name *names = sum->keys.bytes;
        for (uint32_t slot = 0; slot < size; slot++)
            names[slot] = map_name(&sum->features, slot);
        qsort(names, size, sizeof *names, compare_names);
        sum->vector.name = names;
    } else {
        uint64_t *indices = sum->keys.bytes;
        for (uint32_t slot = 0; slot < size; slot++)
            indices[slot] = map_indices(&sum->features)[slot];
        qsort(indices, size, sizeof *indices, compare_indices);
        sum->vector.index = indices;
    }
    map_find(&sum->features, &sum->vector, sum->key_slots.bytes);
    return SAEW_OK;
}

static saew_name class_of(const row_sum *sum, size_t row)
{
    return sum->extras.classes[(size_t)sum->rows.y[row]];
}

/* Lists the classes, if the loss has any, and makes room for each output. Returns their number, or
 * 0 with no memory. */
static size_t list_outputs(row_sum *sum, const saew_classes *known)
{
    map_truncate(&sum->classes, 0);
    bool listed = true;
    for (size_t k = 0; listed && k < known->count; k++)
        listed = map_add_name(&sum->classes, known->name[k]) == k;
    for (size_t row = 0; listed && sum->extras.classes && row < sum->rows.x.rows; row++)
        listed = map_add_name(&sum->classes, class_of(sum, row)) != MAP_ABSENT;
    const size_t outputs = sum->classes.count ? sum->classes.count : 1;
    if (!listed || !block_reserve(&sum->names, outputs, sizeof(saew_name)) ||
        !block_reserve(&sum->intercepts, outputs, sizeof(double)) ||
        !block_reserve(&sum->slopes, outputs * sum->rows.x.rows, sizeof(double)) ||
        !block_reserve(&sum->by_key, outputs * sum->vector.size, sizeof(double)))
        return 0;
    for (uint32_t k = 0; k < sum->classes.count; k++)
        ((saew_name *)sum->names.bytes)[k] = map_name(&sum->classes, k);
    sum->vector.value = sum->by_key.bytes;
    return outputs;
}

/* One output's margins. A class that the point does not have yet starts at 0. */
static void find_margins(row_sum *sum, const saew_reply *point, size_t output, size_t outputs)
{
    const uint32_t *slot = sum->slots.bytes, *key_slot = sum->key_slots.bytes;
    const bool is_known = !sum->extras.classes || output < point->classes.count;
    const double intercept = !is_known             ? 0
                             : sum->extras.classes ? point->classes.intercept[output]
                                                   : point->intercept;
    double *by_slot = sum->by_slot.bytes;
    for (size_t k = 0; k < sum->vector.size; k++)
        by_slot[key_slot[k]] = is_known ? point->vector.value[output * sum->vector.size + k] : 0;
    for (size_t row = 0; row < sum->rows.x.rows; row++) {
        double margin = intercept + (sum->extras.offset ? sum->extras.offset[row] : 0);
        for (size_t at = sum->indptr[row]; at < sum->indptr[row + 1]; at++)
            margin += sum->rows.x.entries.value[at] * by_slot[slot[at]];
        ((double *)sum->slopes.bytes)[row * outputs + output] = margin;
    }
}

/* Replaces a row's margins by the slopes in them, and returns its loss. */
static double find_slopes(row_sum *sum, struct loss loss, size_t row, size_t outputs)
{
    double *margin = (double *)sum->slopes.bytes + row * outputs;
    const double label = sum->rows.y[row];
    if (!sum->extras.classes) {
        const double value = loss_value(loss, *margin, label);
        *margin = loss_slope(loss, *margin, label);
        return value;
    }
    const size_t own = map_find_name(&sum->classes, class_of(sum, row));
    const double value = loss_value(loss, softmax_log_odds(margin, outputs, own), label);
    softmax(margin, outputs);
    margin[own] -= 1;
    return value;
}

static double weight_of(const row_sum *sum, size_t row)
{
    return (sum->rows.weight ? sum->rows.weight[row] : 1) *
           (sum->extras.count ? sum->extras.count[row] : 1);
}

/* An exponential loss can be far steeper at an early point than a daemon accepts. */
static double within_bounds(double value)
{
    return fmin(fmax(value, -MODEL_LARGEST_VALUE), MODEL_LARGEST_VALUE);
}

static void add_up(row_sum *sum, size_t output, size_t outputs)
{
    const uint32_t *slot = sum->slots.bytes, *key_slot = sum->key_slots.bytes;
    double *by_slot = sum->by_slot.bytes, intercept = 0;
    memset(by_slot, 0, sum->vector.size * sizeof *by_slot);
    for (size_t row = 0; row < sum->rows.x.rows; row++) {
        const double slope =
            weight_of(sum, row) * ((double *)sum->slopes.bytes)[row * outputs + output];
        intercept += slope;
        for (size_t at = sum->indptr[row]; at < sum->indptr[row + 1]; at++)
            by_slot[slot[at]] += slope * sum->rows.x.entries.value[at];
    }
    ((double *)sum->intercepts.bytes)[output] = within_bounds(intercept);
    for (size_t k = 0; k < sum->vector.size; k++)
        ((double *)sum->by_key.bytes)[output * sum->vector.size + k] =
            within_bounds(by_slot[key_slot[k]]);
}

static int send_sum(gradient_sender *sender, row_sum *sum, saew_error *error)
{
    const saew_reply *point = NULL;
    int code = sort_features(sum, error);
    if (!code)
        code = saew_client_point(sender->client, &sum->vector, &point, error);
    if (code)
        return code;
    if (point->vector.size != sum->vector.size || point->classes.size ||
        (point->classes.count && !sum->extras.classes))
        return error_set(error, SAEW_MALFORMED, "the daemon sent a point of the wrong size");
    const size_t outputs = list_outputs(sum, &point->classes);
    if (!outputs)
        return error_no_memory(error);
    double loss_sum = 0;
    for (size_t output = 0; output < outputs; output++)
        find_margins(sum, point, output, outputs);
    for (size_t row = 0; row < sum->rows.x.rows; row++)
        loss_sum += weight_of(sum, row) * find_slopes(sum, sender->loss, row, outputs);
    for (size_t output = 0; output < outputs; output++)
        add_up(sum, output, outputs);

    const saew_classes classes = {sum->classes.count, sum->names.bytes, sum->intercepts.bytes,
                                  NULL};
    const saew_gradient gradient = {sum->vector, point->version, sum->rows.x.rows,
                                    classes.count ? NULL : classes.intercept,
                                    loss_sum <= MODEL_LARGEST_VALUE ? &loss_sum : NULL};
    sender->step += sum->rows.x.rows;
    sender->sent += sum->rows.x.rows;
    return client_gradient(sender->client, &gradient, classes.count ? &classes : NULL, error);
}

/* Sends the held rows but for the last `spared`, unless they are too few for a sum. */
static int send_held(gradient_sender *sender, size_t spared, saew_error *error)
{
    row_sum sum = {0};
    map_init(&sum.features);
    map_init(&sum.classes);
    int code = SAEW_OK;
    while (!code && sender->held.rows - sender->sent >= SUM_FEWEST_ROWS + spared) {
        const size_t left = sender->held.rows - sender->sent - spared;
        size_t count = sender->step / STEPS_PER_SUMMED_ROW;
        count = count < SUM_FEWEST_ROWS ? SUM_FEWEST_ROWS
                : count < SUM_MOST_ROWS ? count
                                        : SUM_MOST_ROWS;
        count = count < left ? count : left;
        /* The last call has under two sums' worth of rows, and sends them as one. */
        const size_t fewest = spared ? SUM_FEWEST_ROWS : left;
        code = gather(&sum, sender, count > fewest ? count : fewest, fewest, error);
        if (!code)
            code = send_sum(sender, &sum, error);
    }
    free_sum(&sum);
    return code;
}

int gradients_send(gradient_sender *sender, const saew_examples *examples,
                   const saew_extras *extras, saew_error *error)
{
    struct row_builder joined = {0};
    const saew_extras held = row_builder_extras(&sender->held);
    const bool copied = row_builder_append(&joined, &sender->examples, &held, sender->sent,
                                           sender->held.rows - sender->sent) &&
                        row_builder_append(&joined, examples, extras, 0, examples->x.rows);
    row_builder_free(&sender->held);
    sender->held = joined;
    sender->examples = row_builder_examples(&sender->held);
    sender->sent = 0;
    sender->classes = extras ? extras->classes : NULL;
    sender->class_count = extras ? extras->class_count : 0;
    return copied ? send_held(sender, SUM_FEWEST_ROWS, error) : error_no_memory(error);
}

int gradients_finish(gradient_sender *sender, saew_error *error)
{
    const size_t left = sender->held.rows - sender->sent;
    if (left && left < SUM_FEWEST_ROWS)
        return error_set(error, SAEW_INVALID,
                         "--gradients sums at least %d rows, so as not to show any one, but there "
                         "%s only %zu",
                         SUM_FEWEST_ROWS, left == 1 ? "is" : "are", left);
    return send_held(sender, 0, error);
}

void gradients_free(gradient_sender *sender)
{
    row_builder_free(&sender->held);
}
