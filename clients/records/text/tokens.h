/* A JSON text as a flat list of its values, in the order that they are written. Beside plain JSON
 * it takes the NaN that Python writes, and it keeps the digits of numbers as they are. */
#ifndef RECORDS_TOKENS_H
#define RECORDS_TOKENS_H

#include <stdbool.h>
#include <stddef.h>
#include <stdint.h>

#ifdef __cplusplus
extern "C" {
#endif

#include "base/block.h"

enum token_kind {
    TOKEN_NULL,
    TOKEN_TRUE,
    TOKEN_FALSE,
    TOKEN_NUMBER,
    TOKEN_STRING,
    TOKEN_LIST,
    TOKEN_OBJECT,
};

/* Its key and its text are places in the copy. What a list or an object holds comes right after it.
 */
struct token {
    uint32_t key, key_length;
    uint32_t text, length;
    uint32_t size; /* in tokens, with all that it holds */
    enum token_kind kind;
};

/* All zeros is empty. */
struct tokens {
    struct block copy;  /* of the text, with its escapes undone */
    struct block token; /* the first is the whole text */
    struct block keys;  /* those of one object, to be sorted */
};

enum tokens_fault {
    TOKENS_READ,
    TOKENS_NO_MEMORY,
    TOKENS_TOO_MANY,
    TOKENS_TOO_DEEP,
    TOKENS_CUT_SHORT,
    TOKENS_NOT_JSON,
};

struct tokens_outcome {
    enum tokens_fault fault;
    const char *cause; /* for the last two faults */
    size_t offset;
};

struct tokens_outcome tokens_read(struct tokens *tokens, const char *text, size_t length,
                                  bool is_ascii, size_t most_values);
void tokens_free(struct tokens *tokens);

#ifdef __cplusplus
}
#endif

#endif
