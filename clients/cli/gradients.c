#include "gradients.h"

#include <stdlib.h>
#include <xxhash.h>

#include "interrupt.h"
#include "lib/error.h"
#include "lib/host.h"

enum {
    /* All rows of a round use one point. A young model moves with every row and an old one hardly
     * at all, so a round is this small a part of the steps so far. */
    STEPS_PER_ROUND_ROW = 256,
};

/* The distinct features of some rows, and a gradient over them. */
typedef struct row_round {
    size_t size;
    uint64_t *index;
    saew_name *name;
    double *gradient;
    size_t *place; /* of each entry's feature */
} row_round;

static void round_free(row_round *rows)
{
    free(rows->index);
    free(rows->name);
    free(rows->gradient);
    free(rows->place);
}

static bool holds(const row_round *rows, size_t place, const saew_vector *entries, size_t at)
{
    if (!entries->name)
        return rows->index[place] == entries->index[at];
    const saew_name name = entries->name[at];
    return rows->name[place].length == name.length &&
           !memcmp(rows->name[place].text, name.text, name.length);
}

/* `cells` is an open hash table of places plus one, never more than half full. */
static size_t find_place(row_round *rows, size_t *cells, size_t cell_count,
                         const saew_vector *entries, size_t at)
{
    const uint64_t hash = entries->name
                              ? XXH3_64bits(entries->name[at].text, entries->name[at].length)
                              : XXH3_64bits(&entries->index[at], sizeof *entries->index);
    size_t cell = hash % cell_count;
    while (cells[cell] && !holds(rows, cells[cell] - 1, entries, at))
        cell = (cell + 1) % cell_count;
    if (!cells[cell]) {
        if (entries->name)
            rows->name[rows->size] = entries->name[at];
        else
            rows->index[rows->size] = entries->index[at];
        cells[cell] = ++rows->size;
    }
    return cells[cell] - 1;
}

static bool round_gather(row_round *rows, const saew_vector *entries, size_t start, size_t count)
{
    const size_t room = count + 1;
    *rows = (row_round){.gradient = calloc(room, sizeof *rows->gradient),
                        .place = calloc(room, sizeof *rows->place)};
    if (entries->name)
        rows->name = calloc(room, sizeof *rows->name);
    else
        rows->index = calloc(room, sizeof *rows->index);
    size_t *cells = calloc(2 * room, sizeof *cells);
    const bool allocated = cells && rows->gradient && rows->place && (rows->name || rows->index);
    for (size_t i = 0; allocated && i < count; i++)
        rows->place[i] = find_place(rows, cells, 2 * room, entries, start + i);
    free(cells);
    return allocated;
}

static int send_sum(gradient_sender *sender, const saew_examples *examples, size_t first,
                    size_t count, row_round *rows, saew_error *error)
{
    const saew_vector sum = {rows->size, rows->gradient, rows->index, rows->name};
    const saew_reply *point = NULL;
    const int code = saew_client_point(sender->client, &sum, &point, error);
    if (code)
        return code;
    if (point->vector.size != sum.size)
        return error_set(error, SAEW_MALFORMED, "the daemon sent a point of the wrong size");
    const uint64_t *indptr = examples->x.indptr;
    const double *value = examples->x.entries.value;
    double intercept = 0;
    double loss_sum = 0;
    for (size_t row = first; row < first + count; row++) {
        double margin = point->intercept;
        for (size_t at = indptr[row]; at < indptr[row + 1]; at++)
            margin += value[at] * point->vector.value[rows->place[at - indptr[first]]];
        const double weight = examples->weight ? examples->weight[row] : 1;
        const double slope = weight * loss_slope(sender->loss, margin, examples->y[row]);
        for (size_t at = indptr[row]; at < indptr[row + 1]; at++)
            rows->gradient[rows->place[at - indptr[first]]] += slope * value[at];
        intercept += slope;
        loss_sum += weight * loss_value(sender->loss, margin, examples->y[row]);
    }
    const saew_gradient gradient = {sum, point->version, count, &intercept,
                                    loss_sum <= MODEL_LARGEST_VALUE ? &loss_sum : NULL};
    return saew_client_gradient(sender->client, &gradient, error);
}

int gradients_send(gradient_sender *sender, const saew_examples *examples, saew_error *error)
{
    const uint64_t *indptr = examples->x.indptr;
    int code = SAEW_OK;
    for (size_t first = 0, count = 0; !code && first < examples->x.rows; first += count) {
        if (interrupted())
            return error_set(error, SAEW_CANCELLED, "interrupted");
        count = 1 + sender->step / STEPS_PER_ROUND_ROW;
        count = count < examples->x.rows - first ? count : examples->x.rows - first;
        row_round rows;
        code = round_gather(&rows, &examples->x.entries, indptr[first],
                            indptr[first + count] - indptr[first])
                   ? send_sum(sender, examples, first, count, &rows, error)
                   : error_no_memory(error);
        round_free(&rows);
        sender->step += count;
    }
    return code;
}
