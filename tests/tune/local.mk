if HAVE_CHECK
check_LTLIBRARIES += tests/tune/libplanted.la
tests_tune_libplanted_la_SOURCES = tests/tune/planted.c tests/tune/planted.h
TUNE_TEST_LIBS = tests/tune/libplanted.la $(TEST_LIBS)

TUNE_TESTS = tests/tune/test_penalties tests/tune/test_groups tests/tune/test_interface \
	tests/tune/test_tasks tests/tune/test_wavelet
check_PROGRAMS += $(TUNE_TESTS)
TESTS += $(TUNE_TESTS)
tests_tune_test_penalties_LDADD = $(TUNE_TEST_LIBS)
tests_tune_test_groups_LDADD = $(TUNE_TEST_LIBS)
tests_tune_test_tasks_LDADD = $(TUNE_TEST_LIBS)
tests_tune_test_wavelet_LDADD = $(TUNE_TEST_LIBS)
tests_tune_test_interface_LDADD = $(FAILING_LIBS) $(TUNE_TEST_LIBS)
tests_tune_test_interface_LDFLAGS = $(FAILING_LINK_FLAGS)
endif

TESTS += tests/tune/test_command.py tests/tune/test_signals.py
EXTRA_DIST += tests/tune/test_command.py tests/tune/test_signals.py

# Pass options in TUNERS_FLAGS, such as --ijcnn1 FILE.
check_PROGRAMS += tests/bench/tuners_trace
tests_bench_tuners_trace_LDADD = lib/libcore.la
EXTRA_DIST += tests/bench/tuners tests/bench/tuners_common.py tests/bench/tuners_tasks.py \
	tests/bench/tuners_wavelet.py
.PHONY: bench-tuners
bench-tuners: tests/bench/tuners_trace$(EXEEXT) clients/saew$(EXEEXT) lib/libsaew.la
	$(PYTHON) -B $(top_srcdir)/tests/bench/tuners --build $(abs_top_builddir) $(TUNERS_FLAGS)
