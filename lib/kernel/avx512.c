/* The loops in AVX-512. */
#define LANES 8
#define KERNEL kernel_avx512
#define KERNEL_NAME "avx512"
#include "kernel/body.inc"
