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
    struct window_reader reader = {.window = window};
    struct row row;
    struct past_margins margins;
    double total = 0;
    while (window_read(&reader, &row, &margins)) {
        total += row.weight;
        for (size_t i = 0; i < row.size; i++)
            if (row.slot[i] < slots && !window_evicted(window, row.slot[i], reader.row)) {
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
