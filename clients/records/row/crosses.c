#include "crosses.h"

#include <math.h>

#include "base/bounds.h"
#include "base/error.h"
#include "model/host.h"

/* An entry of the row being read. Its name is in the builder's text, which may move. */
struct factor {
    size_t start, length;
    double value;
};

static int find_source(struct crosses *crosses, saew_name name, char *place, saew_error *error)
{
    size_t at = 0;
    while (at < crosses->sources && !text_equals(text_of_json(crosses->source[at].name), name))
        at++;
    *place = (char)at;
    if (at < crosses->sources)
        return SAEW_OK;
    if (at == CROSS_SOURCES)
        return error_set(error, SAEW_LIMIT, "--cross names more than the limit of %d columns",
                         CROSS_SOURCES);
    crosses->source[crosses->sources++].name = json_of_text(name);
    return crosses->source[at].name ? SAEW_OK : error_no_memory(error);
}

static int add_pair(struct crosses *crosses, saew_name left, saew_name right, saew_error *error)
{
    char pair[2];
    int code = find_source(crosses, left, &pair[0], error);
    if (!code)
        code = find_source(crosses, right, &pair[1], error);
    if (code)
        return code;
    for (size_t at = 0; at < crosses->pairs.length; at += 2) {
        const char *known = crosses->pairs.bytes + at;
        if ((known[0] == pair[0] && known[1] == pair[1]) ||
            (known[0] == pair[1] && known[1] == pair[0]))
            return SAEW_OK;
    }
    buffer_append(&crosses->pairs, (saew_name){pair, 2});
    return crosses->pairs.failed ? error_no_memory(error) : SAEW_OK;
}

int crosses_load(struct crosses *crosses, const struct reader_options *options,
                 source_speller *spell, void *context, saew_error *error)
{
    const json_t *kept = json_object_get(options->schema, "crosses");
    int code = SAEW_OK;
    for (size_t place = 0; place < json_array_size(kept) && !code; place++) {
        const json_t *pair = json_array_get(kept, place);
        code = add_pair(crosses, text_of_json(json_array_get(pair, 0)),
                        text_of_json(json_array_get(pair, 1)), error);
    }
    for (saew_name rest = text_of(options->cross ? options->cross : ""); rest.length && !code;) {
        const saew_name typed = text_take_until(&rest, '\n');
        saew_name right = typed;
        /* A tab stands between names that hold commas. */
        const char between = text_has(typed, '\t') ? '\t' : ',';
        saew_name left = text_trim(text_take_until(&right, between));
        if (!text_has(typed, between) || text_has(right, between))
            return error_set(error, SAEW_INVALID,
                             "--cross takes two columns or namespaces, as A,B, not \"%.*s\"; "
                             "repeat it for more pairs",
                             QUOTED(typed));
        right = text_trim(right);
        code = add_pair(crosses, spell ? spell(context, left) : left,
                        spell ? spell(context, right) : right, error);
    }
    return code;
}

void crosses_free(struct crosses *crosses)
{
    for (size_t place = 0; place < crosses->sources; place++) {
        json_decref(crosses->source[place].name);
        buffer_free(&crosses->source[place].factors);
    }
    buffer_free(&crosses->pairs);
    crosses->sources = 0;
}

void crosses_collect(struct crosses *crosses, source_set sources, const struct rows *rows,
                     struct entry_mark mark)
{
    const saew_name *name = rows->builder.name.bytes;
    const double *value = rows->builder.value.bytes;
    for (size_t entry = mark.entry; entry < rows->builder.entries; entry++) {
        const struct factor factor = {mark.text, name[entry].length, value[entry]};
        for (source_set left = sources; left; left &= left - 1)
            buffer_append(&crosses->source[__builtin_ctzll(left)].factors,
                          (saew_name){(const char *)&factor, sizeof factor});
        mark.text += factor.length;
    }
}

static saew_name name_of(const struct rows *rows, struct factor factor)
{
    return (saew_name){(const char *)rows->builder.text.bytes + factor.start, factor.length};
}

static int add_product(struct rows *rows, struct factor left, struct factor right,
                       saew_error *error)
{
    const double value = left.value * right.value;
    const size_t length = left.length + 1 + right.length;
    if (fabs(value) > MODEL_LARGEST_VALUE)
        return error_set(error, SAEW_MALFORMED,
                         "the product of \"%.*s\" and \"%.*s\" is past the limit of 1e30 in size",
                         QUOTED(name_of(rows, left)), QUOTED(name_of(rows, right)));
    if (!rows_name_fits(rows, length))
        return rows_refuse_name(name_of(rows, left), text_of(MODEL_CROSS_SIGN), length, error);
    char *text = row_builder_open_name(&rows->builder, length, 0, value);
    if (!text)
        return error_no_memory(error);
    text = mempcpy(text, name_of(rows, left).text, left.length);
    *text++ = MODEL_CROSS_SIGN[0];
    memcpy(text, name_of(rows, right).text, right.length);
    return SAEW_OK;
}

/* A source crossed with itself gives each pair once, with the names in byte order, so that the
 * order of its entries does not matter. */
static int multiply(const struct buffer *lefts, const struct buffer *rights, struct rows *rows,
                    saew_error *error)
{
    const struct factor *left = (const void *)lefts->bytes;
    const struct factor *right = (const void *)rights->bytes;
    const bool itself = lefts == rights;
    int code = lefts->failed || rights->failed ? error_no_memory(error) : SAEW_OK;
    for (size_t i = 0; i < lefts->length / sizeof *left && !code; i++)
        for (size_t j = itself ? i : 0; j < rights->length / sizeof *right && !code; j++)
            code = itself && text_compare(name_of(rows, left[i]), name_of(rows, right[j])) > 0
                       ? add_product(rows, right[j], left[i], error)
                       : add_product(rows, left[i], right[j], error);
    return code;
}

int crosses_multiply(const struct crosses *crosses, struct rows *rows, saew_error *error)
{
    const unsigned char *place = (const unsigned char *)crosses->pairs.bytes;
    int code = SAEW_OK;
    for (size_t at = 0; at < crosses->pairs.length && !code; at += 2)
        code = multiply(&crosses->source[place[at]].factors,
                        &crosses->source[place[at + 1]].factors, rows, error);
    return code;
}

void crosses_forget_row(struct crosses *crosses)
{
    for (size_t place = 0; place < crosses->sources; place++)
        crosses->source[place].factors.length = 0;
}

bool crosses_save(const struct crosses *crosses, json_t *schema)
{
    const unsigned char *place = (const unsigned char *)crosses->pairs.bytes;
    if (!crosses->pairs.length)
        return true;
    json_t *list = json_array();
    bool saved = json_object_set_new(schema, "crosses", list) == 0;
    for (size_t at = 0; at < crosses->pairs.length && saved; at += 2)
        saved = json_array_append_new(list, json_pack("[OO]", crosses->source[place[at]].name,
                                                      crosses->source[place[at + 1]].name)) == 0;
    return saved;
}
