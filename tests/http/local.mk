HTTP_TESTS = tests/http/test_alerts.py tests/http/test_http.py tests/http/test_page.py \
	tests/http/test_page_json.py
TESTS += $(HTTP_TESTS)
EXTRA_DIST += $(HTTP_TESTS) tests/http/browser.py tests/http/web.py

if HAVE_CHECK
check_PROGRAMS += tests/http/test_history
TESTS += tests/http/test_history
tests_http_test_history_LDADD = daemon/libdaemon.la $(TEST_LIBS)
endif
