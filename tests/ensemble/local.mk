if HAVE_CHECK
check_LTLIBRARIES += tests/ensemble/libfeed.la
tests_ensemble_libfeed_la_SOURCES = tests/ensemble/feed.c tests/ensemble/feed.h

check_PROGRAMS += tests/ensemble/test_answers tests/ensemble/test_learning tests/ensemble/test_state
TESTS += tests/ensemble/test_answers tests/ensemble/test_learning tests/ensemble/test_state
check_PROGRAMS += tests/ensemble/test_order
TESTS += tests/ensemble/test_order
tests_ensemble_test_order_LDADD = tests/ensemble/libfeed.la $(TEST_LIBS)
tests_ensemble_test_answers_LDADD = tests/ensemble/libfeed.la $(TEST_LIBS)
tests_ensemble_test_learning_LDADD = tests/ensemble/libfeed.la $(TEST_LIBS)
tests_ensemble_test_state_LDADD = tests/ensemble/libfeed.la $(FAILING_LIBS) $(TEST_LIBS)
tests_ensemble_test_state_LDFLAGS = $(FAILING_LINK_FLAGS) -pthread
endif

TESTS += tests/ensemble/test_public_data.py
EXTRA_DIST += tests/ensemble/test_public_data.py tests/ensemble/public_data.py
