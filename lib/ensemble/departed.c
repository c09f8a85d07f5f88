#include "ensemble/departed.h"

#include <stdlib.h>

/* By slot: its values in the old rows, less those in the window. One more could be chance. */
static bool is_departed(const int32_t *surplus, uint64_t slot)
{
    return surplus[slot] > 1;
}

/* Returns whether any feature has departed. */
static bool count_surplus(int32_t *surplus, size_t slots, const saew_vector *recent,
                          const struct history *old)
{
    struct row row;
    for (size_t place = 0; history_read(old, &place, &row);)
        for (size_t i = 0; i < row.size; i++)
            surplus[row.slot[i]] += row.value[i] != 0;
    for (size_t k = 0; k < recent->size; k++)
        surplus[recent->index[k]]--;
    for (size_t slot = 0; slot < slots; slot++)
        if (is_departed(surplus, slot))
            return true;
    return false;
}

static bool add_recent(struct refit_data *data, struct refit_data *recent, const int32_t *surplus,
                       const struct start *first_stage)
{
    const saew_examples examples = row_builder_examples(&recent->builder);
    const saew_vector entries = examples.x.entries;
    const double *copies = row_builder_extras(&recent->builder).count;
    bool added = true;
    for (size_t i = 0; i < examples.x.rows && added; i++) {
        double offset = refit_data_offset(recent, i) + first_stage->intercept;
        for (size_t k = examples.x.indptr[i]; k < examples.x.indptr[i + 1] && added; k++) {
            offset += start_weight(first_stage, entries.index[k]) * entries.value[k];
            if (is_departed(surplus, entries.index[k]))
                added = row_builder_add_index(&data->builder, entries.index[k], entries.value[k]);
        }
        ((struct past_margins *)data->past.bytes)[i] =
            ((struct past_margins *)recent->past.bytes)[i];
        added = added && row_builder_end_row_with(&data->builder, examples.y[i],
                                                  examples.weight ? examples.weight[i] : 1, offset,
                                                  copies ? copies[i] : 1);
    }
    return added;
}

/* An outlying label or value shows as an outlying loss. The root is in the label's units. */
static double miss(const struct row *row, struct loss loss)
{
    return sqrt(fabs(loss_value(loss, row->offset, row->label)));
}

static bool add_old(struct refit_data *data, const struct history *old, const int32_t *surplus,
                    const struct start *first_stage, struct loss loss)
{
    struct peaks misses = {0}, weights = {0};
    struct row row;
    for (size_t place = 0; history_read(old, &place, &row);) {
        row = start_shift(first_stage, row);
        peaks_add(&misses, miss(&row, loss));
        peaks_add(&weights, row.weight / row.copies);
    }
    struct row_builder *builder = &data->builder;
    const struct history_note *note = NULL;
    bool added = true;
    for (size_t place = 0; added && (note = history_read(old, &place, &row));) {
        row = start_shift(first_stage, row);
        if (miss(&row, loss) > peaks_limit(&misses))
            continue;
        for (size_t i = 0; i < row.size && added; i++)
            if (row.value[i] != 0 && is_departed(surplus, row.slot[i]))
                added = row_builder_add_index(builder, row.slot[i], row.value[i]);
        if (!added || builder->entries == builder->ended_entries)
            continue;
        ((struct past_margins *)data->past.bytes)[builder->rows] =
            (struct past_margins){note->estimate, note->estimate};
        const double weight = fmin(row.weight / row.copies, peaks_limit(&weights));
        added = row_builder_end_row_with(builder, row.label, weight, row.offset, row.copies);
    }
    return added;
}

bool departed_data_make(struct refit_data *data, struct refit_data *recent,
                        const struct history *old, const struct start *first_stage, size_t slots,
                        struct loss loss)
{
    int32_t *surplus = calloc(slots + 1, sizeof *surplus);
    if (!surplus)
        return false;
    const saew_vector entries = row_builder_examples(&recent->builder).x.entries;
    const bool made = !count_surplus(surplus, slots, &entries, old) ||
                      (block_reserve(&data->past, recent->builder.rows + old->rows,
                                     sizeof(struct past_margins)) &&
                       add_recent(data, recent, surplus, first_stage) &&
                       add_old(data, old, surplus, first_stage, loss));
    free(surplus);
    return made;
}
