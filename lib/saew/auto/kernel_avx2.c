/* The hot loops in AVX2, four coordinates at a time. */
#include <immintrin.h>
#include <stddef.h>

enum {
    LANES = 4
};
typedef __m256d real;
typedef __m256d flags;

#define splat _mm256_set1_pd
#define below(a, b) _mm256_cmp_pd(a, b, _CMP_LT_OQ)
#define at_least(a, b) _mm256_cmp_pd(a, b, _CMP_GE_OQ)
#define both _mm256_and_pd
#define either _mm256_or_pd
#define bits(mask) ((unsigned)_mm256_movemask_pd(mask))
#define pick(mask, yes, no) _mm256_blendv_pd(no, yes, mask)
#define only _mm256_and_pd
#define least _mm256_min_pd
#define most _mm256_max_pd
#define inverse(value) (1 / (value))
#define inverse_root(value) (1 / _mm256_sqrt_pd(value))

static inline double total(real value)
{
    return (value[0] + value[1]) + (value[2] + value[3]);
}

static inline double largest(real value)
{
    value = most(value, _mm256_permute2f128_pd(value, value, 1));
    return most(value, _mm256_permute_pd(value, 1))[0];
}

static inline __m256i first_lanes(size_t count)
{
    return _mm256_cmpgt_epi64(_mm256_set1_epi64x((long long)count), _mm256_setr_epi64x(0, 1, 2, 3));
}

static inline real load_some(const double *from, size_t count)
{
    return count == LANES ? _mm256_loadu_pd(from) : _mm256_maskload_pd(from, first_lanes(count));
}

static inline void store_some(double *to, real value, size_t count)
{
    if (count == LANES)
        _mm256_storeu_pd(to, value);
    else
        _mm256_maskstore_pd(to, first_lanes(count), value);
}

/* Turns four lines of eight fields into eight fields of four lanes, two fields at a time. */
static inline void gather(double *const line[LANES], real field[8])
{
#pragma GCC unroll 4
    for (int f = 0; f < 8; f += 2) {
        const real even = _mm256_loadu2_m128d(line[2] + f, line[0] + f);
        const real odd = _mm256_loadu2_m128d(line[3] + f, line[1] + f);
        field[f] = _mm256_unpacklo_pd(even, odd);
        field[f + 1] = _mm256_unpackhi_pd(even, odd);
    }
}

static inline void scatter(double *const line[LANES], const real field[8])
{
#pragma GCC unroll 4
    for (int f = 0; f < 8; f += 2) {
        _mm256_storeu2_m128d(line[2] + f, line[0] + f, _mm256_unpacklo_pd(field[f], field[f + 1]));
        _mm256_storeu2_m128d(line[3] + f, line[1] + f, _mm256_unpackhi_pd(field[f], field[f + 1]));
    }
}

#include "small_exp.inc"

#define KERNEL kernel_avx2
#define KERNEL_NAME "avx2"
#include "kernel_body.inc"
