lib_libcore_la_SOURCES += lib/auto/auto.c lib/auto/ball.h lib/auto/batch.c lib/auto/candidates.c \
	lib/auto/choose.c lib/auto/drift.c lib/auto/guard.c lib/auto/kernel.c \
	lib/auto/kernel_portable.c lib/auto/level.c lib/auto/memory.c lib/auto/project.c \
	lib/auto/ranking.c lib/auto/round.c lib/auto/sample.c lib/auto/sample.h lib/auto/search.c \
	lib/auto/session.c lib/auto/solve.c lib/auto/state.h lib/auto/temperature.c lib/auto/views.c \
	lib/auto/repeats.c lib/auto/serial.c lib/auto/whiten.c
EXTRA_DIST += lib/auto/kernel_body.inc lib/auto/small_exp.inc

# Each vector path is compiled with its own instruction set, and called only where that exists.
if X86_64
noinst_LTLIBRARIES += lib/auto/libavx2.la lib/auto/libavx512.la
lib_auto_libavx2_la_SOURCES = lib/auto/kernel_avx2.c
lib_auto_libavx2_la_CFLAGS = $(AM_CFLAGS) -mavx2 -mfma -ffp-contract=fast
lib_auto_libavx512_la_SOURCES = lib/auto/kernel_avx512.c
lib_auto_libavx512_la_CFLAGS = $(AM_CFLAGS) -mavx512f -mfma -ffp-contract=fast
lib_libcore_la_LIBADD += lib/auto/libavx2.la lib/auto/libavx512.la
endif
