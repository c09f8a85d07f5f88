#include "ensemble/past_groups.h"

#include <stdlib.h>

enum {
    MOST_SAMPLED_ROWS = 2048,
    SEARCHES_PER_DOUBLING = 16, /* of the stream, at most */
    MOST_SIGHTINGS = 1 << 18,   /* more would take too long to sort, so no group is found */

    /* A group has so many sampled rows at least, which chance hardly ever puts together. */
    SMALLEST_GROUP = 5,

    /* One row in this many may be a stray, whether of a group or in it. */
    ROWS_PER_STRAY = 10,

    /* The stream is still in a group, or back in it, if one of its last so many rows is. */
    PRESENT_ROWS = 16,
};

/* A feature names groups only if this share of its rows are in values that never came back. A day's
 * temperature lasts a while too, but tomorrow's may be the same. */
static const double LEAST_SHARE_GROUPED = 0.75;

/* Also one sighting of that value, with the row's place in the sample. */
struct group {
    double value;
    uint32_t slot;
    uint16_t place;
    bool is_present;
};

/* What the sample has shown of a feature so far. */
struct streak {
    double value;
    uint32_t next_place;
    int32_t surplus; /* above 0 if its values last for about SMALLEST_GROUP rows or more */
};

static int by_value(const void *a, const void *b)
{
    const struct group *first = a, *second = b;
    if (first->slot != second->slot)
        return first->slot < second->slot ? -1 : 1;
    return (first->value > second->value) - (first->value < second->value);
}

static int by_value_and_place(const void *a, const void *b)
{
    const int order = by_value(a, b);
    return order ? order : ((const struct group *)a)->place - ((const struct group *)b)->place;
}

/* `row` has room for twice MOST_SAMPLED_ROWS, since the sample is only nearly even. */
static size_t draw_sample(const struct groups *groups, const struct window *window,
                          const struct kept_row **row)
{
    size_t rows = 0, place = 0;
    const struct kept_row *old = history_next(&window->history, NULL);
    while ((old || place < window->rows) && rows < (size_t)2 * MOST_SAMPLED_ROWS) {
        const struct kept_row *kept = old ? old : window_row(window, place++);
        if (kept->number <= groups->end && history_samples(kept->number, groups->halvings) &&
            (old || window_would_keep(window, kept)))
            row[rows++] = kept;
        old = old ? history_next(&window->history, old) : NULL;
    }
    return rows;
}

static void follow_streaks(struct streak *streak, const struct window *window,
                           const struct kept_row *kept, uint32_t place)
{
    const struct row row = kept_row_view(kept);
    for (size_t i = 0; i < row.size; i++) {
        struct streak *own = &streak[row.slot[i]];
        const double value = window_value(window, kept, i);
        if (value == 0)
            continue;
        const bool lasts = own->next_place == place && own->value == value;
        *own = (struct streak){value, place + 1, own->surplus + (lasts ? 1 : 2 - SMALLEST_GROUP)};
    }
}

/* Lists the values of the features whose values last, and returns their count. */
static size_t list_sightings(const struct streak *streak, const struct window *window,
                             const struct kept_row **row, size_t rows, struct group *sighting)
{
    size_t count = 0;
    for (size_t place = 0; place < rows; place++) {
        const struct row view = kept_row_view(row[place]);
        for (size_t i = 0; i < view.size; i++) {
            if (streak[view.slot[i]].surplus <= 0 || window_value(window, row[place], i) == 0)
                continue;
            if (count == MOST_SIGHTINGS)
                return 0;
            sighting[count++] = (struct group){view.value[i], view.slot[i], (uint16_t)place, false};
        }
    }
    return count;
}

static bool came_together(const struct group *sighting, size_t count)
{
    const size_t strays = count / ROWS_PER_STRAY;
    const size_t span = (size_t)(sighting[count - 1 - strays].place - sighting[strays].place) + 1;
    return span <= count - strays;
}

/* Leaves one of the sorted sightings for each group, and returns the count of those. */
static size_t keep_groups(struct group *sighting, size_t count)
{
    size_t kept = 0;
    for (size_t at = 0; at < count;) {
        const size_t first = at, kept_before = kept;
        size_t grouped = 0;
        for (const uint32_t slot = sighting[at].slot; at < count && sighting[at].slot == slot;) {
            size_t size = 1;
            while (at + size < count && by_value(&sighting[at], &sighting[at + size]) == 0)
                size++;
            const bool together = came_together(sighting + at, size);
            grouped += together ? size : 0;
            if (together && size >= SMALLEST_GROUP)
                sighting[kept++] = sighting[at];
            at += size;
        }
        if ((double)grouped < LEAST_SHARE_GROUPED * (double)(at - first))
            kept = kept_before;
    }
    return kept;
}

static bool search(struct groups *groups, const struct window *window, size_t slots)
{
    const struct kept_row **row = malloc((size_t)2 * MOST_SAMPLED_ROWS * sizeof(void *));
    struct streak *streak = calloc(slots + 1, sizeof *streak);
    struct group *sighting = malloc(MOST_SIGHTINGS * sizeof *sighting);
    if (row && streak && sighting) {
        const size_t rows = draw_sample(groups, window, row);
        for (size_t place = 0; place < rows; place++)
            follow_streaks(streak, window, row[place], (uint32_t)place);
        const size_t count = list_sightings(streak, window, row, rows, sighting);
        qsort(sighting, count, sizeof *sighting, by_value_and_place);
        groups->count = keep_groups(sighting, count);
        if ((groups->list = malloc((groups->count + 1) * sizeof *sighting)))
            memcpy(groups->list, sighting, groups->count * sizeof *sighting);
    }
    free(row);
    free(streak);
    free(sighting);
    return groups->list != NULL;
}

static struct group *find(const struct groups *groups, const struct row *row, size_t i)
{
    const struct group key = {.value = row->value[i], .slot = row->slot[i]};
    return bsearch(&key, groups->list, groups->count, sizeof key, by_value);
}

static void mark_present(struct groups *groups, const struct window *window)
{
    for (size_t k = 0; k < groups->count; k++)
        groups->list[k].is_present = false;
    for (size_t back = 1; groups->count && back <= PRESENT_ROWS && back <= window->rows; back++) {
        const struct row row = kept_row_view(window_row(window, window->rows - back));
        for (size_t i = 0; i < row.size; i++) {
            struct group *group = find(groups, &row, i);
            if (group)
                group->is_present = true;
        }
    }
}

bool groups_update(struct groups *groups, const struct window *window, size_t slots)
{
    if (window->rows == 0) {
        groups_free(groups);
        return true;
    }
    const uint64_t rows = window_row(window, window->rows - 1)->number;
    uint64_t step = 1;
    while (rows / step >= (uint64_t)2 * SEARCHES_PER_DOUBLING)
        step *= 2;
    const size_t *of_class = window->history.halvings;
    struct groups wanted = {.end = rows - rows % step,
                            .halvings = of_class[of_class[1] > of_class[0]]};
    while (wanted.end >> wanted.halvings > MOST_SAMPLED_ROWS)
        wanted.halvings++;
    if (wanted.end != groups->end || wanted.halvings != groups->halvings) {
        if (!search(&wanted, window, slots))
            return false;
        groups_free(groups);
        *groups = wanted;
    }
    mark_present(groups, window);
    return true;
}

bool groups_row_is_past(const struct groups *groups, const struct window *window,
                        const struct cell *cell, const struct row *row)
{
    for (size_t i = 0; groups->count && i < row->size; i++) {
        const struct group *group = find(groups, row, i);
        if (group && !group->is_present && cell[group->slot].sparse[SPARSE_REFIT] != 0 &&
            !window_evicted(window, group->slot, groups->end))
            return true;
    }
    return false;
}

void groups_free(struct groups *groups)
{
    free(groups->list);
    *groups = (struct groups){0};
}
