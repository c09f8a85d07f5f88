/* The loops in plain C, which the compiler maps to SSE2 or NEON. */
#define LANES 2
#define KERNEL kernel_portable
#define KERNEL_NAME "portable"
#include "kernel/body.inc"
