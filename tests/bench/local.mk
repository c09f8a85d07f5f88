# `make bench BENCH='--quick paper'` runs the benchmarks of docs/benchmarks.md. `make check` only
# builds their programs.
check_PROGRAMS += tests/bench/echo tests/bench/rates
check_PROGRAMS += tests/bench/scoring tests/bench/costs
tests_bench_costs_LDADD = clients/read/libread.la lib/libcore.la $(JANSSON_LIBS)
tests_bench_scoring_LDADD = clients/libsaew-records.la $(MICROHTTPD_LIBS) $(UV_LIBS)
tests_bench_echo_LDADD = $(ZMQ_LIBS)
tests_bench_rates_SOURCES = tests/bench/rates.c tests/bench/measure.h
tests_bench_rates_LDADD = tests/bench/libsparse.la lib/libcore.la

check_LTLIBRARIES += tests/bench/libsparse.la tests/bench/native.la
tests_bench_libsparse_la_SOURCES = tests/bench/sparse.c tests/bench/sparse.h
tests_bench_native_la_SOURCES = tests/bench/native.c tests/bench/native.h tests/auto/sweep.c
tests_bench_native_la_CFLAGS = $(AM_CFLAGS)
tests_bench_native_la_LIBADD = tests/bench/libsparse.la lib/libcore.la $(ZMQ_LIBS)
tests_bench_native_la_LDFLAGS = $(AM_LDFLAGS) -module -avoid-version -rpath $(abs_builddir)

EXTRA_DIST += tests/bench/run tests/bench/accuracy.py tests/bench/native.py tests/bench/peers.py \
	tests/bench/real.py tests/bench/report.py tests/bench/streams.py tests/bench/clicks.py \
	tests/bench/in_process.py tests/bench/latency.py tests/bench/python_loop.py \
	tests/bench/served.py tests/bench/throughput.py tests/bench/workloads.py
EXTRA_DIST += tests/bench/parts.py
EXTRA_DIST += tests/bench/intervals.py tests/bench/real_intervals.py tests/bench/scoring.py
EXTRA_DIST += tests/bench/standby.py tests/bench/real_rates.py
CLEANFILES += error-against-n.png

# `all` runs a make of its own, so what else is needed cannot be built beside it.
bench: all
	$(MAKE) $(AM_MAKEFLAGS) tests/bench/echo tests/bench/rates tests/bench/scoring \
		tests/bench/costs tests/bench/native.la
	SAEW_BUILD=$(abs_builddir) $(PYTHON) -B $(top_srcdir)/tests/bench/run $(BENCH)
