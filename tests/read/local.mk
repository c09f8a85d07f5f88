if HAVE_CHECK
check_PROGRAMS += tests/read/read
TESTS += tests/read/read
tests_read_read_SOURCES = tests/read/cases.c tests/read/cases.h tests/read/csv.c tests/read/data.c \
	tests/read/jsonl.c tests/read/schema.c tests/read/sparse.c tests/read/stream.c \
	tests/read/kinds.c tests/read/scorer.c tests/read/values.c
tests_read_read_LDADD = clients/read/libread.la $(TEST_LIBS)
endif

if FUZZ
noinst_PROGRAMS += tests/fuzz/score
tests_fuzz_score_SOURCES = tests/fuzz/score.c
tests_fuzz_score_LDADD = clients/records/librecords.la lib/libcore.la
tests_fuzz_score_LDFLAGS = $(AM_LDFLAGS) -fsanitize=fuzzer

noinst_PROGRAMS += tests/fuzz/read
tests_fuzz_read_SOURCES = tests/fuzz/read.c
tests_fuzz_read_LDADD = clients/read/libread.la lib/libcore.la
tests_fuzz_read_LDFLAGS = $(AM_LDFLAGS) -fsanitize=fuzzer
endif
