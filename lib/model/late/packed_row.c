#include "packed_row.h"

/* The bits of the form. With neither kind of key the row is dense, and with neither kind of value
 * all are 1. They are part of the save format. */
enum {
    HAS_INDICES = 1,
    HAS_NAMES = 2,
    HAS_FLOATS = 4,
    HAS_DOUBLES = 8,
    HAS_EXTRAS = 16,
};

enum {
    DIGIT_BITS = 7,
    MORE_DIGITS = 1 << DIGIT_BITS,
};

struct extras {
    double weight, offset, count;
};

struct output {
    unsigned char *bytes; /* or NULL, to measure */
    size_t size;
};

static void put(struct output *output, const void *bytes, size_t size)
{
    if (output->bytes && size)
        memcpy(output->bytes + output->size, bytes, size);
    output->size += size;
}

static void put_number(struct output *output, uint64_t number)
{
    for (; number >= MORE_DIGITS; number >>= DIGIT_BITS)
        put(output, &(unsigned char){(unsigned char)(number | MORE_DIGITS)}, 1);
    put(output, &(unsigned char){(unsigned char)number}, 1);
}

/* Dense values are always written, since nothing else would tell how many there are. */
static unsigned form_of(const saew_vector *entries, size_t first, size_t end)
{
    const unsigned keys = entries->name ? HAS_NAMES : entries->index ? HAS_INDICES : 0;
    unsigned values = keys ? 0 : HAS_FLOATS;
    for (size_t at = first; at < end && values != HAS_DOUBLES; at++)
        if (entries->value[at] != 1)
            values = (float)entries->value[at] == entries->value[at] ? HAS_FLOATS : HAS_DOUBLES;
    return keys | values;
}

size_t row_pack(const saew_observed *rows, size_t row, unsigned char *bytes)
{
    const saew_vector *entries = &rows->x.entries;
    const size_t first = matrix_row_start(&rows->x, row), end = matrix_row_start(&rows->x, row + 1);
    const struct extras extras = {rows->weight ? rows->weight[row] : 1,
                                  rows->offset ? rows->offset[row] : 0,
                                  rows->count ? rows->count[row] : 1};
    const bool has_extras = extras.weight != 1 || extras.offset != 0 || extras.count != 1;
    const unsigned char form = form_of(entries, first, end) | (has_extras ? HAS_EXTRAS : 0);
    struct output output = {bytes, 0};
    put(&output, &form, 1);
    if (has_extras)
        put(&output, &extras, sizeof extras);
    for (size_t at = first; at < end; at++) {
        if (entries->name) {
            put_number(&output, entries->name[at].length);
            put(&output, entries->name[at].text, entries->name[at].length);
        } else if (entries->index) {
            put_number(&output, entries->index[at]);
        }
        if (form & HAS_FLOATS)
            put(&output, &(float){(float)entries->value[at]}, sizeof(float));
        if (form & HAS_DOUBLES)
            put(&output, &entries->value[at], sizeof(double));
    }
    return output.size;
}

struct input {
    const unsigned char *at;
    size_t left;
    bool cut_short;
};

/* With no `bytes`, it passes over them. */
static void take(struct input *input, void *bytes, size_t size)
{
    input->cut_short |= size > input->left;
    if (input->cut_short)
        return;
    if (bytes)
        memcpy(bytes, input->at, size);
    input->at += size;
    input->left -= size;
}

static uint64_t take_number(struct input *input)
{
    uint64_t number = 0;
    unsigned char digit = MORE_DIGITS;
    for (unsigned shift = 0; digit & MORE_DIGITS && shift < 64; shift += DIGIT_BITS) {
        take(input, &digit, 1);
        number |= (uint64_t)(digit & (MORE_DIGITS - 1)) << shift;
    }
    return number;
}

static double take_value(struct input *input, unsigned form)
{
    float single = 1;
    if (form & HAS_FLOATS)
        take(input, &single, sizeof single);
    double value = single;
    if (form & HAS_DOUBLES)
        take(input, &value, sizeof value);
    return value;
}

static bool take_entry(struct input *input, unsigned form, uint64_t position,
                       struct row_builder *builder)
{
    const bool named = form & HAS_NAMES;
    const uint64_t key = form & (HAS_INDICES | HAS_NAMES) ? take_number(input) : position;
    const saew_name name = {(const char *)input->at, named ? key : 0};
    take(input, NULL, name.length);
    const double value = take_value(input, form);
    if (input->cut_short || !builder)
        return !input->cut_short;
    if (!builder->entries)
        builder->named = named;
    return builder->named == named && (named ? row_builder_add_name(builder, name, value)
                                             : row_builder_add_index(builder, key, value));
}

bool row_unpack(const unsigned char *bytes, size_t size, double label, struct row_builder *builder)
{
    struct input input = {bytes, size, false};
    unsigned char form = 0;
    struct extras extras = {1, 0, 1};
    take(&input, &form, 1);
    if (form & HAS_EXTRAS)
        take(&input, &extras, sizeof extras);
    bool good = !input.cut_short && form & (HAS_INDICES | HAS_NAMES | HAS_FLOATS | HAS_DOUBLES);
    for (uint64_t position = 0; good && input.left; position++)
        good = take_entry(&input, form, position, builder);
    return good && (!builder || row_builder_end_row_with(builder, label, extras.weight,
                                                         extras.offset, extras.count));
}
