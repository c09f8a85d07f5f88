/* Generated rows with a known truth, and ways to feed them. */
#ifndef TESTS_LAYER_FEED_H
#define TESTS_LAYER_FEED_H

#include "model/host.h"

/* Unlike Check's assertions, this neither allocates nor writes to a pipe when it holds. */
#define EXPECT(holds) expect(holds, #holds, __FILE__, __LINE__)
void expect(bool holds, const char *text, const char *file, int line);

enum {
    MOST_COLUMNS = 64
};

/* Dense rows of standard normal features. */
struct problem {
    enum loss_kind loss;
    size_t rows, columns;
    double truth[MOST_COLUMNS];
    double *x, *y;
    double *weight; /* all 1 */
};

/* The first `nonzero` of `columns` weights are 1 and -1 in turn, and the noise is standard. */
struct problem problem_new(enum loss_kind loss, size_t rows, size_t columns, size_t nonzero,
                           uint64_t seed);
void problem_free(struct problem *problem);
saew_examples problem_rows(const struct problem *problem, size_t first, size_t count);

/* `options` ends with a zeroed one, or is NULL. */
saew_model *model_for(enum loss_kind loss, const saew_option *options);

/* Feeds rows `first` up to `end` in small batches, refitting whenever that is due. */
void feed_rows(saew_model *model, const struct problem *problem, size_t first, size_t end);

/* Feeds all the rows, and ends with a refit if the model has them. */
void fit(saew_model *model, const struct problem *problem);

struct fitted {
    double weight[MOST_COLUMNS];
    double intercept;
    size_t nonzero;
};

struct fitted fitted_by(saew_model *model);

/* The squared distance from the truth, which is the excess squared loss. */
double error_of(saew_model *model, const struct problem *problem);

struct model_status status_of(const saew_model *model);
bool publishes(const saew_model *model, const char *candidate);

struct bytes {
    unsigned char *data;
    size_t size, read;
};

int bytes_write(void *context, const void *data, size_t size);
int bytes_read(void *context, void *data, size_t size);
struct bytes saved(const saew_model *model);
void assert_same_state(const saew_model *first, const saew_model *second);

#endif
