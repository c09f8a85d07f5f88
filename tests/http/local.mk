TESTS += tests/http/test_alerts.py tests/http/test_http.py tests/http/test_page.py
EXTRA_DIST += tests/http/test_alerts.py tests/http/test_http.py tests/http/test_page.py tests/http/browser.py \
	tests/http/web.py
