/* The loops in AVX-512. */
#include <immintrin.h>

#define LANES 8
typedef __mmask8 mask;
#include "kernel/lanes.h"

INLINE mask above(real a, real b)
{
    return _mm512_cmp_pd_mask(a, b, _CMP_GT_OQ);
}

INLINE mask at_least(real a, real b)
{
    return _mm512_cmp_pd_mask(a, b, _CMP_GE_OQ);
}

INLINE mask has_bits(word value, uint64_t bits)
{
    return _mm512_test_epi64_mask((__m512i)value, _mm512_set1_epi64((long long)bits));
}

INLINE unsigned lane_bits(mask where)
{
    return where;
}

INLINE real only(mask where, real value)
{
    return _mm512_maskz_mov_pd(where, value);
}

INLINE real pick(mask where, real yes, real no)
{
    return _mm512_mask_mov_pd(no, where, yes);
}

INLINE real add_where(mask where, real sum, real value)
{
    return _mm512_mask_add_pd(sum, where, sum, value);
}

INLINE double total(real value)
{
    return _mm512_reduce_add_pd(value);
}

INLINE word load_narrow(const uint32_t *from)
{
    return (word)_mm512_cvtepu32_epi64(_mm256_loadu_si256((const void *)from));
}

INLINE void store_narrow(uint32_t *to, word value)
{
    _mm256_storeu_si256((void *)to, _mm512_cvtepi64_epi32((__m512i)value));
}

INLINE real load_some(const double *from, size_t count)
{
    return count == LANES ? load(from)
                          : (real)_mm512_maskz_loadu_pd((mask)((1U << count) - 1), from);
}

INLINE void store_some(double *to, real value, size_t count)
{
    if (count == LANES)
        store(to, value);
    else
        _mm512_mask_storeu_pd(to, (mask)((1U << count) - 1), value);
}

/* Transposes each half of four vectors, as a matrix of 4 by 4. */
INLINE void transpose(const real from[4], real to[4])
{
    UNROLLED (k, 2) {
        const real a =
            k ? _mm512_unpackhi_pd(from[0], from[1]) : _mm512_unpacklo_pd(from[0], from[1]);
        const real b =
            k ? _mm512_unpackhi_pd(from[2], from[3]) : _mm512_unpacklo_pd(from[2], from[3]);
        to[k] = _mm512_permutex2var_pd(a, _mm512_setr_epi64(0, 1, 8, 9, 4, 5, 12, 13), b);
        to[k + 2] = _mm512_permutex2var_pd(a, _mm512_setr_epi64(2, 3, 10, 11, 6, 7, 14, 15), b);
    }
}

INLINE void gather_four(void *const at[LANES], real field[4])
{
    real pair[4];
    UNROLLED (i, 4)
        pair[i] = _mm512_insertf64x4(_mm512_castpd256_pd512(_mm256_loadu_pd(at[i])),
                                     _mm256_loadu_pd(at[i + 4]), 1);
    transpose(pair, field);
}

INLINE void scatter_four(void *const at[LANES], const real field[4])
{
    real pair[4];
    transpose(field, pair);
    UNROLLED (i, 4) {
        _mm256_storeu_pd(at[i], _mm512_castpd512_pd256(pair[i]));
        _mm256_storeu_pd(at[i + 4], _mm512_extractf64x4_pd(pair[i], 1));
    }
}

#define KERNEL kernel_avx512
#define KERNEL_NAME "avx512"
#include "kernel/body.inc"
