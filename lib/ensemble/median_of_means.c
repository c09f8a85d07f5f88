#include "ensemble/median_of_means.h"

#include <math.h>

void median_of_means_close_block(struct median_of_means *recent)
{
    const double newest = recent->sum / (double)recent->filled;
    const double middle = recent->count > 0 ? recent->mean[0] : newest;
    const double oldest = recent->count > 1 ? recent->mean[1] : newest;
    const double median = fmax(fmin(newest, middle), fmin(fmax(newest, middle), oldest));

    /* If most values are 0 the median can be too. The mean then stands in, or else the last value.
     */
    const double value = median != 0 ? median : (newest + middle + oldest) / 3;
    *recent = (struct median_of_means){
        .value = value != 0 ? value : recent->value,
        .mean = {newest, middle},
        .count = recent->count + recent->filled,
    };
}

void median_of_means_transfer(struct median_of_means *recent, struct archive *archive)
{
    archive_finite(archive, &recent->value, 1);
    archive_finite(archive, recent->mean, 2);
    archive_finite(archive, &recent->sum, 1);
    archive_u64(archive, &recent->filled, 1);
    archive_u64(archive, &recent->count, 1);
    archive_require(archive, recent->filled <= UINT32_MAX, "a block's length");
}
