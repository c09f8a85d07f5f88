/* Chooses the vector path. Asking glibc lets GLIBC_TUNABLES=glibc.cpu.hwcaps=-AVX512F lower it. */
#include "kernel/kernel.h"

#ifdef __x86_64__
#include <sys/platform/x86.h>
#endif

size_t kernel_all(const struct kernel *kernels[KERNEL_PATHS])
{
    size_t count = 0;
    kernels[count++] = &kernel_portable;
#ifdef __x86_64__
    if (CPU_FEATURE_ACTIVE(AVX2) && CPU_FEATURE_ACTIVE(FMA)) {
        kernels[count++] = &kernel_avx2;
        if (CPU_FEATURE_ACTIVE(AVX512F) && CPU_FEATURE_ACTIVE(AVX512DQ))
            kernels[count++] = &kernel_avx512;
    }
#endif
    return count;
}

const struct kernel *kernel_best(void)
{
    const struct kernel *kernels[KERNEL_PATHS];
    return kernels[kernel_all(kernels) - 1];
}
