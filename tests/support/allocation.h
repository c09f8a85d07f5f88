/* Making allocations fail in turn. Add $(FAILING_LIBS) before $(TEST_LIBS) in a program's LDADD,
 * and $(FAILING_LINK_FLAGS) to its LDFLAGS. Only the project's own calls are affected.
 *
 *     for (long turn = 0;; turn++) {
 *         allocation_fail_after(turn);
 *         const int code = call();
 *         if (!allocation_failed())
 *             break;
 *         ...code is SAEW_NO_MEMORY, nothing changed, and allocation_live() is as before...
 *     } */
#ifndef TESTS_ALLOCATION_H
#define TESTS_ALLOCATION_H

#include <stdbool.h>

/* Lets `count` allocations through, and fails the next one only. */
void allocation_fail_after(long count);

/* Whether that failure has happened. It also calls off one that has not. */
bool allocation_failed(void);

/* Heap blocks plus mapped bytes now held. Only differences mean anything. */
long allocation_live(void);

#endif
