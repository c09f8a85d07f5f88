/* RapidJSON reads the copy in place, so it allocates nothing and needs nothing of the C++ runtime.
 */
#include "tokens.h"

#include <algorithm>
#include <bitset>
#include <cstring>
#include <rapidjson/error/en.h>
#include <rapidjson/reader.h>
#include <string_view>
#include <unistr.h>

namespace
{

/* Bounds the parser's recursion. A record has a lower limit of its own. */
constexpr size_t most_levels = 64;

constexpr unsigned hash_bits = 12;
constexpr uint32_t golden_ratio = 0x9e3779b1;

struct no_allocator {
    static void *Realloc(void *, size_t, size_t)
    {
        return nullptr;
    }
    static void Free(void *)
    {
    }
    /* NOLINTNEXTLINE(cert-dcl54-cpp): the reader is lent this allocator, so it never makes one. */
    static void operator delete(void *)
    {
    }
};

struct collector : rapidjson::BaseReaderHandler<rapidjson::UTF8<>, collector> {
    tokens *into;
    size_t most;
    bool is_plain; /* the whole text is ASCII, with no escapes */
    size_t count = 0, depth = 0;
    uint32_t open[most_levels];
    uint32_t key = 0, key_length = 0;
    tokens_outcome outcome = {TOKENS_READ, nullptr, 0};

    const char *copy() const
    {
        return static_cast<const char *>(into->copy.bytes);
    }

    token *all() const
    {
        return static_cast<token *>(into->token.bytes);
    }

    bool fail(tokens_fault fault, const char *cause = nullptr)
    {
        outcome = {fault, cause, 0};
        return false;
    }

    bool add(token_kind kind, const char *text = nullptr, uint32_t length = 0)
    {
        if (count > most)
            return fail(TOKENS_TOO_MANY);
        if (!block_reserve(&into->token, count + 1, sizeof(token)))
            return fail(TOKENS_NO_MEMORY);
        const auto start = static_cast<uint32_t>(text ? text - copy() : 0);
        all()[count++] = {key, key_length, start, length, 1, kind};
        key_length = 0;
        return true;
    }

    bool is_text(const char *text, size_t length)
    {
        if (is_plain || (!memchr(text, 0, length) &&
                         !u8_check(reinterpret_cast<const uint8_t *>(text), length)))
            return true;
        return fail(TOKENS_NOT_JSON, "a string is not UTF-8 text, or holds \\u0000");
    }

    bool begin(token_kind kind)
    {
        if (depth == most_levels)
            return fail(TOKENS_TOO_DEEP);
        open[depth++] = static_cast<uint32_t>(count);
        return add(kind);
    }

    token *end()
    {
        const uint32_t first = open[--depth];
        all()[first].size = static_cast<uint32_t>(count) - first;
        return all() + first;
    }

    bool Null()
    {
        return add(TOKEN_NULL);
    }

    bool Bool(bool truth)
    {
        return add(truth ? TOKEN_TRUE : TOKEN_FALSE);
    }

    bool RawNumber(const char *text, uint32_t length, bool)
    {
        return std::string_view(text, length) == "NaN" ? Null() : add(TOKEN_NUMBER, text, length);
    }

    bool String(const char *text, uint32_t length, bool)
    {
        return is_text(text, length) && add(TOKEN_STRING, text, length);
    }

    bool Key(const char *text, uint32_t length, bool)
    {
        key = static_cast<uint32_t>(text - copy());
        key_length = length;
        return is_text(text, length);
    }

    bool StartArray()
    {
        return begin(TOKEN_LIST);
    }

    bool EndArray(uint32_t)
    {
        return end();
    }

    bool StartObject()
    {
        return begin(TOKEN_OBJECT);
    }

    /* Then the keys differ, as is usual, and need not be sorted. */
    bool have_different_hashes(const token *member, uint32_t members) const
    {
        std::bitset<1 << hash_bits> seen;
        for (uint32_t place = 0; place < members; place++, member += member->size) {
            uint32_t hash = 0;
            for (const char byte : std::string_view(copy() + member->key, member->key_length))
                hash = (hash + static_cast<unsigned char>(byte)) * golden_ratio;
            if (seen[hash >> (32 - hash_bits)])
                return false;
            seen[hash >> (32 - hash_bits)] = true;
        }
        return true;
    }

    bool EndObject(uint32_t members)
    {
        const token *member = end() + 1;
        if (have_different_hashes(member, members))
            return true;
        if (!block_reserve(&into->keys, members, sizeof(std::string_view)))
            return fail(TOKENS_NO_MEMORY);
        auto *keys = static_cast<std::string_view *>(into->keys.bytes);
        for (uint32_t place = 0; place < members; place++, member += member->size)
            keys[place] = {copy() + member->key, member->key_length};
        std::sort(keys, keys + members, [](std::string_view left, std::string_view right) {
            return left.size() != right.size() ? left.size() < right.size() : left < right;
        });
        return std::adjacent_find(keys, keys + members) == keys + members ||
               fail(TOKENS_NOT_JSON, "duplicate object key");
    }
};

} // namespace

tokens_outcome tokens_read(tokens *into, const char *text, size_t length, bool is_ascii,
                           size_t most_values)
{
    if (length >= UINT32_MAX)
        return {TOKENS_TOO_MANY, nullptr, 0};
    if (!block_reserve(&into->copy, length + 1, 1))
        return {TOKENS_NO_MEMORY, nullptr, 0};
    char *copy = static_cast<char *>(into->copy.bytes);
    *std::copy_n(text, length, copy) = '\0';
    collector handler;
    handler.into = into;
    handler.most = most_values;
    handler.is_plain = is_ascii && !memchr(copy, '\\', length);
    rapidjson::InsituStringStream stream(copy);
    no_allocator allocator;
    rapidjson::GenericReader<rapidjson::UTF8<>, rapidjson::UTF8<>, no_allocator> reader(&allocator);
    const rapidjson::ParseResult result =
        reader.Parse<rapidjson::kParseInsituFlag | rapidjson::kParseNumbersAsStringsFlag |
                     rapidjson::kParseNanAndInfFlag>(stream, handler);
    if (result && stream.Tell() < length)
        return {TOKENS_NOT_JSON, "there is a NUL byte", stream.Tell()};
    if (!result && !handler.outcome.fault)
        handler.fail(result.Offset() == length ? TOKENS_CUT_SHORT : TOKENS_NOT_JSON,
                     rapidjson::GetParseError_En(result.Code()));
    handler.outcome.offset = result.Offset();
    return handler.outcome;
}

void tokens_free(tokens *into)
{
    block_free(&into->copy);
    block_free(&into->token);
    block_free(&into->keys);
}
