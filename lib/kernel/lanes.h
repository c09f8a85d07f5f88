/* Vectors of LANES numbers, in the compiler's generic types. A path's file sets LANES and `mask`,
 * includes this, and defines what is only declared here. Masks are combined with &, | and ~. */
#ifndef SAEW_KERNEL_LANES_H
#define SAEW_KERNEL_LANES_H

#include <stddef.h>
#include <stdint.h>
#include <string.h>

typedef double real __attribute__((vector_size(LANES * sizeof(double))));
typedef uint64_t word __attribute__((vector_size(LANES * sizeof(double))));

#define INLINE static inline __attribute__((always_inline))
#define UNROLLED(i, count) _Pragma("GCC unroll 8") for (size_t i = 0; (i) < (count); (i)++)
#define EACH_LANE(i) UNROLLED (i, LANES)

/* One field of each lane's struct, as a list. */
#define PAIR(at, field) (at)[0]->field, (at)[1]->field
#define FOUR(at, field) PAIR(at, field), PAIR((at) + 2, field)
#if LANES == 2
#define ACROSS PAIR
#elif LANES == 4
#define ACROSS FOUR
#else
#define ACROSS(at, field) FOUR(at, field), FOUR((at) + 4, field)
#endif

INLINE mask above(real a, real b);
INLINE mask at_least(real a, real b);
INLINE mask has_bits(word value, uint64_t bits); /* any of them */
INLINE unsigned lane_bits(mask where);           /* bit i is lane i */

INLINE real only(mask where, real value); /* and elsewhere 0 */
INLINE real pick(mask where, real yes, real no);
INLINE real add_where(mask where, real sum, real value);
INLINE double total(real value);

/* Of whole numbers, which are narrow in memory. */
INLINE word load_narrow(const uint32_t *from);
INLINE void store_narrow(uint32_t *to, word value);

/* The first `count` lanes. The others are loaded as 0. */
INLINE real load_some(const double *from, size_t count);
INLINE void store_some(double *to, real value, size_t count);

/* Each lane has four numbers side by side in memory; `field[k]` holds the kth of each. */
INLINE void gather_four(void *const at[LANES], real field[4]);
INLINE void scatter_four(void *const at[LANES], const real field[4]);

INLINE real splat(double value)
{
    return value - (real){0};
}

INLINE real load(const double *from)
{
    real value;
    memcpy(&value, from, sizeof value);
    return value;
}

INLINE void store(double *to, real value)
{
    memcpy(to, &value, sizeof value);
}

#endif
