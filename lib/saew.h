/* libsaew: sparse online learning with BOA inside SAEW, and bilevel tuners.
 *
 * The library only computes: it has no files, clocks, threads or globals. An object may be used by
 * one thread at a time. A function that returns int returns SAEW_OK or the code that it also puts
 * in `error`, which may be NULL. A call that fails has changed nothing. */
#ifndef SAEW_H
#define SAEW_H

#include <stddef.h>
#include <stdint.h>

#ifdef __cplusplus
extern "C" {
#endif

#define SAEW_API __attribute__((visibility("default")))

/* All but SAEW_NO_MEMORY, SAEW_TIMEOUT and SAEW_CANCELLED are also codes of the wire protocol. */
enum saew_code {
    SAEW_OK,
    SAEW_MALFORMED,
    SAEW_INVALID,
    SAEW_NO_MODEL,
    SAEW_CONFLICT,
    SAEW_SEQUENCE,
    SAEW_LIMIT,
    SAEW_DENIED,
    SAEW_STORAGE,
    SAEW_NO_MEMORY,
    SAEW_TIMEOUT,
    SAEW_CANCELLED,
    SAEW_STANDBY,
    SAEW_UNCONFIRMED,
};

typedef struct saew_error {
    int code;
    char message[508];
} saew_error;

/* A feature's name: UTF-8, with no terminator needed. */
typedef struct saew_name {
    const char *text;
    size_t length;
} saew_name;

/* `size` values at `index`, or at `name`, or with neither at 0, 1, 2... Repeats add up. */
typedef struct saew_vector {
    size_t size;
    const double *value;
    const uint64_t *index;
    const saew_name *name;
} saew_vector;

/* Row i is entries indptr[i] up to indptr[i + 1]. With no `indptr`, rows have `columns` values. */
typedef struct saew_matrix {
    size_t rows;
    size_t columns;
    const uint64_t *indptr;
    saew_vector entries;
} saew_matrix;

/* Labelled rows. With no `weight`, each row weighs 1. */
typedef struct saew_examples {
    saew_matrix x;
    const double *y;
    const double *weight;
} saew_examples;

/* What rows may have beside their labels and weights. Any field may be left at 0. */
typedef struct saew_extras {
    const double *offset; /* added to each row's margin */
    const double *count;  /* each row stands for that many rows */

    /* For the multinomial loss: a label is a place in this list. With none, labels are whole
     * numbers, and their digits name the classes. */
    const saew_name *classes;
    size_t class_count;
} saew_extras;

/* Rows whose labels come later, each under an id of its own. The last four may be NULL. */
typedef struct saew_observed {
    saew_matrix x;
    const saew_name *row_id;
    const double *time; /* of each row, in seconds; with none, the daemon's clock */
    const double *weight, *offset, *count;
} saew_observed;

/* The labels of rows that were observed. */
typedef struct saew_labels {
    size_t count;
    const saew_name *row_id;
    const double *y;
    const double *time; /* may be NULL */
} saew_labels;

/* The classes of a multinomial model, in the order that they came. */
typedef struct saew_classes {
    size_t count;
    const saew_name *name;
    const double *intercept;
    const uint64_t *size; /* of an estimate, which has the non-zeros of one class after another */
} saew_classes;

/* What goes with an estimate, each in the order of its weights. */
typedef struct saew_detail {
    const double *low, *high; /* a 95% interval; -INFINITY to INFINITY if it cannot be known */
    const double *importance; /* |weight| times the feature's spread, as a share of their sum */
} saew_detail;

/* A named setting. Its value is `text` if that is set, else `vector` if that is, else `number`. */
typedef struct saew_option {
    const char *name;
    const char *text;
    const saew_vector *vector;
    double number;
} saew_option;

/* A model learns from gradients or from examples; its first input decides which. */
typedef struct saew_model saew_model;

/* The options are those of the protocol's `create`; all have defaults. */
SAEW_API int saew_model_new(saew_model **model, const saew_option *options, size_t option_count,
                            saew_error *error);
SAEW_API void saew_model_free(saew_model *model);

/* The number of examples learned, and the version of the current point. */
SAEW_API uint64_t saew_model_step(const saew_model *model);
SAEW_API uint64_t saew_model_version(const saew_model *model);

/* The point at which the next gradient is wanted: the coordinates of `at`, whose values are not
 * read, or all that the model has seen if `at` is NULL. `point` is valid until the next call on the
 * model. */
SAEW_API int saew_model_point(saew_model *model, const saew_vector *at, saew_vector *point,
                              saew_error *error);

/* Learns from the sum of `count` examples' gradients, taken at the point of `version`. */
SAEW_API int saew_model_gradient(saew_model *model, const saew_vector *gradient, uint64_t count,
                                 uint64_t version, saew_error *error);

/* Learns from rows. `prediction`, if not NULL, gets each row's prediction before it is learned. */
SAEW_API int saew_model_examples(saew_model *model, const saew_examples *examples,
                                 double *prediction, saew_error *error);
SAEW_API int saew_model_examples_with(saew_model *model, const saew_examples *examples,
                                      const saew_extras *extras, double *prediction,
                                      saew_error *error);

/* One prediction a row: a probability for the logistic loss, the mean for Poisson and gamma, the
 * place of the likeliest class for multinomial, and else the margin, or the mean under a `link`. */
SAEW_API int saew_model_predict(saew_model *model, const saew_matrix *x, double *prediction,
                                saew_error *error);

/* The same with an `offset` for each row, or NULL. `probabilities`, if not NULL, gets one for each
 * class, row after row. */
SAEW_API int saew_model_predict_with(saew_model *model, const saew_matrix *x, const double *offset,
                                     double *prediction, double *probabilities, saew_error *error);

/* The sparse estimate's non-zeros. `weights` is valid until the next call on the model. */
SAEW_API int saew_model_estimate(saew_model *model, saew_vector *weights, double *intercept,
                                 saew_error *error);

/* The same with `detail`, which may be NULL, and is valid for as long as `weights`. */
SAEW_API int saew_model_estimate_with(saew_model *model, saew_vector *weights, double *intercept,
                                      saew_detail *detail, saew_error *error);

/* The estimate's found crosses, which are products of two features. `factors` has no values, and
 * three coordinates for each: its own, then its factors'. It is valid until the model next learns,
 * and leaves the estimate valid. */
SAEW_API int saew_model_factors(saew_model *model, saew_vector *factors, saew_error *error);

/* The classes that go with the estimate; other losses have none. They are valid until the model
 * next learns. */
SAEW_API int saew_model_classes(saew_model *model, saew_classes *classes, saew_error *error);

/* Moves exactly `size` bytes to or from storage, and returns 0 if it could. */
typedef int saew_write(void *context, const void *bytes, size_t size);
typedef int saew_read(void *context, void *bytes, size_t size);

/* Saving allocates nothing. A loaded model goes on exactly as the saved one would have. */
SAEW_API int saew_model_save(const saew_model *model, saew_write *write, void *context,
                             saew_error *error);
SAEW_API int saew_model_load(saew_model **model, saew_read *read, void *context, saew_error *error);

/* Bernstein Online Aggregation over any experts, with a learning rate for each. */
typedef struct saew_boa saew_boa;

/* With no `prior`, the experts start with equal weights. */
SAEW_API int saew_boa_new(saew_boa **boa, size_t experts, const double *prior, saew_error *error);
SAEW_API void saew_boa_free(saew_boa *boa);
SAEW_API const double *saew_boa_weights(const saew_boa *boa);

/* regret[k] is g . (p - x_k), for the gradient g at the mixture p of the experts x. */
SAEW_API int saew_boa_update(saew_boa *boa, const double *regret, saew_error *error);

/* The result of tuning penalties against a validation loss. */
typedef struct saew_tuning saew_tuning;

/* Called as tuning goes on. Returning non-zero stops it with SAEW_CANCELLED. */
typedef int saew_progress(void *context, double fraction_done, double validation_loss);

/* `method` is "lasso", "ridge", "groups", "tasks" or "wavelet". Features are given by index. With
 * no `validation`, rows of `train` are held out. `progress` may be NULL. */
SAEW_API int saew_tune(saew_tuning **tuning, const char *method, const saew_examples *train,
                       const saew_examples *validation, const saew_option *options,
                       size_t option_count, saew_progress *progress, void *context,
                       saew_error *error);
SAEW_API void saew_tuning_free(saew_tuning *tuning);

/* A result by its name, owned by `tuning`. A single number comes as a vector of one value. */
SAEW_API int saew_tuning_result(const saew_tuning *tuning, const char *name, saew_vector *result,
                                saew_error *error);

#ifdef __cplusplus
}
#endif

#endif
