/* What an export says of the rows of a batch. */
#ifndef CLI_MARGINS_H
#define CLI_MARGINS_H

#include "export.h"
#include "source.h"

/* Refuses rows that give by name what the export knows by index, or the reverse. */
int margins_match(const loaded_export *model, const row_source *source, saew_error *error);

/* Starts zeroed. */
struct margins {
    struct linear_scratch scratch;
    double margin[MODEL_MOST_CLASSES];
};

/* Sets `margin`: one for each class, or else one alone, with the row's offset. A row whose task has
 * no model is SAEW_INVALID. */
int margins_of_row(struct margins *margins, const loaded_export *model,
                   const struct reader_batch *batch, size_t row, saew_error *error);

/* To be called after the last row. */
void margins_warn_if_unmet(const struct margins *margins, const loaded_export *model);
void margins_free(struct margins *margins);

#endif
