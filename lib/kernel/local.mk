lib_libcore_la_SOURCES += lib/kernel/kernel.c lib/kernel/kernel.h lib/kernel/lanes.h \
	lib/kernel/portable.c lib/kernel/products.c lib/kernel/products.h lib/kernel/triangle.h
EXTRA_DIST += lib/kernel/algebra.inc lib/kernel/body.inc

# Each vector path is compiled with its own instruction set, and called only where that exists.
if X86_64
noinst_LTLIBRARIES += lib/kernel/libavx2.la lib/kernel/libavx512.la
lib_kernel_libavx2_la_SOURCES = lib/kernel/avx2.c
lib_kernel_libavx2_la_CFLAGS = $(AM_CFLAGS) -mavx2 -mfma -ffp-contract=fast -fno-tree-slp-vectorize
lib_kernel_libavx512_la_SOURCES = lib/kernel/avx512.c
lib_kernel_libavx512_la_CFLAGS = $(AM_CFLAGS) -mavx512f -mavx512dq -mfma -ffp-contract=fast -fno-tree-slp-vectorize
lib_libcore_la_LIBADD += lib/kernel/libavx2.la lib/kernel/libavx512.la
endif
