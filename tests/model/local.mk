# See tests/support/allocation.h.
check_LTLIBRARIES += tests/support/libfailing.la
tests_support_libfailing_la_SOURCES = tests/support/allocation.c tests/support/allocation.h
FAILING_LIBS = tests/support/libfailing.la
FAILING_LDFLAGS = $(AM_LDFLAGS) -Wl,--wrap=malloc,--wrap=calloc,--wrap=aligned_alloc \
	-Wl,--wrap=realloc,--wrap=reallocarray,--wrap=free,--wrap=mmap,--wrap=mremap,--wrap=munmap
