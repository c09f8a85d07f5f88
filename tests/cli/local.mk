check_PROGRAMS += tests/cli/driver
tests_cli_driver_LDADD = clients/libsaew-client.la

cli_tests = tests/cli/test_commands.py tests/cli/test_eval.py tests/cli/test_feed.py tests/cli/test_library.py \
	tests/cli/test_link.py tests/cli/test_offline.py tests/cli/test_order.py \
	tests/cli/test_tables.py tests/cli/test_weights.py
cli_tests += tests/cli/test_feed_late.py tests/cli/test_serve.py
TESTS += $(cli_tests)
EXTRA_DIST += $(cli_tests) tests/cli/tools.py
