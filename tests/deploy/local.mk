TESTS += tests/deploy/test_install.py
EXTRA_DIST += tests/deploy/test_install.py tests/deploy/guest tests/deploy/guest-scenario
