/* An export: an estimate as a JSON object with at least `loss`, `intercept` and
 * `weights: {FEATURE: WEIGHT}`. docs/command-line.md describes it. */
#ifndef RECORDS_EXPORT_H
#define RECORDS_EXPORT_H

#include <jansson.h>

#include "base/error.h"
#include "base/feature_name.h"
#include "clients/client/saew-client.h"
#include "clients/records/options.h"
#include "linear.h"
#include "model/host.h"
#include "products.h"

/* These return NULL with no memory. The first adds the estimate's fields to `head`. */
json_t *export_estimate(json_t *head, const char *loss, double intercept,
                        const saew_vector *weights);

/* Adds `factors: {CROSS: [LEFT, RIGHT]}`, from a list as saew_model_factors gives it. */
json_t *export_with_factors(json_t *exported, const saew_vector *factors);

/* Makes that export one of many classes, in which an intercept or a weight is {CLASS: VALUE}. */
json_t *export_by_class(json_t *exported, const saew_classes *classes, const saew_vector *weights);

/* Adds `intervals` and `importance`, in the shape of `weights`. An unknown end is null. */
json_t *export_with_detail(json_t *exported, const saew_classes *classes,
                           const saew_vector *weights, const saew_detail *detail);
json_t *export_reply(const saew_reply *estimate);

/* NULL unless the text is a JSON object. */
json_t *export_parse_schema(const char *text);

/* An export as read from a file. It starts zeroed, and is freed even if loading fails. */
typedef struct loaded_export {
    json_t *json;
    struct loss loss;
    enum link_kind link;
    double intercept;
    json_t *classes; /* of a multinomial model: {CLASS: INTERCEPT}; its `weights` have no values */
    saew_vector weights; /* by name; its indices hold too, if `by_index` */
    bool by_index;       /* the model's features are indices, not names */
    struct products products;
    /* Set before loading, to take an export with a model for each task. `task` is then its column,
     * or NULL for any other export. */
    bool takes_tasks;
    const char *task;
    struct map tasks;      /* a task's slot is the place of its model */
    struct linear *models; /* one, or one for each task */
    size_t model_count;
} loaded_export;

/* Both take over `json`. The first is for a parsed text, which messages call `name`: `problem` says
 * why `json` is NULL. */
int export_take(loaded_export *loaded, json_t *json, const json_error_t *problem, const char *name,
                saew_error *error);
int export_adopt(loaded_export *loaded, json_t *json, saew_error *error);
void export_free(loaded_export *loaded);

/* The model for a row of this task, which is not looked at unless the export has tasks. */
int export_choose(const loaded_export *loaded, saew_name task, const struct linear **model,
                  saew_error *error);

/* Has a file read the way that the export's training file was. */
void export_guide_reader(const loaded_export *loaded, struct reader_options *options);

#endif
