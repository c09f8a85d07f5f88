#include "ensemble/refit_result.h"

#include <endian.h>

#include "base/error.h"

enum {
    LAYOUT = 2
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

enum weight_word {
    WORD_SLOT,
    WORD_VALUE,
    WORD_UNBIASED,
    WORD_ERROR,
    WORD_SPREAD,
    WEIGHT_WORDS,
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
    return (HEADER_WORDS + WEIGHT_WORDS * nonzeros) * sizeof(uint64_t);
}

static size_t weight_words(const void *bytes)
{
    return word_at(bytes, WORD_LAYOUT).bits == 1 ? WORD_UNBIASED : WEIGHT_WORDS;
}

size_t refit_result_length(const void *bytes)
{
    return (HEADER_WORDS + weight_words(bytes) * word_at(bytes, WORD_SIZE).bits) * sizeof(uint64_t);
}

void refit_result_encode(const struct refit_result *result, const struct refit_weight *weight,
                         void *bytes)
{
    uint64_t *word = bytes;
    word[WORD_LAYOUT] = htole64(LAYOUT);
    word[WORD_ROWS_SEEN] = htole64(result->rows_seen);
    word[WORD_FITTED] = htole64(result->fitted | (uint64_t)result->sorted << 1 |
                                (uint64_t)(result->share * UINT32_MAX) << 32);
    word[WORD_SIZE] = htole64(result->size);
    word[WORD_INTERCEPT] = real_word(result->intercept);
    word[WORD_GAIN] = real_word(result->gain);
    word[WORD_SQUARES] = real_word(result->squares);
    for (size_t i = 0; i < result->size; i++) {
        uint64_t *own = word + HEADER_WORDS + WEIGHT_WORDS * i;
        own[WORD_SLOT] = htole64(weight[i].slot);
        own[WORD_VALUE] = real_word(weight[i].value);
        own[WORD_UNBIASED] = real_word(weight[i].assessment.unbiased);
        own[WORD_ERROR] = real_word(weight[i].assessment.error);
        own[WORD_SPREAD] = real_word(weight[i].assessment.spread);
    }
}

struct refit_result refit_result_decode(const void *bytes)
{
    return (struct refit_result){
        .rows_seen = word_at(bytes, WORD_ROWS_SEEN).bits,
        .fitted = word_at(bytes, WORD_FITTED).bits & 1,
        .sorted = word_at(bytes, WORD_FITTED).bits & 2,
        .size = (size_t)word_at(bytes, WORD_SIZE).bits,
        .intercept = word_at(bytes, WORD_INTERCEPT).real,
        .gain = word_at(bytes, WORD_GAIN).real,
        .squares = word_at(bytes, WORD_SQUARES).real,
        .share = (double)(word_at(bytes, WORD_FITTED).bits >> 32) / UINT32_MAX,
    };
}

struct refit_weight refit_result_weight(const void *bytes, size_t i)
{
    const size_t first = HEADER_WORDS + weight_words(bytes) * i;
    const double value = word_at(bytes, first + WORD_VALUE).real;
    struct refit_weight weight = {word_at(bytes, first + WORD_SLOT).bits, value, unassessed(value)};
    if (weight_words(bytes) == WEIGHT_WORDS)
        weight.assessment = (struct assessment){word_at(bytes, first + WORD_UNBIASED).real,
                                                word_at(bytes, first + WORD_ERROR).real,
                                                word_at(bytes, first + WORD_SPREAD).real};
    return weight;
}

static const char *weights_fault(const void *bytes, size_t size, size_t slots)
{
    uint64_t least_slot = 0;
    for (size_t i = 0; i < size; i++) {
        const struct refit_weight weight = refit_result_weight(bytes, i);
        if (weight.slot < least_slot || weight.slot >= slots)
            return "a feature is unknown or out of order";
        if (!isfinite(weight.value) || weight.value == 0)
            return "a weight is 0 or not finite";
        if (!assessment_is_valid(weight.assessment))
            return "a weight's error or spread is impossible";
        least_slot = weight.slot + 1;
    }
    return NULL;
}

static const char *fault(const void *bytes, size_t size, const struct settings *settings,
                         size_t slots, uint64_t rows)
{
    if (size < refit_result_bytes(0))
        return "it is cut short";
    if (word_at(bytes, WORD_LAYOUT).bits < 1 || word_at(bytes, WORD_LAYOUT).bits > LAYOUT)
        return "its layout is unknown";
    const struct refit_result result = refit_result_decode(bytes);
    if (result.size > slots || size < refit_result_length(bytes))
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
        at += cause ? 0 : refit_result_length(own);
    }
    return cause ? error_set(error, SAEW_INVALID, "the refit's result is not valid: %s", cause)
                 : SAEW_OK;
}
