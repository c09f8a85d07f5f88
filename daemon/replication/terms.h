/* The file `term`: whose history the state directory holds. A daemon that has never had a standby,
 * been one or been restored has no such file. A backup leaves it out. */
#ifndef SAEWD_REPLICATION_TERMS_H
#define SAEWD_REPLICATION_TERMS_H

#include "daemon/store/directory.h"

#define TERMS_FILE "term"

struct terms {
    uint64_t id;     /* of this directory, so that a standby counts once */
    uint64_t origin; /* that a primary and its standbys share; 0 before it has had or been one */
    uint64_t term;   /* the journal is this term's history, at least up to where that began */
    uint64_t seen;   /* the highest term known; its primary is the only one to obey */
    uint64_t leads;  /* 1 if this daemon is, or was, the primary of `term` */
    uint64_t previous, fork; /* it then took over from that term, after that piece, */
    uint64_t followed;       /* and this is a hash of its setting `follow` at the time */
    /* States of one lineage agree to the bit at the same piece. `build` is a hash of the release
     * and vector path, of which each rounds in its own way, and so begins a lineage of its own. */
    uint64_t lineage, build;
};

/* Without the file, it is the primary of term 0. */
int terms_read(struct terms *terms, const struct directory *directory, saew_error *error);
int terms_write(const struct terms *terms, const struct directory *directory, saew_error *error);

/* For an id, an origin or a lineage. It is never 0. */
uint64_t terms_random(void);

#endif
