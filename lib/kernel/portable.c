/* The loops in plain C, which the compiler maps to SSE2 or NEON. */
#include <stdint.h>

#define LANES 2
typedef int64_t mask __attribute__((vector_size(LANES * sizeof(double))));
#include "kernel/lanes.h"

INLINE mask above(real a, real b)
{
    return (mask)(a > b);
}

INLINE mask at_least(real a, real b)
{
    return (mask)(a >= b);
}

INLINE mask has_bits(word value, uint64_t bits)
{
    return -(mask)(-(value & bits) >> 63);
}

INLINE unsigned lane_bits(mask where)
{
    return (unsigned)((where[0] & 1) | (where[1] & 2));
}

INLINE real only(mask where, real value)
{
    return (real)(where & (mask)value);
}

INLINE real pick(mask where, real yes, real no)
{
    return (real)((where & (mask)yes) | (~where & (mask)no));
}

INLINE real add_where(mask where, real sum, real value)
{
    return sum + only(where, value);
}

INLINE double total(real value)
{
    return value[0] + value[1];
}

INLINE word load_narrow(const uint32_t *from)
{
    return (word){from[0], from[1]};
}

INLINE void store_narrow(uint32_t *to, word value)
{
    EACH_LANE (i)
        to[i] = (uint32_t)value[i];
}

INLINE real load_some(const double *from, size_t count)
{
    return (real){from[0], count == LANES ? from[1] : 0};
}

INLINE void store_some(double *to, real value, size_t count)
{
    to[0] = value[0];
    if (count == LANES)
        to[1] = value[1];
}

INLINE void gather_four(void *const at[LANES], real field[4])
{
    double own[LANES][4];
    EACH_LANE (i)
        memcpy(own[i], at[i], sizeof own[i]);
    UNROLLED (k, 4)
        field[k] = (real){own[0][k], own[1][k]};
}

INLINE void scatter_four(void *const at[LANES], const real field[4])
{
    EACH_LANE (i)
        UNROLLED (k, 2) {
            const real pair = {field[2 * k][i], field[2 * k + 1][i]};
            memcpy((char *)at[i] + k * sizeof pair, &pair, sizeof pair);
        }
}

#define KERNEL kernel_portable
#define KERNEL_NAME "portable"
#include "kernel/body.inc"
