/* The tuners as the rest of the library calls them. saew_tune() reads its options into these. */
#ifndef SAEW_TUNE_COMMON_TUNE_H
#define SAEW_TUNE_COMMON_TUNE_H

#include <stdbool.h>

#include "loss/loss.h"
#include "saew.h"

/* The sides of the Gram matrix and of its tile, which a caller's memory limit must allow for. */
enum {
    LARGEST_GRAM = 1024,  /* 8 MiB */
    GRAM_TILE_ROWS = 128, /* of the dense columns, for one call of BLAS */
};

enum {
    MOST_TAPS = 32 /* of a wavelet: the starts for smooth signals double with every 4 */
};

/* Zero is the default of every field. */
struct tune_settings {
    enum loss_kind loss; /* one with a curvature */
    bool unscaled;       /* penalise weights in the data's own units */
    size_t folds;        /* 1 holds out a fifth of the rows; 0 chooses by their number */
    uint64_t seed;       /* of the split, and of all sampling */
    double budget;       /* multiply-adds, after which the search settles for its best so far */
    double memory;       /* bytes, past which it fails with SAEW_LIMIT */
    saew_progress *progress;
    void *context;
    saew_extras extras, validation_extras;

    /* Lasso */
    bool weighted;        /* a penalty for each feature */
    bool rough;           /* solve only as closely as the rows can tell */
    bool contrasts;       /* as in contrasts.h; not with validation rows */
    size_t max_nonzero;   /* beside the features to keep */
    const uint64_t *keep; /* features that are never penalised */
    size_t keep_count;
    double start_penalty; /* an earlier result: the search skips what is far above it */
    double *held_out; /* gets each training row's margin from the fold that held it out, or NaN */

    /* Groups, of which tasks have the first and `groups` */
    const saew_vector *task, *validation_task; /* a number for each row */
    const saew_vector *given_groups;           /* a number for each feature */
    size_t groups;                             /* the most to look for */
    size_t steps;                              /* of the smooth solver */
    size_t reverse_steps;                      /* how many of the last ones are differentiated */

    /* Wavelet */
    size_t taps, levels;
    double error; /* of reconstruction, relative to the signals */
};

/* Everything is in the data's own units, and features are in order of index. */
struct saew_tuning {
    size_t size; /* the non-zero weights */
    uint64_t *index;
    double *weight;
    double intercept;
    double penalty; /* the common one, on scaled features */
    double validation_loss;
    double baseline_loss; /* that of the intercept alone */
    double folds;         /* 0 with validation rows of the caller's */
    bool set_aside;       /* some rows were kept from the folds, for early stopping */

    size_t features; /* those that vary in the training rows */
    uint64_t *feature;
    double *feature_penalty;
    double *feature_group; /* NULL but for groups */

    /* For groups and tasks, the weights are those of one task after another. */
    size_t tasks;
    double *task;
    double *task_intercept;
    double *task_size;
    double *task_group; /* NULL but for tasks */

    size_t taps; /* a wavelet has its filter, its threshold as `penalty`, and no weights */
    double *filter;
    double levels, error;
};

/* With no `validation`, rows of `train` are held out, and the result is refitted on all of them.
 * Data with nothing to learn from gives SAEW_INVALID. */
typedef int tune_method(saew_tuning **tuning, const saew_examples *train,
                        const saew_examples *validation, const struct tune_settings *settings,
                        saew_error *error);

tune_method tune_lasso, tune_ridge, tune_groups, tune_tasks, tune_wavelet;

/* Has BLAS take now the memory that one tune_lasso() at a time needs of it, since it may abort
 * where it gets none. Only the first call that succeeds does any work. Returns false with no
 * memory. */
bool tune_warm_up(void);

/* The Lasso of the multinomial loss, for refits. Labels are below `classes`, and each class is a
 * task of the result. `max_nonzero` is for each, and held-out margins are as that loss takes them.
 */
int tune_multinomial(saew_tuning **tuning, const saew_examples *train, size_t classes,
                     const struct tune_settings *settings, saew_error *error);

#endif
