# libcore is the library with its internals in reach, for the project's own programs and tests.
noinst_LTLIBRARIES += lib/libcore.la
lib_libcore_la_SOURCES = \
	lib/affine.c lib/affine.h lib/archive.c lib/archive.h lib/block.c lib/block.h lib/boa.c \
	lib/boa.h lib/buckets.c lib/buckets.h lib/validate.c lib/validate.h lib/corners.c lib/corners.h \
	lib/error.c lib/error.h lib/examples.h lib/host.h lib/learn.c lib/learner.h lib/loss.h \
	lib/model.c lib/model.h lib/options.c lib/options.h lib/paper.c lib/plain.c \
	lib/projection.c lib/projection.h lib/query.c lib/refit.c lib/save.c lib/sections.h \
	lib/settings.h lib/stage.c lib/stage.h lib/table.c lib/table.h
lib_libcore_la_LIBADD = $(XXHASH_LIBS) $(UNISTRING_LIBS) $(LAPACK_LIBS)

lib_LTLIBRARIES += lib/libsaew.la
lib_libsaew_la_SOURCES =
lib_libsaew_la_LIBADD = lib/libcore.la
lib_libsaew_la_LDFLAGS = $(AM_LDFLAGS) -version-info 0:0:0 -no-undefined

include_HEADERS += lib/saew.h
pkgconfig_DATA += lib/saew.pc
