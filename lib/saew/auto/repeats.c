#include "saew/auto/repeats.h"

#include <math.h>

/* The divisors keep gradients of whole numbers from agreeing by chance. Sparse ones still do, above
 * all when they are 0, so a period must hold for every gradient. */
void repeats_add(struct repeats *repeats, struct sparse gradient)
{
    if (repeats->period == 0 && repeats->seen > LONGEST_PERIOD)
        return;
    double fingerprint = 0;
    for (size_t i = 0; i < gradient.size; i++)
        fingerprint += gradient.value[i] / (sparse_slot(gradient, i) + M_PI);
    if (repeats->period == 0 && repeats->seen > 0 && fingerprint == repeats->fingerprint[0])
        repeats->period = repeats->seen;
    else if (repeats->seen < (repeats->period > 0 ? repeats->period : LONGEST_PERIOD))
        repeats->fingerprint[repeats->seen] = fingerprint;
    else if (repeats->period > 0 &&
             fingerprint != repeats->fingerprint[repeats->seen % repeats->period])
        *repeats = (struct repeats){.seen = LONGEST_PERIOD};
    repeats->seen++;
}

bool repeats_are_whole(const struct repeats *repeats, uint64_t gradients)
{
    return repeats->period > 0 ? gradients % repeats->period == 0
                               : !repeats->probing || gradients > LONGEST_PERIOD;
}

void repeats_restart(struct repeats *repeats, bool probe)
{
    *repeats = (struct repeats){.period = probe ? 0 : repeats->period, .probing = probe};
}

void repeats_transfer(struct repeats *repeats, struct archive *archive)
{
    archive_u64(archive, &repeats->seen, 1);
    archive_u64(archive, &repeats->period, 1);
    archive_flag(archive, &repeats->probing);
    archive_f64(archive, repeats->fingerprint, LONGEST_PERIOD);
    archive_require(archive, repeats->period <= LONGEST_PERIOD, "the period of the batches");
}
