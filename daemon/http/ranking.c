#include "daemon/http/ranking.h"

#include <ctype.h>
#include <math.h>
#include <stdlib.h>

struct candidate {
    size_t place;
    enum match match;
};

static bool starts_with(const char *text, saew_name start)
{
    size_t same = 0;
    while (same < start.length &&
           tolower((unsigned char)text[same]) == tolower((unsigned char)start.text[same]))
        same++;
    return same == start.length;
}

enum match match_name(saew_name name, saew_name filter)
{
    for (size_t at = 0; at + filter.length <= name.length; at++)
        if (starts_with(name.text + at, filter))
            return name.length == filter.length ? MATCH_WHOLE : MATCH_PART;
    return MATCH_NONE;
}

static bool precedes(const struct ranking *ranking, struct candidate a, struct candidate b)
{
    if (a.match != b.match)
        return a.match > b.match;
    const double *importance = ranking->importance;
    if (importance[a.place] != importance[b.place])
        return importance[a.place] > importance[b.place];
    const double *value = ranking->weights->value;
    if (fabs(value[a.place]) != fabs(value[b.place]))
        return fabs(value[a.place]) > fabs(value[b.place]);
    return a.place < b.place;
}

static void swap(struct candidate *a, struct candidate *b)
{
    const struct candidate kept = *a;
    *a = *b;
    *b = kept;
}

/* Quickselect: moves the candidate of `rank` to that place, with all that precede it before it. The
 * pivots are random, since weights often come nearly in order. */
static void select_rank(const struct ranking *ranking, struct candidate *list, size_t count,
                        size_t rank)
{
    unsigned short seed[3] = {0};
    for (size_t low = 0, high = count; high - low > 1;) {
        swap(&list[low + (size_t)nrand48(seed) % (high - low)], &list[high - 1]);
        size_t split = low;
        for (size_t at = low; at < high - 1; at++)
            if (precedes(ranking, list[at], list[high - 1]))
                swap(&list[at], &list[split++]);
        swap(&list[split], &list[high - 1]);
        low = split <= rank ? split + (split < rank) : low;
        high = split >= rank ? split : high;
    }
}

static int compare(const void *a, const void *b, void *ranking)
{
    const struct candidate *first = a, *second = b;
    return precedes(ranking, *second, *first) - precedes(ranking, *first, *second);
}

static size_t find_candidates(const struct ranking *ranking, struct candidate *list)
{
    size_t count = 0;
    char digits[INDEX_DIGITS];
    for (size_t place = ranking->first; place < ranking->end; place++) {
        const enum match match =
            ranking->filter.length
                ? match_name(feature_name(ranking->weights, place, digits), ranking->filter)
                : MATCH_PART;
        if (match != MATCH_NONE)
            list[count++] = (struct candidate){place, match};
    }
    return count;
}

bool rank_weights(const struct ranking *ranking, size_t *places, size_t *count, size_t *matching)
{
    struct candidate *list = calloc(ranking->end - ranking->first + 1, sizeof *list);
    if (!list)
        return false;
    *matching = find_candidates(ranking, list);
    const size_t left = *matching > ranking->skip ? *matching - ranking->skip : 0;
    *count = left < ranking->most ? left : ranking->most;
    if (*count) {
        struct candidate *page = list + ranking->skip;
        select_rank(ranking, list, *matching, ranking->skip);
        select_rank(ranking, page, left, *count - 1);
        qsort_r(page, *count, sizeof *page, compare, (void *)ranking);
        for (size_t rank = 0; rank < *count; rank++)
            places[rank] = page[rank].place;
    }
    free(list);
    return true;
}
