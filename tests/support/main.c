#include <stdlib.h>

#include "suite.h"

int main(void)
{
    /* The time-out only catches hangs, so it leaves room for sanitizers on a busy machine. */
    setenv("CK_DEFAULT_TIMEOUT", "300", 0);
    SRunner *runner = srunner_create(test_suite());
    srunner_run_all(runner, CK_ENV);
    const int failed = srunner_ntests_failed(runner);
    srunner_free(runner);
    return failed ? EXIT_FAILURE : EXIT_SUCCESS;
}
