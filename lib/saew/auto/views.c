/* Keeps a sparse row's coordinates at hand between the reading of its point and its gradient, and
 * fetches the next row's meanwhile. None of it changes a result. */
#include <string.h>

#include "state.h"

static bool fits(const struct views *views, const uint32_t *slot, size_t size)
{
    return slot && size > 0 && size <= WIDEST_VIEW &&
           (size + KERNEL_LANES) * VIEW_VALUES * sizeof(double) <= views->view.size;
}

static void prefetch(const struct automatic *a, const uint32_t *slot, size_t from, size_t to)
{
    for (size_t i = from; i < to; i++)
        __builtin_prefetch((const struct coordinate *)a->coordinates.bytes + slot[i]);
}

void views_expect(struct automatic *a, const uint32_t *slot, size_t size)
{
    struct views *views = &a->views;
    if (fits(views, slot, size)) {
        memcpy(views->ahead, slot, size * sizeof *slot);
        views->ahead_size = size;
    } else if (slot) {
        prefetch(a, slot, 0, size);
    }
}

void views_point(struct automatic *a, const uint32_t *slot, size_t size, double *point)
{
    struct views *views = &a->views;
    void *view = fits(views, slot, size) ? views->view.bytes : NULL;
    views->size = view ? size : 0;
    if (view)
        memcpy(views->slot, slot, size * sizeof *slot);
    if (view && views->ahead_size == size && views->ahead[size - 1] == slot[size - 1])
        prefetch(a, slot, 0, size); /* wanted at once, and not after this round */
    a->kernel->view(&a->ball, a->coordinates.bytes, slot, size, view, point);
}

void views_take(struct automatic *a, struct round *round)
{
    struct views *views = &a->views;
    const size_t size = round->size;
    if (fits(views, round->slot, size)) {
        if (views->size != size || memcmp(views->slot, round->slot, size * sizeof(uint32_t)) != 0)
            views_point(a, round->slot, size, NULL);
        round->view = views->view.bytes;
        round->ahead = views->ahead;
    }
    prefetch(a, views->ahead, round->view ? size : 0, views->ahead_size);
    views->size = views->ahead_size = 0;
}
