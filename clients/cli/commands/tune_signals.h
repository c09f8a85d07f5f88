/* The files of `saew tune wavelet`: each row of a table is a signal, in the order of its columns.
 */
#ifndef CLI_TUNE_SIGNALS_H
#define CLI_TUNE_SIGNALS_H

#include "base/map.h"
#include "clients/cli/source.h"

/* Gives each column its place as its slot. Refuses a file that is no table of numbers. */
int signals_place_columns(struct map *places, const row_source *source, saew_error *error);

/* Refuses a row that has not exactly one number for each place. */
int signals_check(const struct map *places, const struct reader_batch *batch, saew_error *error);

#endif
