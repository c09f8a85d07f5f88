/* The words of free text, between Unicode's word boundaries (UAX #29) as libunistring finds them.
 */
#ifndef READ_WORDS_H
#define READ_WORDS_H

#include "text.h"

/* All zeros is ready to start. */
struct words {
    struct buffer folded;
    struct buffer breaks; /* whether a boundary comes before each byte of `folded` */
    size_t next;
};

/* Returns false if memory runs out. */
bool words_start(struct words *words, saew_name text);

/* The next word, in folded case and valid until the next start; of length 0 after the last. */
saew_name words_next(struct words *words);

void words_free(struct words *words);

#endif
