# See tests/support/allocation.h.
check_LTLIBRARIES += tests/support/libfailing.la
tests_support_libfailing_la_SOURCES = tests/support/allocation.c tests/support/allocation.h
FAILING_LIBS = tests/support/libfailing.la
FAILING_LINK_FLAGS = $(AM_LDFLAGS) -Wl,--wrap=malloc,--wrap=calloc,--wrap=aligned_alloc \
	-Wl,--wrap=realloc,--wrap=reallocarray,--wrap=free,--wrap=mmap,--wrap=mremap,--wrap=munmap \
	-Wl,--wrap=_mark_point

if HAVE_CHECK
check_LTLIBRARIES += tests/model/libhelpers.la
tests_model_libhelpers_la_SOURCES = tests/model/helpers.c tests/model/helpers.h \
	tests/model/kinds.c tests/model/kinds.h
MODEL_TEST_LIBS = tests/model/libhelpers.la $(TEST_LIBS)

MODEL_TESTS = tests/model/test_boa tests/model/test_table tests/model/test_schedules \
	tests/model/test_input tests/model/test_learning tests/model/test_save tests/model/test_memory \
	tests/model/test_format1 tests/model/test_intervals tests/model/test_monitor \
	tests/model/test_late
check_PROGRAMS += $(MODEL_TESTS)
TESTS += $(MODEL_TESTS)
tests_model_test_boa_LDADD = $(MODEL_TEST_LIBS)
tests_model_test_table_LDADD = $(MODEL_TEST_LIBS)
tests_model_test_schedules_LDADD = $(MODEL_TEST_LIBS)
tests_model_test_input_LDADD = $(MODEL_TEST_LIBS)
tests_model_test_learning_LDADD = $(MODEL_TEST_LIBS)
tests_model_test_intervals_LDADD = $(MODEL_TEST_LIBS)
tests_model_test_monitor_LDADD = $(MODEL_TEST_LIBS)
tests_model_test_save_LDADD = $(MODEL_TEST_LIBS)
tests_model_test_save_CPPFLAGS = $(AM_CPPFLAGS) -DFIXTURES='"$(abs_top_srcdir)/tests/model/fixtures"'
tests_model_test_format1_LDADD = $(MODEL_TEST_LIBS) $(ZLIB_LIBS)
tests_model_test_format1_CPPFLAGS = $(tests_model_test_save_CPPFLAGS) $(ZLIB_CFLAGS)
tests_model_test_format1_LDFLAGS = $(AM_LDFLAGS) -Wl,--wrap=window_transfer
tests_model_test_memory_LDADD = $(FAILING_LIBS) $(MODEL_TEST_LIBS)
tests_model_test_memory_LDFLAGS = $(FAILING_LINK_FLAGS)
tests_model_test_late_LDADD = $(FAILING_LIBS) $(MODEL_TEST_LIBS)
tests_model_test_late_LDFLAGS = $(FAILING_LINK_FLAGS)

# Stores this release's saved models, which every later release must open.
model-fixtures: tests/model/test_save
	$(MKDIR_P) $(top_srcdir)/tests/model/fixtures/$(VERSION)
	SAEW_WRITE_FIXTURES=$(top_srcdir)/tests/model/fixtures/$(VERSION) tests/model/test_save
endif
EXTRA_DIST += tests/model/fixtures

if FUZZ
noinst_PROGRAMS += tests/fuzz/model
tests_fuzz_model_LDADD = lib/libcore.la
tests_fuzz_model_LDFLAGS = $(AM_LDFLAGS) -fsanitize=fuzzer
endif
