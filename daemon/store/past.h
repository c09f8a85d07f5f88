/* The journals before the present one, for standbys that are behind. They stay open, so they can be
 * read after a snapshot has removed their files. Closing one gives its room back. */
#ifndef SAEWD_STORE_PAST_H
#define SAEWD_STORE_PAST_H

#include "common/store/blob_log.h"

#define MOST_PAST_JOURNALS 64

/* All zeros has none, and keeps none. */
struct past {
    bool is_kept;
    size_t count;
    struct past_journal {
        struct blob_log log;
        uint64_t bytes;
        struct chain start;         /* the last piece before it */
    } journals[MOST_PAST_JOURNALS]; /* oldest first */
};

/* Takes the journal, which may be closed. */
void past_add(struct past *past, struct blob_log *journal, struct chain start);

/* Closes the oldest until those left take at most `most_bytes`, and the oldest has the piece
 * `needed`, or is the last. With no bytes, all go. */
void past_trim(struct past *past, uint64_t needed, uint64_t most_bytes);

#endif
