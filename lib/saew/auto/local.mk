lib_libcore_la_SOURCES += \
	lib/saew/auto/auto.c lib/saew/auto/ball.h lib/saew/auto/batch.c lib/saew/auto/candidates.c \
	lib/saew/auto/choose.c lib/saew/auto/drift.c lib/saew/auto/guard.c lib/saew/auto/kernel.c \
	lib/saew/auto/kernel_portable.c lib/saew/auto/level.c lib/saew/auto/memory.c \
	lib/saew/auto/project.c lib/saew/auto/ranking.c lib/saew/auto/repeats.c \
	lib/saew/auto/round.c lib/saew/auto/sample.c lib/saew/auto/sample.h lib/saew/auto/search.c \
	lib/saew/auto/serial.c lib/saew/auto/session.c lib/saew/auto/solve.c lib/saew/auto/state.h \
	lib/saew/auto/temperature.c lib/saew/auto/views.c lib/saew/auto/whiten.c
EXTRA_DIST += lib/saew/auto/kernel_body.inc lib/saew/auto/small_exp.inc

# Each vector path is compiled with its own instruction set, and called only where that exists.
if X86_64
noinst_LTLIBRARIES += lib/saew/auto/libavx2.la lib/saew/auto/libavx512.la
lib_saew_auto_libavx2_la_SOURCES = lib/saew/auto/kernel_avx2.c
lib_saew_auto_libavx2_la_CFLAGS = $(AM_CFLAGS) -mavx2 -mfma -ffp-contract=fast
lib_saew_auto_libavx512_la_SOURCES = lib/saew/auto/kernel_avx512.c
lib_saew_auto_libavx512_la_CFLAGS = $(AM_CFLAGS) -mavx512f -mfma -ffp-contract=fast
lib_libcore_la_LIBADD += lib/saew/auto/libavx2.la lib/saew/auto/libavx512.la
endif
