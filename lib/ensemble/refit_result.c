#include "ensemble/refit_result.h"

#include <endian.h>

#include "base/error.h"

enum {
    LAYOUT = 1
};

enum word {
    WORD_LAYOUT,
    WORD_ROWS_SEEN,
    WORD_FITTED,
    WORD_SIZE,
    WORD_INTERCEPT,
    WORD_GAIN,
    WORD_SQUARES,
    HEADER_WORDS,
};

union number {
    uint64_t bits;
    double real;
};

static uint64_t real_word(double real)
{
    return htole64((union number){.real = real}.bits);
}

static union number word_at(const void *bytes, size_t i)
{
    uint64_t word = 0;
    memcpy(&word, (const char *)bytes + i * sizeof word, sizeof word);
    return (union number){.bits = le64toh(word)};
}

size_t refit_result_bytes(size_t nonzeros)
{
    return (HEADER_WORDS + 2 * nonzeros) * sizeof(uint64_t);
}

void refit_result_encode(const struct refit_result *result, const uint64_t *slot,
                         const double *weight, void *bytes)
{
    uint64_t *word = bytes;
    word[WORD_LAYOUT] = htole64(LAYOUT);
    word[WORD_ROWS_SEEN] = htole64(result->rows_seen);
    word[WORD_FITTED] = htole64(result->fitted | (uint64_t)(result->share * UINT32_MAX) << 32);
    word[WORD_SIZE] = htole64(result->size);
    word[WORD_INTERCEPT] = real_word(result->intercept);
    word[WORD_GAIN] = real_word(result->gain);
    word[WORD_SQUARES] = real_word(result->squares);
    for (size_t i = 0; i < result->size; i++) {
        word[HEADER_WORDS + 2 * i] = htole64(slot[i]);
        word[HEADER_WORDS + 2 * i + 1] = real_word(weight[i]);
    }
}

struct refit_result refit_result_decode(const void *bytes)
{
    return (struct refit_result){
        .rows_seen = word_at(bytes, WORD_ROWS_SEEN).bits,
        .fitted = (uint32_t)word_at(bytes, WORD_FITTED).bits != 0,
        .size = (size_t)word_at(bytes, WORD_SIZE).bits,
        .intercept = word_at(bytes, WORD_INTERCEPT).real,
        .gain = word_at(bytes, WORD_GAIN).real,
        .squares = word_at(bytes, WORD_SQUARES).real,
        .share = (double)(word_at(bytes, WORD_FITTED).bits >> 32) / UINT32_MAX,
    };
}

double refit_result_weight(const void *bytes, size_t i, uint32_t *slot)
{
    *slot = (uint32_t)word_at(bytes, HEADER_WORDS + 2 * i).bits;
    return word_at(bytes, HEADER_WORDS + 2 * i + 1).real;
}

static const char *weights_fault(const void *bytes, size_t size, size_t slots)
{
    uint64_t least_slot = 0;
    for (size_t i = 0; i < size; i++) {
        const uint64_t slot = word_at(bytes, HEADER_WORDS + 2 * i).bits;
        const double weight = word_at(bytes, HEADER_WORDS + 2 * i + 1).real;
        if (slot < least_slot || slot >= slots)
            return "a feature is unknown or out of order";
        if (!isfinite(weight) || weight == 0)
            return "a weight is 0 or not finite";
        least_slot = slot + 1;
    }
    return NULL;
}

static const char *fault(const void *bytes, size_t size, const struct settings *settings,
                         size_t slots, uint64_t rows)
{
    if (size < refit_result_bytes(0))
        return "it is cut short";
    if (word_at(bytes, WORD_LAYOUT).bits != LAYOUT)
        return "its layout is unknown";
    const struct refit_result result = refit_result_decode(bytes);
    if (result.size > slots || size < refit_result_bytes(result.size))
        return "its length is wrong";
    if (result.rows_seen > rows)
        return "it rests on more rows than the model has seen";
    if (settings->max_nonzero && result.size > settings->max_nonzero + settings->keep.size)
        return "it has more weights than max_nonzero allows";
    if (!isfinite(result.intercept) || !isfinite(result.gain) || !isfinite(result.squares))
        return "a number is not finite";
    return weights_fault(bytes, result.size, slots);
}

int refit_result_check(const void *bytes, size_t size, size_t most_parts,
                       const struct settings *settings, size_t slots, uint64_t rows,
                       saew_error *error)
{
    const char *cause = NULL;
    for (size_t at = 0, part = 0; !cause && (at < size || part == 0); part++) {
        const void *own = at ? (const char *)bytes + at : bytes;
        cause = part < most_parts ? fault(own, size - at, settings, slots, rows)
                                  : "its length is wrong";
        at += cause ? 0 : refit_result_bytes(refit_result_decode(own).size);
    }
    return cause ? error_set(error, SAEW_INVALID, "the refit's result is not valid: %s", cause)
                 : SAEW_OK;
}
