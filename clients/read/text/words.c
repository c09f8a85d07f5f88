#include "words.h"

#include <unictype.h>
#include <unistr.h>
#include <uniwbrk.h>

enum {
    WORD_LIMIT = 100, /* bytes; what is longer is encoded data */
};

bool words_start(struct words *words, saew_name text)
{
    text = text_fold(text, &words->folded);
    words->next = 0;
    if (words->folded.failed || !buffer_grow(&words->breaks, text.length + 1))
        return false;
    u8_wordbreaks((const uint8_t *)text.text, text.length, words->breaks.bytes);
    return true;
}

/* Letters, digits, currency signs and pictures make a word; spaces and punctuation do not. */
static bool is_word(saew_name segment)
{
    const uint32_t categories =
        UC_CATEGORY_MASK_L | UC_CATEGORY_MASK_N | UC_CATEGORY_MASK_Sc | UC_CATEGORY_MASK_So;
    if (is_letter(segment.text[0]) || (segment.length == 1 && segment.text[0] == ' '))
        return is_letter(segment.text[0]);
    for (size_t at = 0; at < segment.length;) {
        ucs4_t character = 0;
        at +=
            (size_t)u8_mbtouc(&character, (const uint8_t *)segment.text + at, segment.length - at);
        if (uc_is_general_category_withtable(character, categories))
            return true;
    }
    return false;
}

saew_name words_next(struct words *words)
{
    while (words->next < words->folded.length) {
        const size_t start = words->next++;
        while (words->next < words->folded.length && !words->breaks.bytes[words->next])
            words->next++;
        const saew_name segment = {words->folded.bytes + start, words->next - start};
        if (segment.length <= WORD_LIMIT && is_word(segment))
            return segment;
    }
    return text_of("");
}

void words_free(struct words *words)
{
    buffer_free(&words->folded);
    buffer_free(&words->breaks);
}
