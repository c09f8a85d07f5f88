PYTHON_CLIENT_TESTS = \
	tests/python/test_crosses.py \
	tests/python/test_dask.py \
	tests/python/test_delivery.py \
	tests/python/test_evaluate.py \
	tests/python/test_frames.py \
	tests/python/test_importance.py \
	tests/python/test_inputs.py \
	tests/python/test_install.py \
	tests/python/test_kafka.py \
	tests/python/test_observe.py \
	tests/python/test_learning.py \
	tests/python/test_local.py \
	tests/python/test_losses.py \
	tests/python/test_examples.py \
	tests/python/test_progress.py \
	tests/python/test_records.py \
	tests/python/test_sklearn.py
TESTS += $(PYTHON_CLIENT_TESTS)
EXTRA_DIST += $(PYTHON_CLIENT_TESTS) tests/python/conftest.py tests/python/problems.py \
	tests/python/relay.py tests/python/test_spark.py

check_PROGRAMS += tests/bench/client_peer
tests_bench_client_peer_LDADD = clients/libsaew-client.la $(UV_LIBS)
EXTRA_DIST += tests/bench/python_client.py
.PHONY: bench-python
bench-python: all
	$(MAKE) $(AM_MAKEFLAGS) tests/bench/client_peer
	$(AM_TESTS_ENVIRONMENT) $(PYTHON) -B $(top_srcdir)/tests/bench/python_client.py $(BENCH)
