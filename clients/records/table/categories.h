/* The categories that a column has had. They give each category one spelling, and tell one that
 * training never saw.
 *
 * A schema spells out only those that are short and came more than once. Of longer ones it keeps a
 * checksum, so that it holds no free text. Of one that came once it keeps nothing, since guesses
 * would find one row's value behind its checksum. */
#ifndef RECORDS_CATEGORIES_H
#define RECORDS_CATEGORIES_H

#include "base/map.h"
#include "clients/records/text/text.h"

/* All zeros is empty. */
struct categories {
    struct known_categories *known;
    bool open;       /* there are too many to know them all, and no more are added */
    bool complete;   /* they are all that training saw, but for rare ones */
    bool has_rare;   /* training saw some only once, which the schema leaves out */
    bool are_truths; /* training saw only true and false */
    size_t digits;   /* codes of fewer digits have lost their leading zeros */
};

/* What the columns of a file share. */
struct speller {
    size_t count; /* of the categories known, which is bounded */
    bool frozen;  /* none is added, so that no row bears on how another is read */
    struct buffer key, spelling;
};

/* Replaces `text`, met on `line`, by its category's spelling, and says whether that category is
 * new. Returns false if memory runs out. */
bool categories_spell(struct categories *categories, struct speller *speller, uint64_t line,
                      saew_name *text, bool *is_new);

/* Starts over from a column's entry in a schema. `weighted` lists spellings that the names of the
 * model's weights give. These two also return false if memory runs out. */
bool categories_load(struct categories *categories, struct speller *speller, const json_t *entry,
                     const json_t *weighted);
bool categories_save(const struct categories *categories, json_t *entry);

void categories_forget(struct categories *categories, struct speller *speller);

#endif
