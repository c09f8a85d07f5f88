#include "ensemble/spreads.h"

#include <stdlib.h>

struct moments {
    double sum, squares;
};

bool window_fill_spreads(const struct window *window, struct sparse weights,
                         struct assessment *assessment)
{
    size_t slots = 0;
    for (size_t i = 0; i < weights.size; i++) {
        if (assessment[i].spread > 0)
            return true;
        slots = weights.slot[i] < slots ? slots : weights.slot[i] + (size_t)1;
    }
    struct moments *moments = calloc(slots + 1, sizeof *moments);
    if (!moments)
        return false;
    double total = 0;
    for (size_t place = 0; place < window->rows; place++) {
        const struct kept_row *kept = window_row(window, place);
        const struct row row = kept_row_view(kept);
        total += row.weight;
        for (size_t i = 0; i < row.size; i++)
            if (row.slot[i] < slots && !window_evicted(window, row.slot[i], kept->number)) {
                moments[row.slot[i]].sum += row.weight * row.value[i];
                moments[row.slot[i]].squares += row.weight * row.value[i] * row.value[i];
            }
    }
    for (size_t i = 0; total > 0 && i < weights.size; i++) {
        const struct moments own = moments[weights.slot[i]];
        assessment[i].spread = sqrt(fmax(own.squares / total - pow(own.sum / total, 2), 0));
    }
    free(moments);
    return true;
}
