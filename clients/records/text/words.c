#include "words.h"

#include <unictype.h>
#include <unistr.h>
#include <uniwbrk.h>

void words_start(struct words *words, saew_name text)
{
    words->rest = text;
    words->next = words->folded.length = 0;
}

bool words_failed(const struct words *words)
{
    return words->folded.failed || words->breaks.failed;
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

static saew_name segment_at(const struct words *words, size_t start)
{
    size_t end = start + 1;
    while (end < words->folded.length && !words->breaks.bytes[end])
        end++;
    return (saew_name){words->folded.bytes + start, end - start};
}

static ucs4_t first_character(saew_name text)
{
    ucs4_t character = 0;
    u8_mbtouc(&character, (const uint8_t *)text.text, text.length);
    return character;
}

static bool is_symbol(ucs4_t character)
{
    return uc_is_general_category_withtable(character, UC_CATEGORY_MASK_S) ||
           (character && character < 0x80 && strchr("#%&*@", (int)character));
}

/* Whether the character can be part of a run of symbols. Quotes and stops are prose. */
static bool is_mark(ucs4_t character)
{
    return is_symbol(character) ||
           (character && character < 0x80 && strchr(":;-()[]{}/\\_", (int)character));
}

/* Takes the marks from `first` on. They are a word unless they are a lone piece of punctuation. A
 * lone one counts only as the sign of a word, as in -5, A- and :D. */
static saew_name take_marks(struct words *words, saew_name first)
{
    const char *const start = words->folded.bytes, *const end = start + words->folded.length;
    saew_name run = first;
    while (words->next < words->folded.length) {
        const saew_name segment = segment_at(words, words->next);
        if (is_word(segment) || !is_mark(first_character(segment)))
            break;
        run.length += segment.length;
        words->next += segment.length;
    }
    const bool follows = run.text > start && run.text[-1] != ' ';
    const bool precedes = text_end(run) < end && is_word(segment_at(words, words->next));
    const char mark = run.text[0];
    const bool is_sign =
        mark == '-' ? follows != precedes : (mark == ':' || mark == ';') && precedes && !follows;
    const bool counts = run.length > first.length || is_symbol(first_character(run)) || is_sign;
    return counts ? run : text_of("");
}

static saew_name next_segment(struct words *words)
{
    while (words->next < words->folded.length) {
        saew_name segment = segment_at(words, words->next);
        words->next += segment.length;
        if (!is_word(segment))
            segment = words->with_symbols && is_mark(first_character(segment))
                          ? take_marks(words, segment)
                          : text_of("");
        if (segment.length && segment.length <= WORD_LIMIT)
            return segment;
    }
    return text_of("");
}

/* The usual piece is ASCII letters and digits, and then perhaps some stops. That is one word under
 * the rules, which need not be consulted. Returns its length, or 0 for any other piece. */
static size_t take_plain_word(struct words *words)
{
    const char *at = words->rest.text, *end = text_end(words->rest);
    while (at < end && *at == ' ')
        at++;
    size_t length = 0;
    for (; at < end && length < WORD_LIMIT && (is_letter(*at) || is_digit(*at)); at++)
        words->plain[length++] = (char)(*at | ' ');
    while (at < end && (*at == '.' || *at == ',' || *at == '!' || *at == '?'))
        at++;
    if (!length || (at < end && *at != ' '))
        return 0;
    words->rest = text_between(at, end);
    return length;
}

/* Unicode's rules join letters over a stop or colon. But the parts of a dotted name, such as a host
 * or a class in a program, say more than the whole, which seldom comes twice. */
static void break_dotted_names(saew_name piece, char *breaks)
{
    for (size_t at = 1; at + 1 < piece.length; at++)
        if ((piece.text[at] == '.' || piece.text[at] == ':') && !is_digit(piece.text[at + 1]))
            breaks[at] = breaks[at + 1] = 1;
}

/* A piece goes on after a character beyond ASCII, which may be a space of another kind. */
static void break_piece(struct words *words)
{
    const char *start = words->rest.text, *at = start + 1, *end = text_end(words->rest);
    while (at < end && !(*at == ' ' && (signed char)at[-1] > ' '))
        at++;
    words->rest = text_between(at, end);
    const saew_name piece = text_fold(text_between(start, at), &words->folded);
    words->next = 0;
    if (words->folded.failed || !buffer_grow(&words->breaks, piece.length + 1))
        return;
    u8_wordbreaks((const uint8_t *)piece.text, piece.length, words->breaks.bytes);
    if (words->with_symbols)
        break_dotted_names(piece, words->breaks.bytes);
}

/* No word goes on over a space, so the text is taken in pieces that end before one. */
saew_name words_next(struct words *words)
{
    while (!words_failed(words)) {
        const saew_name segment = next_segment(words);
        if (segment.length || !words->rest.length)
            return segment;
        const size_t length = take_plain_word(words);
        if (length)
            return (saew_name){words->plain, length};
        break_piece(words);
    }
    return text_of("");
}

void words_free(struct words *words)
{
    buffer_free(&words->folded);
    buffer_free(&words->breaks);
}
