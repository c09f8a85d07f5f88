FAILOVER_TESTS = tests/failover/test_clients.py tests/failover/test_etcd.py \
	tests/failover/test_failovers.py
TESTS += $(FAILOVER_TESTS)
EXTRA_DIST += $(FAILOVER_TESTS) tests/failover/conftest.py tests/failover/cluster.py \
	tests/failover/load.py

# The long proof. Its hosts are network namespaces inside one of its own, so it leaves no trace.
FAILOVERS = 200
.PHONY: failovers
failovers: all
	$(AM_TESTS_ENVIRONMENT) SAEW_FAILOVERS=$(FAILOVERS) unshare --map-root-user --net --mount \
	sh -c 'mount -t tmpfs tmpfs /run && exec "$$@"' sh \
	$(PY_LOG_COMPILER) -s $(top_srcdir)/tests/failover/test_failovers.py
