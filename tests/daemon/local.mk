DAEMON_TESTS = tests/daemon/test_access.py tests/daemon/test_copies.py tests/daemon/test_crashes.py \
	tests/daemon/test_defaults.py tests/daemon/test_eviction.py tests/daemon/test_limits.py \
	tests/daemon/test_process.py tests/daemon/test_promotion.py tests/daemon/test_protocol.py \
	tests/daemon/test_publishing.py tests/daemon/test_refits.py tests/daemon/test_releases.py \
	tests/daemon/test_schema.py tests/daemon/test_shares.py tests/daemon/test_storage.py \
	tests/daemon/test_tenants.py tests/daemon/test_late.py tests/daemon/test_standbys.py \
	tests/daemon/test_set_aside.py tests/daemon/test_upgrades.py tests/daemon/test_warnings.py
TESTS += $(DAEMON_TESTS)
EXTRA_DIST += $(DAEMON_TESTS) tests/conftest.py tests/daemon/steps.py tests/daemon/fixtures \
	tests/daemon/conftest.py tests/daemon/nodes.py

check_PROGRAMS += tests/daemon/faulty
tests_daemon_faulty_SOURCES = tests/daemon/faulty.c daemon/main.c
tests_daemon_faulty_LDADD = $(daemon_saewd_LDADD)
tests_daemon_faulty_LDFLAGS = $(AM_LDFLAGS) -Wl,--wrap=model_learner,--wrap=affine_update \
	-Wl,--wrap=model_commit_slice

if HAVE_CHECK
check_PROGRAMS += tests/daemon/test_wire
TESTS += tests/daemon/test_wire
tests_daemon_test_wire_LDADD = common/wire/libwire.la $(TEST_LIBS)
check_PROGRAMS += tests/daemon/test_cgroup
TESTS += tests/daemon/test_cgroup
tests_daemon_test_cgroup_LDADD = $(TEST_LIBS) $(UV_LIBS)
endif

# Stores this release's state directory, which every later release must open.
.PHONY: daemon-fixture
daemon-fixture: daemon/saewd
	$(AM_TESTS_ENVIRONMENT) \
	SAEW_WRITE_FIXTURE=$(abs_top_srcdir)/tests/daemon/fixtures/store-$(VERSION).tar.xz \
	$(PY_LOG_COMPILER) $(top_srcdir)/tests/daemon/test_releases.py

if FUZZ
noinst_PROGRAMS += tests/fuzz/request
tests_fuzz_request_LDADD = daemon/libdaemon.la lib/libcore.la
tests_fuzz_request_LDFLAGS = $(AM_LDFLAGS) -fsanitize=fuzzer
endif
