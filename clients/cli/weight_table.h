/* An export's weights as a table: the most important first or, if it does not say, the largest.
 * A name is never cut. On a terminal, a long one goes on in the next line. */
#ifndef CLI_WEIGHT_TABLE_H
#define CLI_WEIGHT_TABLE_H

#include <jansson.h>
#include <stdbool.h>

#include "base/error.h"

/* In a frame that is drawn over the last, each line clears what that left to its right. */
#define END_LINE "\033[K\n"

#define DETAIL_HELP "give a pipe the terminal's order, intervals and importance"

/* A terminal gets a screenful. A pipe gets all and, unless `always_detailed`, only the two columns
 * that scripts read, with the largest weight first. */
int weight_table_print(const json_t *exported, bool always_detailed, saew_error *error);

/* The same, with these entries of one output in place of the export's own. */
int weight_table_print_entries(const json_t *exported, const saew_vector *weights,
                               const saew_detail *detail, bool always_detailed, saew_error *error);

/* As part of a frame, in `lines` lines at most beside the heading. */
int weight_table_draw(const json_t *exported, size_t lines, saew_error *error);

#endif
