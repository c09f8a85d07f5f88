/* The loops in AVX2. */
#define LANES 4
#define KERNEL kernel_avx2
#define KERNEL_NAME "avx2"
#include "kernel/body.inc"
