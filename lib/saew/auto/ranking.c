/* A heap sort of candidates by worth. qsort will not do: it may allocate, and an estimate may not.
 */
#include "state.h"

static bool before(const struct ranked *a, const struct ranked *b)
{
    return a->worth != b->worth ? a->worth > b->worth : a->at < b->at;
}

static void sift(struct ranked *heap, size_t at, size_t count)
{
    const struct ranked moving = heap[at];
    for (size_t child = 2 * at + 1; child < count; child = 2 * at + 1) {
        child += child + 1 < count && before(&heap[child], &heap[child + 1]);
        if (!before(&moving, &heap[child]))
            break;
        heap[at] = heap[child];
        at = child;
    }
    heap[at] = moving;
}

void ranking_sort(struct ranked *ranking, size_t count)
{
    for (size_t at = count / 2; at-- > 0;)
        sift(ranking, at, count);
    while (count-- > 1) {
        const struct ranked least = ranking[0];
        ranking[0] = ranking[count];
        ranking[count] = least;
        sift(ranking, 0, count);
    }
}
