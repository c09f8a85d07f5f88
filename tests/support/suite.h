#ifndef TESTS_SUITE_H
#define TESTS_SUITE_H

#include <check.h>

/* Each test program defines this; main.c runs it. */
Suite *test_suite(void);

#endif
