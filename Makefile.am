# One Makefile builds the whole tree. Each directory lists its own files in a local.mk.
ACLOCAL_AMFLAGS = -I m4

AM_CPPFLAGS = -include $(top_builddir)/config.h -I$(top_srcdir) -I$(top_srcdir)/lib \
	$(UV_CFLAGS) $(ZMQ_CFLAGS) $(MSGPACK_CFLAGS) $(XXHASH_CFLAGS) $(LAPACK_CFLAGS) \
	$(SQLITE_CFLAGS) $(INIH_CFLAGS) $(ZLIB_CFLAGS) $(JANSSON_CFLAGS) $(MICROHTTPD_CFLAGS) \
	$(SYSTEMD_CFLAGS) $(CHECK_CFLAGS)
COMPILER_FLAGS = -fvisibility=hidden -fno-math-errno -fopenmp-simd -Wall -Wextra -Wshadow -Wformat=2 \
	-Wvla
AM_CFLAGS = -std=c11 $(COMPILER_FLAGS) -Wstrict-prototypes -Wmissing-prototypes
AM_CXXFLAGS = -std=c++17 -fno-exceptions $(COMPILER_FLAGS)
AM_LDFLAGS = -Wl,--as-needed $(LAPACK_RPATH)
if WERROR
COMPILER_FLAGS += -Werror
endif
if SANITIZE
COMPILER_FLAGS += -fsanitize=address,undefined -fno-sanitize-recover=all -fno-omit-frame-pointer
endif
if FUZZ
COMPILER_FLAGS += -fsanitize=fuzzer-no-link
endif

pkgconfigdir = $(libdir)/pkgconfig

bin_PROGRAMS =
noinst_PROGRAMS =
check_PROGRAMS =
EXTRA_PROGRAMS =
lib_LTLIBRARIES =
noinst_LTLIBRARIES =
check_LTLIBRARIES =
include_HEADERS =
pkgconfig_DATA =
dist_man_MANS =
BUILT_SOURCES =
CLEANFILES =
TESTS =
EXTRA_DIST = README.md quickstart docs debian .ci .clang-format .clang-tidy .flake8 mypy.ini

include lib/local.mk
include common/local.mk
include daemon/local.mk
include clients/local.mk
include clients/records/local.mk
include clients/read/local.mk
include clients/python/local.mk
include systemd/local.mk
include tests/local.mk
