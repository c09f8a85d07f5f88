/* The hot loops in AVX-512, eight coordinates at a time. */
#include <immintrin.h>
#include <stddef.h>

enum {
    LANES = 8
};
typedef __m512d real;
typedef __mmask8 flags;

#define splat _mm512_set1_pd
#define below(a, b) _mm512_cmp_pd_mask(a, b, _CMP_LT_OQ)
#define at_least(a, b) _mm512_cmp_pd_mask(a, b, _CMP_GE_OQ)
#define both(a, b) ((flags)((a) & (b)))
#define either(a, b) ((flags)((a) | (b)))
#define bits(mask) ((unsigned)(mask))
#define pick(mask, yes, no) _mm512_mask_blend_pd(mask, no, yes)
#define only _mm512_maskz_mov_pd
#define least _mm512_min_pd
#define most _mm512_max_pd
#define total _mm512_reduce_add_pd
#define largest _mm512_reduce_max_pd
#define inverse(value) (1 / (value))
#define first_lanes(count) ((flags)((1U << (count)) - 1))
#define load_some(from, count) _mm512_maskz_loadu_pd(first_lanes(count), from)
#define store_some(to, value, count) _mm512_mask_storeu_pd(to, first_lanes(count), value)

/* Good to 1e-8 after one Newton step, which is plenty for a reach, and far quicker than dividing.
 */
static inline real inverse_root(real value)
{
    const real guess = _mm512_rsqrt14_pd(value);
    return guess * (1.5 - (0.5 * guess) * (value * guess));
}

/* Transposes an 8 by 8 matrix in three rounds, which swap blocks of 1, 2 and 4 values. */
static inline __attribute__((always_inline)) void transpose(const real from[8], real to[8])
{
    real a[8];
    real b[8];
#pragma GCC unroll 4
    for (int i = 0; i < 8; i += 2) {
        a[i] = _mm512_unpacklo_pd(from[i], from[i + 1]);
        a[i + 1] = _mm512_unpackhi_pd(from[i], from[i + 1]);
    }
#pragma GCC unroll 4
    for (int k = 0; k < 4; k++) {
        const int i = k / 2 * 4 + k % 2;
        b[i] = _mm512_shuffle_f64x2(a[i], a[i + 2], 0x88);
        b[i + 2] = _mm512_shuffle_f64x2(a[i], a[i + 2], 0xdd);
    }
#pragma GCC unroll 4
    for (int i = 0; i < 4; i++) {
        to[i] = _mm512_shuffle_f64x2(b[i], b[i + 4], 0x88);
        to[i + 4] = _mm512_shuffle_f64x2(b[i], b[i + 4], 0xdd);
    }
}

static inline __attribute__((always_inline)) void gather(double *const line[LANES], real field[8])
{
    real lines[LANES];
#pragma GCC unroll 8
    for (int i = 0; i < LANES; i++)
        lines[i] = _mm512_loadu_pd(line[i]);
    transpose(lines, field);
}

static inline __attribute__((always_inline)) void scatter(double *const line[LANES],
                                                          const real field[8])
{
    real lines[LANES];
    transpose(field, lines);
#pragma GCC unroll 8
    for (int i = 0; i < LANES; i++)
        _mm512_storeu_pd(line[i], lines[i]);
}

#include "small_exp.inc"

#define KERNEL kernel_avx512
#define KERNEL_NAME "avx512"
#include "kernel_body.inc"
