/* A JSON object as a row: flattened into the cells of columns, or taken as features by name. */
#ifndef RECORDS_OBJECT_H
#define RECORDS_OBJECT_H

#include "clients/records/text/tokens.h"
#include "columns.h"

/* All zeros is empty. */
struct objects {
    struct tokens tokens;
    struct buffer path; /* of the value being read, such as "user.scores.0" */
    bool cut_short;     /* the latest text ended before its value did */
};

/* `*root` is the text's value, and is valid until the next text is parsed. */
int objects_parse(struct objects *objects, saew_name text, size_t most_values,
                  const struct token **root, saew_error *error);
void objects_free(struct objects *objects);

static inline saew_name token_key(const struct objects *objects, const struct token *token)
{
    return (saew_name){(const char *)objects->tokens.copy.bytes + token->key, token->key_length};
}

int object_read_cells(struct objects *objects, const struct token *object, struct columns *columns,
                      saew_error *error);

/* Whether the row gives features, as {"town=Paris": 1} or [0.5, 2] do, and not cells. With no
 * columns in the schema, it does if it holds only numbers. */
bool object_has_features(const struct objects *objects, const struct token *row,
                         const struct columns *columns);

/* The parser's crosses are added too, unless the row has some of their products already. */
int object_read_features(struct objects *objects, const struct token *row, struct columns *columns,
                         saew_error *error);

#endif
