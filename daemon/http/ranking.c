#include "daemon/http/ranking.h"

#include <ctype.h>
#include <math.h>
#include <stdlib.h>
#include <string.h>
#include <unicase.h>

struct candidate {
    size_t place;
    enum match match;
};

/* Room for a name in folded case. A longer one takes memory of its own. */
struct folded {
    uint8_t room[256];
    uint8_t *text;
    size_t length;
};

static bool is_ascii(saew_name name)
{
    unsigned char all = 0;
    for (size_t at = 0; at < name.length; at++)
        all |= (unsigned char)name.text[at];
    return all < 0x80;
}

/* libunistring takes many times as long as ASCII needs. `text` is NULL with no memory. */
static void fold(struct folded *folded, saew_name name)
{
    if (name.length <= sizeof folded->room && is_ascii(name)) {
        for (size_t at = 0; at < name.length; at++)
            folded->room[at] = (uint8_t)tolower(name.text[at]);
        folded->text = folded->room;
        folded->length = name.length;
        return;
    }
    folded->length = sizeof folded->room;
    folded->text = u8_casefold((const uint8_t *)name.text, name.length, NULL, UNINORM_NFC,
                               folded->room, &folded->length);
}

static void folded_free(struct folded *folded)
{
    if (folded->text != folded->room)
        free(folded->text);
}

static enum match match_folded(saew_name name, const struct folded *filter)
{
    struct folded own;
    fold(&own, name);
    const bool found =
        own.text && filter->text && memmem(own.text, own.length, filter->text, filter->length);
    folded_free(&own);
    return !found ? MATCH_NONE : own.length == filter->length ? MATCH_WHOLE : MATCH_PART;
}

enum match match_name(saew_name name, saew_name filter)
{
    struct folded folded;
    fold(&folded, filter);
    const enum match match = match_folded(name, &folded);
    folded_free(&folded);
    return match;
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
    struct folded filter;
    fold(&filter, ranking->filter);
    for (size_t place = ranking->first; place < ranking->end; place++) {
        const enum match match =
            ranking->filter.length
                ? match_folded(feature_name(ranking->weights, place, digits), &filter)
                : MATCH_PART;
        if (match != MATCH_NONE)
            list[count++] = (struct candidate){place, match};
    }
    folded_free(&filter);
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
