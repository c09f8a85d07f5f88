/* The hot loops in plain C, one coordinate at a time. */
#include <math.h>
#include <stdbool.h>
#include <string.h>

enum {
    LANES = 1
};
typedef double real;
typedef bool flags;

#define splat(value) ((double)(value))
#define below(a, b) ((a) < (b))
#define at_least(a, b) ((a) >= (b))
#define both(a, b) ((a) && (b))
#define either(a, b) ((a) || (b))
#define bits(mask) ((unsigned)(mask))
#define pick(mask, yes, no) ((mask) ? (yes) : (no))
#define only(mask, value) pick(mask, value, 0.0)
#define least(a, b) pick((a) < (b), a, b)
#define most(a, b) pick((a) > (b), a, b)
#define total(value) (value)
#define largest(value) (value)
#define inverse(value) (1 / (value))
#define inverse_root(value) (1 / sqrt(value))
#define exp_pair(a, t, rise, fall) (*(rise) = exp((a) + (t)), *(fall) = exp((a) - (t)))
#define load_some(from, count) ((void)(count), *(from))
#define store_some(to, value, count) (*(to) = (value))
#define gather(line, field) memcpy(field, (line)[0], sizeof(field))
#define scatter(line, field) memcpy((line)[0], field, sizeof(field))

#define KERNEL kernel_portable
#define KERNEL_NAME "portable"
#include "kernel_body.inc"
