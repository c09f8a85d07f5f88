/* Vowpal Wabbit text: [LABEL [WEIGHT [OFFSET]]] [TAG]|NAMESPACE[:SCALE] NAME[:VALUE]... |... */
#include <endian.h>
#include <inttypes.h>
#include <limits.h>
#include <math.h>
#include <stdlib.h>

#include "clients/records/text/number.h"
#include "format.h"

enum {
    LABEL_FIELDS = 3, /* the label, the weight and the offset */
};

struct vw {
    source_set met; /* the crossed namespaces that some row has had */
    bool noted_tab;
};

struct name_space {
    saew_name name;
    saew_name prefix; /* "name^", or nothing for the namespace without a name */
    double scale;
    char bytes[NAME_LIMIT];
};

static int read_label_fields(struct parser *parser, const saew_name *fields, size_t count,
                             saew_error *error)
{
    double numbers[LABEL_FIELDS] = {0, 1, 0};
    for (size_t place = 0; place < count; place++) {
        const saew_name field = fields[place];
        if (number_parse(field, &numbers[place]))
            continue;
        if (text_has(field, ':') || text_has(field, ',') || text_equals(field, text_of("shared")))
            return error_set(error, SAEW_MALFORMED,
                             "\"%.*s\" is a cost-sensitive, contextual-bandit or multilabel label; "
                             "only simple labels are supported",
                             QUOTED(field));
        if (place || !(labels_have_classes(&parser->labels) || parser->options.features_only))
            return error_set(error, SAEW_MALFORMED,
                             "the %s \"%.*s\" is not a number; a tag must start with ' or touch "
                             "the first |",
                             place > 1 ? "offset"
                             : place   ? "weight"
                                       : "label",
                             QUOTED(field));
    }
    int code = count > 1 ? parser_set_weight(parser, fields[1], numbers[1], error) : SAEW_OK;
    if (!code && count > 2)
        code = parser_add_offset(parser, fields[2], numbers[2], error);
    return code || !count ? code : parser_set_label(parser, fields[0], numbers[0], error);
}

/* Vowpal Wabbit drops what precedes a tab, such as a row's key. Where no label follows the tab, it
 * would learn nothing from the row, so there the tab is a blank like any other. */
static saew_name drop_key(struct parser *parser, saew_name head)
{
    struct vw *vw = parser->state;
    saew_name rest = head;
    const saew_name key = text_trim(text_take_until(&rest, '\t'));
    saew_name after = rest;
    const saew_name label = text_take_word(&after);
    if (!key.length || !after.length || label.text[0] == '\'')
        return head;
    if (!vw->noted_tab)
        parser_note(parser,
                    "line %" PRIu64 ": \"%.*s\" is dropped, as in Vowpal Wabbit, since a "
                    "tab follows it; after a label, put a space",
                    parser->row.line, QUOTED(key));
    vw->noted_tab = true;
    return rest;
}

/* All that comes before the first bar. */
static int read_head(struct parser *parser, saew_name head, saew_error *error)
{
    saew_name fields[LABEL_FIELDS] = {0};
    size_t count = 0;
    for (saew_name word = text_take_word(&head); word.length; word = text_take_word(&head)) {
        const bool quoted = !text_trim(head).length && text_take_prefix(&word, "'");
        double unused = 0;
        if (quoted || !head.length) {
            /* Vowpal Wabbit would take it for a tag and learn nothing from the row. */
            if (!quoted && !count && !parser->options.features_only && number_parse(word, &unused))
                return error_set(error, SAEW_MALFORMED,
                                 "%.*s touches the |, which makes it a tag; put a space after a "
                                 "label, or ' before a tag",
                                 QUOTED(word));
            buffer_append(&parser->rows.tags.bytes, word);
        } else if (count == LABEL_FIELDS) {
            return error_set(error, SAEW_MALFORMED,
                             "\"%.*s\" is one word too many before the |; only simple labels are "
                             "supported",
                             QUOTED(word));
        } else {
            fields[count++] = word;
        }
    }
    return read_label_fields(parser, fields, count, error);
}

/* Takes the word that touches the bar off `section`. */
static int read_namespace(saew_name *section, struct name_space *space, saew_error *error)
{
    const bool named = section->length && !is_blank(section->text[0]);
    const saew_name word = named ? text_take_word(section) : text_of("");
    saew_name scale = word;
    space->name = text_take_until(&scale, ':');
    space->scale = 1;
    if (space->name.length < word.length && !number_parse(scale, &space->scale))
        return error_set(error, SAEW_MALFORMED, "the namespace's scale in \"%.*s\" is not a number",
                         QUOTED(word));
    if (space->name.length >= sizeof space->bytes)
        return error_set(error, SAEW_MALFORMED,
                         "the namespace \"%.*s...\" is longer than the limit of %d bytes",
                         QUOTED(word), NAME_LIMIT);
    memcpy(space->bytes, space->name.text, space->name.length);
    space->bytes[space->name.length] = '^';
    space->prefix = (saew_name){space->bytes, space->name.length + (space->name.length > 0)};
    return SAEW_OK;
}

static int refuse_feature(saew_name rest, saew_error *error)
{
    const saew_name word = text_take_word(&rest);
    if (word.text[0] == ':')
        return error_set(error, SAEW_MALFORMED,
                         "\"%.*s\" has no name, and anonymous features are not supported",
                         QUOTED(word));
    return error_set(error, SAEW_MALFORMED,
                     "the value in \"%.*s\" is not a finite number, and text values are not "
                     "supported; write a category as name=value",
                     QUOTED(word));
}

/* The first blank or colon. It tests eight bytes at a time for a colon or a byte below '!'. */
static inline const char *end_of_name(const char *at, const char *end)
{
    const uint64_t ones = 0x0101010101010101U;
    for (uint64_t word; end - at >= (ptrdiff_t)sizeof word; at += sizeof word) {
        memcpy(&word, at, sizeof word);
        word = le64toh(word);
        const uint64_t hits =
            ((word - ones * '!') | ((word ^ ones * ':') - ones)) & ~word & ones << 7;
        if (hits) {
            at += __builtin_ctzll(hits) / CHAR_BIT;
            break;
        }
    }
    while (at < end && *at != ':' && !is_blank(*at))
        at++;
    return at;
}

static int read_features(struct rows *rows, const struct name_space *space, saew_name section,
                         saew_error *error)
{
    const char *end = text_end(section);
    for (const char *at = skip_blanks(section.text, end); at < end; at = skip_blanks(at, end)) {
        const char *start = at;
        at = end_of_name(at, end);
        const saew_name name = text_between(start, at);
        double value = 1;
        if (at < end && *at == ':') {
            at = decimal_scan(at + 1, end, &value);
            if (!at || !name.length || (at < end && !is_blank(*at)))
                return refuse_feature(text_between(start, end), error);
        }
        value *= space->scale;
        if (!(fabs(value) <= MODEL_LARGEST_VALUE))
            return refuse_large_value(text_between(start, at), error);
        const int code = rows_add_name(rows, space->prefix, name, value, error);
        if (code)
            return code;
    }
    return SAEW_OK;
}

static bool is_listed(const char *list, saew_name name)
{
    for (saew_name rest = text_of(list ? list : ""); rest.length;)
        if (text_equals(text_take_item(&rest), name))
            return true;
    return false;
}

static bool is_ignored(const struct reader_options *options, saew_name name)
{
    return is_listed(options->ignore, name) ||
           is_listed(json_string_value(json_object_get(options->schema, "ignore")), name);
}

static source_set sources_of(const struct crosses *crosses, saew_name name)
{
    for (size_t place = 0; place < crosses->sources; place++)
        if (text_equals(text_of_json(crosses->source[place].name), name))
            return (source_set)1 << place;
    return 0;
}

static int read_vw_row(struct parser *parser, saew_error *error)
{
    saew_name rest;
    int code = parser_line_of_words(parser, &rest, error);
    if (code || !rest.text)
        return code;
    if (!text_has(rest, '|'))
        return error_set(error, SAEW_MALFORMED,
                         "\"%.*s\" has no | before its features; if this is not Vowpal Wabbit "
                         "text, give --format",
                         QUOTED(rest));
    code = read_head(parser, drop_key(parser, text_take_until(&rest, '|')), error);
    while (!code && rest.length) {
        struct name_space space;
        saew_name section = text_take_until(&rest, '|');
        code = read_namespace(&section, &space, error);
        if (code || is_ignored(&parser->options, space.name))
            continue;
        const struct entry_mark mark = crosses_mark(&parser->rows);
        if (is_listed(parser->options.task, space.name))
            buffer_append(&parser->rows.tasks.bytes, text_trim(section));
        else
            code = read_features(&parser->rows, &space, section, error);
        const source_set sources = sources_of(&parser->crosses, space.name);
        ((struct vw *)parser->state)->met |= sources;
        if (sources)
            crosses_collect(&parser->crosses, sources, &parser->rows, mark);
    }
    return code;
}

/* Reads the sample until it has shown every namespace that --cross names. */
static int find_namespaces(struct parser *parser, saew_error *error)
{
    const struct vw *vw = parser->state;
    for (size_t place = 0; place < parser->crosses.sources;) {
        if (vw->met >> place & 1) {
            place++;
            continue;
        }
        int code = read_vw_row(parser, error);
        rows_drop(&parser->rows);
        crosses_forget_row(&parser->crosses);
        if (!code && !parser->row.line)
            code = parser_miss_name(parser, "--cross",
                                    text_of_json(parser->crosses.source[place++].name), error);
        if (code && code != SAEW_MALFORMED)
            return code;
    }
    return SAEW_OK;
}

static int open_vw(struct parser *parser, saew_error *error)
{
    parser->state = calloc(1, sizeof(struct vw));
    if (!parser->state)
        return error_no_memory(error);
    int code = refuse_table_options(parser, "Vowpal Wabbit text", error);
    if (!code)
        code = crosses_load(&parser->crosses, &parser->options, NULL, NULL, error);
    return code || !parser->options.cross ? code : find_namespaces(parser, error);
}

const struct format vw_format = {
    .named = true, .open = open_vw, .read_row = read_vw_row, .close = free};
