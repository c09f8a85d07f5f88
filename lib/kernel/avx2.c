/* The loops in AVX2. */
#include <immintrin.h>

#define LANES 4
typedef __m256i mask;
#include "kernel/lanes.h"

INLINE mask above(real a, real b)
{
    return (mask)_mm256_cmp_pd(a, b, _CMP_GT_OQ);
}

INLINE mask at_least(real a, real b)
{
    return (mask)_mm256_cmp_pd(a, b, _CMP_GE_OQ);
}

INLINE mask has_bits(word value, uint64_t bits)
{
    return _mm256_cmpgt_epi64((mask)(value & bits), _mm256_setzero_si256());
}

INLINE unsigned lane_bits(mask where)
{
    return (unsigned)_mm256_movemask_pd((real)where);
}

INLINE real only(mask where, real value)
{
    return _mm256_and_pd((real)where, value);
}

INLINE real pick(mask where, real yes, real no)
{
    return _mm256_blendv_pd(no, yes, (real)where);
}

INLINE real add_where(mask where, real sum, real value)
{
    return sum + only(where, value);
}

INLINE double total(real value)
{
    const __m128d half = _mm256_castpd256_pd128(value) + _mm256_extractf128_pd(value, 1);
    return half[0] + half[1];
}

INLINE word load_narrow(const uint32_t *from)
{
    return (word)_mm256_cvtepu32_epi64(_mm_loadu_si128((const void *)from));
}

INLINE void store_narrow(uint32_t *to, word value)
{
    const __m256i even = _mm256_setr_epi32(0, 2, 4, 6, 0, 2, 4, 6);
    _mm_storeu_si128((void *)to,
                     _mm256_castsi256_si128(_mm256_permutevar8x32_epi32((mask)value, even)));
}

INLINE mask first_lanes(size_t count)
{
    return _mm256_cmpgt_epi64(_mm256_set1_epi64x((long long)count), _mm256_setr_epi64x(0, 1, 2, 3));
}

INLINE real load_some(const double *from, size_t count)
{
    return count == LANES ? load(from) : (real)_mm256_maskload_pd(from, first_lanes(count));
}

/* A masked store is slow on AMD's processors. */
INLINE void store_some(double *to, real value, size_t count)
{
    EACH_LANE (i)
        if (i < count)
            to[i] = value[i];
}

INLINE void *half(void *four, size_t k)
{
    return (char *)four + k * sizeof(__m128d);
}

INLINE void gather_four(void *const at[LANES], real field[4])
{
    UNROLLED (k, 2) {
        const real even = _mm256_loadu2_m128d(half(at[2], k), half(at[0], k));
        const real odd = _mm256_loadu2_m128d(half(at[3], k), half(at[1], k));
        field[2 * k] = _mm256_unpacklo_pd(even, odd);
        field[2 * k + 1] = _mm256_unpackhi_pd(even, odd);
    }
}

INLINE void scatter_four(void *const at[LANES], const real field[4])
{
    UNROLLED (k, 2) {
        _mm256_storeu2_m128d(half(at[2], k), half(at[0], k),
                             _mm256_unpacklo_pd(field[2 * k], field[2 * k + 1]));
        _mm256_storeu2_m128d(half(at[3], k), half(at[1], k),
                             _mm256_unpackhi_pd(field[2 * k], field[2 * k + 1]));
    }
}

#define KERNEL kernel_avx2
#define KERNEL_NAME "avx2"
#include "kernel/body.inc"
