if HAVE_CHECK
auto_tests = tests/auto/test_accuracy tests/auto/test_events tests/auto/test_robustness \
	tests/auto/test_repeats tests/auto/test_serial tests/auto/test_streams tests/auto/test_sweep \
	tests/auto/test_wide
check_PROGRAMS += $(auto_tests)
TESTS += $(auto_tests)

tests_auto_test_accuracy_SOURCES = tests/auto/test_accuracy.c tests/auto/planted.c \
	tests/auto/planted.h
tests_auto_test_accuracy_LDADD = $(TEST_LIBS)
tests_auto_test_robustness_SOURCES = tests/auto/test_robustness.c tests/auto/planted.c
tests_auto_test_robustness_LDADD = $(TEST_LIBS)
tests_auto_test_sweep_SOURCES = tests/auto/test_sweep.c tests/auto/sweep.c tests/auto/sweep.h
tests_auto_test_sweep_LDADD = $(TEST_LIBS)
tests_auto_test_events_LDADD = $(TEST_LIBS)
tests_auto_test_repeats_LDADD = $(TEST_LIBS)
tests_auto_test_serial_LDADD = $(MODEL_TEST_LIBS)

auto_part_tests = tests/auto/test_parts tests/auto/test_solvers tests/auto/test_kernels
check_PROGRAMS += $(auto_part_tests)
TESTS += $(auto_part_tests)
tests_auto_test_parts_LDADD = $(MODEL_TEST_LIBS)
tests_auto_test_solvers_LDADD = $(MODEL_TEST_LIBS)
tests_auto_test_kernels_LDADD = $(MODEL_TEST_LIBS)
tests_auto_test_streams_LDADD = $(TEST_LIBS)
tests_auto_test_wide_LDADD = $(TEST_LIBS)
endif
