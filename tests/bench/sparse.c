#include "sparse.h"

#include "tests/support/random.h"

static bool holds(const uint64_t *index, size_t size, uint64_t wanted)
{
    for (size_t i = 0; i < size; i++)
        if (index[i] == wanted)
            return true;
    return false;
}

void bench_draw_indices(uint64_t seed, size_t rows, size_t width, size_t features, bool zipf,
                        uint64_t *index)
{
    const double span = log((double)features + 1);
    for (uint64_t *row = index; row < index + rows * width; row += width) {
        for (size_t size = 0; size < width;) {
            row[size] = zipf ? (uint64_t)exp(span * random_uniform(&seed)) - 1
                             : random_below(&seed, features);
            size += !holds(row, size, row[size]);
        }
    }
}

void bench_draw_values(uint64_t seed, size_t rows, size_t width, const uint64_t *index,
                       double *value, double *y)
{
    seed = ~seed;
    for (size_t row = 0; row < rows; row++) {
        double margin = 0;
        for (size_t at = row * width; at < (row + 1) * width; at++) {
            value[at] = (double)(1 + random_below(&seed, 100)) / 100;
            if (index[at] % 100 == 0)
                margin += value[at] * (index[at] % 200 ? 3 : -3);
        }
        y[row] = random_uniform(&seed) < 1 / (1 + exp(-margin)) ? 1 : -1;
    }
}
