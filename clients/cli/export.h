/* An export: an estimate as a JSON object with at least `loss`, `intercept` and
 * `weights: {FEATURE: WEIGHT}`. docs/command-line.md describes it. */
#ifndef CLI_EXPORT_H
#define CLI_EXPORT_H

#include <jansson.h>

#include "base/error.h"
#include "base/feature_name.h"
#include "clients/client/saew-client.h"
#include "clients/read/reader.h"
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

/* Says what to do about an estimate that has no weights. */
void export_warn_if_empty(size_t weights);

/* What stands beside the number of features: "intercept 1.5", or "3 classes". */
struct export_summary {
    char text[32];
};
struct export_summary export_summary(const json_t *exported);

/* An export as read from a file. It starts zeroed, and is freed even if loading fails. */
typedef struct loaded_export {
    json_t *json;
    struct loss loss;
    enum link_kind link;
    double intercept;
    json_t *classes; /* of a multinomial model: {CLASS: INTERCEPT}; its `weights` have no values */
    json_t *class_places; /* {CLASS: its place among those} */
    saew_vector weights;  /* by name; its indices hold too, if `by_index` */
    bool by_index;        /* the model's features are indices, not names */
    struct products products;
    /* Set before loading, to take an export with a model for each task. `task` is then its column,
     * or NULL for any other export. */
    bool takes_tasks;
    const char *task;
    bool met_a_weight; /* some row that margins.h was asked about had a feature with a weight */
} loaded_export;

int export_load(loaded_export *loaded, const char *path, saew_error *error);
int export_adopt(loaded_export *loaded, json_t *json, saew_error *error);
void export_free(loaded_export *loaded);

/* Has a file read the way that the export's training file was. */
void export_guide_reader(const loaded_export *loaded, struct reader_options *options);

#endif
