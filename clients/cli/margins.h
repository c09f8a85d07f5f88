/* What an export says of the rows of a batch. */
#ifndef CLI_MARGINS_H
#define CLI_MARGINS_H

#include "export.h"
#include "source.h"

/* Refuses rows that give by name what the export knows by index, or the reverse. */
int margins_match(const loaded_export *model, const row_source *source, saew_error *error);

/* With a model for each task, makes that of the row the one to predict with. A task that has none
 * is SAEW_INVALID. */
int margins_choose_task(loaded_export *model, const struct reader_batch *batch, size_t row,
                        saew_error *error);

/* With the row's offset and the found crosses. */
double margin_of_row(loaded_export *model, const struct reader_batch *batch, size_t row);

/* One margin for each class, in the order of `classes`. */
void margins_by_class(loaded_export *model, const saew_matrix *x, size_t row, double *margin);

/* To be called after the last row. */
void margins_warn_if_unmet(const loaded_export *model);

#endif
