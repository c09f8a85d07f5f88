/* The options of a model, from the command line. */
#ifndef CLI_SETTINGS_H
#define CLI_SETTINGS_H

#include "base/choices.h"
#include "command.h"
#include "export.h"
#include "keep.h"
#include "model/host.h"

extern option_spec model_options[];
extern struct choices_text smooth_loss_choices;

/* Fills in those two from the library's tables, before any command line is read. */
void settings_describe(void);

/* Starts zeroed, and is freed even if a step fails. */
typedef struct model_settings {
    const char *loss; /* from --loss, else from --start, else NULL */
    loaded_export start;
    saew_option list[MODEL_MOST_OPTIONS];
    size_t count;
    saew_vector start_vector, factors;
    row_source *source; /* if set before the second step, --keep is looked up in its rows */
    struct map kept;
    saew_vector keep;
    uint64_t *keep_index;
    saew_name *keep_name;
} model_settings;

/* The first step, which settles `loss` and `start`: they say how to read a file. */
int settings_begin(model_settings *settings, const arguments *given, saew_error *error);

/* The second step fills in `list`, with features by name or by index. */
int settings_finish(model_settings *settings, const arguments *given, bool by_name,
                    saew_error *error);
void settings_release(model_settings *settings);

/* With no file to tell: whether --keep or --start has a feature that is not an index. */
bool settings_have_names(const model_settings *settings, const arguments *given);

/* Whether any option beyond --loss and --tau was given. */
bool settings_shape_learner(const arguments *given);

/* Whether the options leave the model a window of rows to refit on. */
bool settings_keep_rows(const arguments *given);

#endif
