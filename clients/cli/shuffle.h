/* Gives rows back in a random order, in memory that does not grow with their number.
 *
 * Rows are heaped in a pile of bounded size. If they all fit, the result depends only on which rows
 * there are, and not on the order in which they came. Otherwise each full pile is shuffled and
 * written to a temporary file as a run. With R runs, the rows come back in R rounds, each of which
 * shuffles the next 1/R of every run. */
#ifndef CLI_SHUFFLE_H
#define CLI_SHUFFLE_H

#include <stdio.h>

#include "base/row_builder.h"

/* Starts zeroed. */
struct shuffle {
    bool named;
    uint64_t rows, rows_taken;
    uint64_t draws; /* of random numbers */

    struct block pile;
    size_t pile_bytes;
    struct block order; /* uint32_t: where each of the pile's rows starts, in words */
    size_t pile_rows, next;

    FILE *file; /* NULL while all the rows are in the pile */
    struct block file_buffer, runs;
    size_t run_count, round;
};

/* The rows are as a row_builder shows them. */
int shuffle_add(struct shuffle *shuffle, const saew_examples *examples, const saew_extras *extras,
                saew_error *error);

/* Replaces `rows` with the next batch, which is empty at the end. No row is added after this. */
int shuffle_take(struct shuffle *shuffle, struct row_builder *rows, saew_error *error);
void shuffle_free(struct shuffle *shuffle);

#endif
