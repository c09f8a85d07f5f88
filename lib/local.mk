# libcore is the library with its internals in reach, for the project's own programs and tests.
noinst_LTLIBRARIES += lib/libcore.la
lib_libcore_la_SOURCES =
lib_libcore_la_LIBADD = $(XXHASH_LIBS) $(UNISTRING_LIBS) $(LAPACK_LIBS)

lib_LTLIBRARIES += lib/libsaew.la
lib_libsaew_la_SOURCES =
lib_libsaew_la_LIBADD = lib/libcore.la
lib_libsaew_la_LDFLAGS = $(AM_LDFLAGS) -version-info 2:0:2 -no-undefined

include_HEADERS += lib/saew.h
pkgconfig_DATA += lib/saew.pc

include lib/base/local.mk
include lib/kernel/local.mk
include lib/loss/local.mk
include lib/saew/local.mk
include lib/saew/auto/local.mk
include lib/tune/common/local.mk
include lib/tune/lasso/local.mk
include lib/tune/ridge/local.mk
include lib/tune/groups/local.mk
include lib/tune/tasks/local.mk
include lib/tune/wavelet/local.mk
include lib/tune/local.mk
include lib/ensemble/local.mk
include lib/features/local.mk
include lib/model/local.mk
