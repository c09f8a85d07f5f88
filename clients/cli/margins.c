#include "margins.h"

#include <inttypes.h>

#include "connection.h"
#include "output.h"

int margins_match(const loaded_export *model, const row_source *source, saew_error *error)
{
    return source_match(source, model->by_index ? field_text(model->json, "coordinates") : "name",
                        error);
}

int margins_of_row(struct margins *margins, const loaded_export *model,
                   const struct reader_batch *batch, size_t row, saew_error *error)
{
    const struct linear *own = NULL;
    if (export_choose(model, batch->task[row], &own, error))
        return error_wrap(error, SAEW_INVALID, "line %" PRIu64, batch->line[row]);
    const saew_matrix *x = &batch->examples.x;
    const size_t first = x->indptr[row];
    const saew_vector entries = {x->indptr[row + 1] - first, x->entries.value + first,
                                 x->entries.index ? x->entries.index + first : NULL,
                                 x->entries.name ? x->entries.name + first : NULL};
    const uint32_t *slot = linear_find(own, &entries, &margins->scratch);
    if (!slot)
        return error_no_memory(error);
    linear_margins(own, slot, entries.value, entries.size,
                   batch->extras.offset ? batch->extras.offset[row] : 0, &margins->scratch,
                   margins->margin, NULL);
    return SAEW_OK;
}

void margins_warn_if_unmet(const struct margins *margins, const loaded_export *model)
{
    if (model->weights.size && !margins->scratch.met_a_weight)
        note("warning: no row has any of the model's features");
}

void margins_free(struct margins *margins)
{
    linear_scratch_free(&margins->scratch);
}
