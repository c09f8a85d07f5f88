#include "ensemble/median_of_means.h"

#include <math.h>

void typical_close_block(struct typical *typical)
{
    const double newest = typical->sum / (double)typical->filled;
    const double middle = typical->count > 0 ? typical->mean[0] : newest;
    const double oldest = typical->count > 1 ? typical->mean[1] : newest;
    const double median = fmax(fmin(newest, middle), fmin(fmax(newest, middle), oldest));

    /* Values that are nearly always 0 leave whole blocks empty, which says nothing of their size.
     */
    const double value = median != 0 ? median : (newest + middle + oldest) / 3;
    *typical = (struct typical){
        .value = value != 0 ? value : typical->value,
        .mean = {newest, middle},
        .count = typical->count + typical->filled,
    };
}

void typical_transfer(struct typical *typical, struct archive *archive)
{
    archive_finite(archive, &typical->value, 1);
    archive_finite(archive, typical->mean, 2);
    archive_finite(archive, &typical->sum, 1);
    archive_u64(archive, &typical->filled, 1);
    archive_u64(archive, &typical->count, 1);
    archive_require(archive, typical->filled <= UINT32_MAX, "a block's length");
}
