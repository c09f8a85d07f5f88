/* The words of free text, between Unicode's word boundaries (UAX #29) as libunistring finds them.
 */
#ifndef RECORDS_WORDS_H
#define RECORDS_WORDS_H

#include "text.h"

enum {
    WORD_LIMIT = 100, /* bytes; what is longer is encoded data */
};

/* All zeros is ready to start. */
struct words {
    saew_name rest;       /* of the text, after the piece at hand */
    struct buffer folded; /* that piece */
    struct buffer breaks; /* whether a boundary comes before each byte of `folded` */
    size_t next;
    bool with_symbols; /* runs of symbols, as in C++ and :-), are words too */
    char plain[WORD_LIMIT];
};

/* The text must stay in place until its last word is taken. */
void words_start(struct words *words, saew_name text);

/* The next word, in folded case and valid until the next call; of length 0 after the last, or once
 * memory has run out. */
saew_name words_next(struct words *words);
bool words_failed(const struct words *words);

void words_free(struct words *words);

#endif
