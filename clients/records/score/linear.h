/* A linear model, laid out for scoring: from a row's features to its margins. Once made it does not
 * change, so threads can share it. */
#ifndef RECORDS_LINEAR_H
#define RECORDS_LINEAR_H

#include "base/map.h"
#include "clients/records/saew-records.h"
#include "clients/records/text/text.h"

struct linear_weight {
    uint32_t output;
    double value;
};

struct linear {
    struct map names;
    struct map indices; /* has the same slots, if the features are indices */
    size_t outputs;     /* the number of classes, or 1 */
    saew_name *classes; /* in the export's text; NULL with one output */
    double *intercept;
    size_t *start; /* a slot's weights are from start[slot] up to start[slot + 1] */
    struct linear_weight *weight;
    uint32_t *crosses; /* the slots of each found cross and its two factors */
    size_t cross_count;
    size_t crossed; /* the slots below this one are those in `crosses` */
};

/* From the `intercept` and `weights` of a checked export, which must outlive it, and its found
 * crosses. It starts zeroed, returns false with no memory, and is freed even then. */
bool linear_init(struct linear *model, json_t *exported, const saew_vector *factors, bool by_index);
void linear_free(struct linear *model);

/* What one thread needs to score with. All zeros is ready. */
struct linear_scratch {
    struct block slot, cell;
    bool met_a_weight; /* some row has had a feature with a weight */
};

/* The slots of the features, in the scratch, or NULL with no memory. */
uint32_t *linear_find(const struct linear *model, const saew_vector *features,
                      struct linear_scratch *scratch);

/* Writes the margin of each output for a row with these slots, which linear_find() has given. If
 * there are `terms`, it appends a saew_term for each feature and output with a weight. */
void linear_margins(const struct linear *model, const uint32_t *slot, const double *value,
                    size_t size, double offset, struct linear_scratch *scratch, double *margin,
                    struct buffer *terms);

void linear_scratch_free(struct linear_scratch *scratch);

#endif
