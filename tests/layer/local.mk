if HAVE_CHECK
check_LTLIBRARIES += tests/layer/libfeed.la
tests_layer_libfeed_la_SOURCES = tests/layer/feed.c tests/layer/feed.h

check_PROGRAMS += tests/layer/test_learning tests/layer/test_state
TESTS += tests/layer/test_learning tests/layer/test_state
tests_layer_test_learning_LDADD = tests/layer/libfeed.la $(TEST_LIBS)
tests_layer_test_state_LDADD = tests/layer/libfeed.la $(FAILING_LIBS) $(TEST_LIBS)
tests_layer_test_state_LDFLAGS = $(FAILING_LINK_FLAGS) -pthread
endif

TESTS += tests/layer/test_public_data.py
EXTRA_DIST += tests/layer/test_public_data.py tests/layer/public_data.py
