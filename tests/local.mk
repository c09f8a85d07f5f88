# A test is a Check program or a pytest file. Both find the built programs on PATH.
TEST_EXTENSIONS = .py
PY_LOG_COMPILER = $(PYTHON) -B -m pytest -q -rfEs --tb=short -p no:cacheprovider
AM_TESTS_ENVIRONMENT = \
	export PATH="$(abs_top_builddir)/daemon:$(abs_top_builddir)/clients:$$PATH"; \
	export SAEW_BUILD="$(abs_top_builddir)" OPENBLAS_NUM_THREADS=1; \
	export SAEW_DATA="$${SAEW_DATA-$(abs_top_srcdir)/../shared/data}";
if SANITIZE
AM_TESTS_ENVIRONMENT += export SAEW_SANITIZE=1 UBSAN_OPTIONS=print_stacktrace=1;
# Python loads libsaew-records, and the sanitizer with it, long after it has started.
AM_TESTS_ENVIRONMENT += export ASAN_OPTIONS=verify_asan_link_order=0;
endif

# A Check program defines test_suite() and links $(TEST_LIBS).
check_LTLIBRARIES += tests/support/libsupport.la
tests_support_libsupport_la_SOURCES = tests/support/main.c tests/support/suite.h \
	tests/support/random.h
TEST_LIBS = tests/support/libsupport.la lib/libcore.la $(CHECK_LIBS)

# Automake counts test files. `make tally` counts the cases in them, and `make check` ends with it.
EXTRA_DIST += tests/support/tally
TALLY = $(top_srcdir)/tests/support/tally $(TEST_LOGS)
.PHONY: tally
tally:
	@$(TALLY)
check-local: check-TESTS
	@$(TALLY)

.PHONY: list-tests
list-tests:
	@printf '%s\n' $(TESTS)

# The fuzz targets are the programs under tests/fuzz/, which need --enable-fuzz.
LIST_FUZZ_TARGETS = printf '%s\n' $(noinst_PROGRAMS) | grep ^tests/fuzz/
.PHONY: fuzz-targets list-fuzz-targets
fuzz-targets: $(BUILT_SOURCES)
	@targets=`$(LIST_FUZZ_TARGETS)` && $(MAKE) $(AM_MAKEFLAGS) $$targets
list-fuzz-targets:
	@$(LIST_FUZZ_TARGETS)

TESTS += tests/test_layering.py tests/test_manual.py
EXTRA_DIST += tests/test_layering.py tests/test_manual.py

include tests/auto/local.mk
include tests/bench/local.mk
include tests/cli/local.mk
include tests/daemon/local.mk
include tests/deploy/local.mk
include tests/ensemble/local.mk
include tests/failover/local.mk
include tests/http/local.mk
include tests/model/local.mk
include tests/python/local.mk
include tests/read/local.mk
include tests/tune/local.mk
