/* Stands in for lib/auto/ so that programs link. Delete it when that defines these two. */
#include "settings.h"

struct learner *auto_new(size_t max_nonzero)
{
    const struct constants constants = {
        .radius = 8, .alpha = 1, .exponent = 2, .length_factor = 1000};
    return fixed_new(max_nonzero, &constants);
}

const char *kernel_name(void)
{
    return "portable";
}
