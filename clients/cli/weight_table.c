#include "weight_table.h"

#include <float.h>
#include <stdlib.h>
#include <sys/ioctl.h>
#include <unistd.h>
#include <wchar.h>
#include <wctype.h>

#include "clients/records/text/text.h"
#include "export.h"
#include "output.h"

enum {
    SCREENFUL = 30, /* lines of weights */
    USUAL_COLUMNS = 80,
    DIGITS = 6,
    WEIGHT_WIDTH = 13,
    SHARE_WIDTH = 10,
    BAR_WIDTH = 10,
    GAP = 2,
    NARROWEST_NAME = 16, /* with less room, names go below their figures */
};

struct weight_row {
    char *name; /* safe to print */
    double weight, importance;
    double low, high; /* of its interval; not finite if it is unknown */
};

struct weight_table {
    struct block rows;
    size_t size;
    bool detailed, has_bars;
    size_t columns; /* of the terminal; SIZE_MAX in a pipe */
    int interval_width;
    size_t indent; /* of the names */
    bool names_below;
    const char *end_line;
};

static void print_json_text(FILE *out, const json_t *text)
{
    print_text(out, json_string_value(text), json_string_length(text));
}

/* A cross of indices reads 3*7. NULL with no memory. */
static char *row_name(const json_t *exported, saew_name feature, const saew_name *class)
{
    const char *coordinates = json_string_value(json_object_get(exported, "coordinates"));
    const json_t *factors =
        json_object_getn(json_object_get(exported, "factors"), feature.text, feature.length);
    if (!class && !factors && text_is_printable_ascii(feature))
        return strndup(feature.text, feature.length);
    char *name = NULL;
    size_t length = 0;
    FILE *out = open_memstream(&name, &length);
    if (!out)
        return NULL;
    if (class) {
        print_text(out, class->text, class->length);
        fputs(": ", out);
    }
    if (factors && coordinates && !strcmp(coordinates, "index")) {
        print_json_text(out, json_array_get(factors, 0));
        fputs(MODEL_CROSS_SIGN, out);
        print_json_text(out, json_array_get(factors, 1));
    } else {
        print_text(out, feature.text, feature.length);
    }
    fclose(out);
    return name;
}

static const json_t *cell(const json_t *exported, const char *field, saew_name feature,
                          const saew_name *class)
{
    const json_t *own =
        json_object_getn(json_object_get(exported, field), feature.text, feature.length);
    return class ? json_object_getn(own, class->text, class->length) : own;
}

static bool add_row(struct weight_table *table, const json_t *exported, saew_name feature,
                    const saew_name *class)
{
    if (!block_reserve(&table->rows, table->size + 1, sizeof(struct weight_row)))
        return false;
    struct weight_row *row = (struct weight_row *)table->rows.bytes + table->size++;
    row->name = row_name(exported, feature, class);
    row->weight = json_number_value(cell(exported, "weights", feature, class));
    row->importance = table->detailed
                          ? json_number_value(cell(exported, "importance", feature, class))
                          : fabs(row->weight);
    if (json_unpack((json_t *)cell(exported, "intervals", feature, class), "[FF]", &row->low,
                    &row->high))
        row->low = NAN;
    return row->name != NULL;
}

static bool add_rows(struct weight_table *table, const json_t *exported)
{
    json_t *weights = json_object_get(exported, "weights");
    bool added = block_reserve(&table->rows, json_object_size(weights), sizeof(struct weight_row));
    for (void *at = json_object_iter(weights); at && added;
         at = json_object_iter_next(weights, at)) {
        json_t *weight = json_object_iter_value(at);
        if (!json_is_object(weight))
            added = add_row(table, exported, key_of(at), NULL);
        for (void *own = json_object_iter(weight); own && added;
             own = json_object_iter_next(weight, own)) {
            const saew_name class = key_of(own);
            added = add_row(table, exported, key_of(at), &class);
        }
    }
    return added;
}

static bool add_entries(struct weight_table *table, const json_t *exported,
                        const saew_vector *weights, const saew_detail *detail)
{
    bool added = block_reserve(&table->rows, weights->size, sizeof(struct weight_row));
    for (size_t i = 0; i < weights->size && added; i++) {
        char digits[INDEX_DIGITS];
        char *name = row_name(exported, feature_name(weights, i, digits), NULL);
        const double importance = table->detailed ? detail->importance[i] : fabs(weights->value[i]);
        ((struct weight_row *)table->rows.bytes)[table->size++] = (struct weight_row){
            name, weights->value[i], importance, detail->low[i], detail->high[i]};
        added = name != NULL;
    }
    return added;
}

static int most_important_first(const void *left, const void *right)
{
    const struct weight_row *first = left, *second = right;
    const int order =
        (first->importance < second->importance) - (first->importance > second->importance);
    return order ? order : strcmp(first->name, second->name);
}

struct interval_text {
    char text[48];
};

/* The ends are rounded alike, to two digits of the distance between them, and outwards: a weight is
 * often at an end of its interval, and must not seem to be outside it. */
static struct interval_text describe_interval(const struct weight_row *row)
{
    struct interval_text out = {"unknown"};
    const double width = row->high - row->low;
    if (!isfinite(width))
        return out;
    const double size = fmax(fabs(row->low), fabs(row->high));
    const int first = size > 0 ? (int)floor(log10(size)) : 0;
    const int last = (int)fmax(floor(log10(width)) - 1, first + 1 - DIGITS);
    const bool has_exponent = first < -4 || first >= DIGITS;
    const double unit = fmax(pow(10, has_exponent || last < 0 ? last : 0), DBL_MIN);
    /* Adding 0 takes the sign off -0. */
    const double low = floor(row->low / unit) * unit + 0, high = ceil(row->high / unit) * unit + 0;
    if (has_exponent)
        (void)snprintf(out.text, sizeof out.text, "%.*e to %.*e", first - last, low, first - last,
                       high);
    else
        (void)snprintf(out.text, sizeof out.text, "%.*f to %.*f", last < 0 ? -last : 0, low,
                       last < 0 ? -last : 0, high);
    return out;
}

/* How many bytes from the start of `text` go in a line of `room` columns: one character at least,
 * and whole words if that fills half of it. */
static size_t fitting_bytes(const char *text, size_t room)
{
    if (strlen(text) <= room)
        return strlen(text);
    size_t bytes = 0, words = 0;
    for (size_t used = 0; text[bytes];) {
        wchar_t character = 0;
        const size_t size = mbrtowc(&character, text + bytes, MB_CUR_MAX, &(mbstate_t){0});
        used += (size_t)wcwidth(character);
        if (used > room && bytes)
            return words ? words : bytes;
        bytes += size;
        if (used >= room / 2 && !iswalnum((wint_t)character))
            words = bytes;
    }
    return bytes;
}

static size_t name_room(const struct weight_table *table)
{
    return table->columns - table->indent - 1;
}

static size_t row_lines(const struct weight_table *table, const struct weight_row *row)
{
    size_t lines = table->names_below + !*row->name;
    for (const char *rest = row->name; *rest; rest += fitting_bytes(rest, name_room(table)))
        lines++;
    return lines;
}

/* Sets the columns to suit the first `count` rows. Bars get only the room that names leave. */
static void lay_out(struct weight_table *table, size_t count)
{
    const struct weight_row *row = table->rows.bytes;
    table->interval_width = (int)strlen("95% interval");
    for (size_t i = 0; i < count && table->detailed; i++) {
        const int width = (int)strlen(describe_interval(&row[i]).text);
        table->interval_width = width > table->interval_width ? width : table->interval_width;
    }
    table->indent = WEIGHT_WIDTH + GAP;
    if (table->detailed)
        table->indent += (size_t)table->interval_width + GAP + SHARE_WIDTH + GAP;
    table->names_below = table->columns < table->indent + NARROWEST_NAME;
    if (table->names_below) {
        table->indent = GAP;
        return;
    }
    table->has_bars = table->detailed && table->columns != SIZE_MAX;
    for (size_t i = 0; i < count && table->has_bars; i++)
        table->has_bars =
            !row[i].name[fitting_bytes(row[i].name, name_room(table) - BAR_WIDTH - GAP)];
    table->indent += table->has_bars ? BAR_WIDTH + GAP : 0;
}

static void print_heading(const struct weight_table *table)
{
    printf("%*s  ", WEIGHT_WIDTH, "weight");
    if (table->detailed)
        printf("%*s  %*s  ", table->interval_width, "95% interval", SHARE_WIDTH, "importance");
    printf("%*s%s%s", table->has_bars ? BAR_WIDTH + GAP : 0, "",
           table->names_below ? "" : "feature", table->end_line);
}

static void print_row(const struct weight_table *table, const struct weight_row *row, size_t lines)
{
    printf("%*.*g  ", WEIGHT_WIDTH, DIGITS, row->weight);
    if (table->detailed)
        printf("%*s  %*.1f%%  ", table->interval_width, describe_interval(row).text,
               SHARE_WIDTH - 1, 100 * row->importance);
    if (table->has_bars) {
        const double most = ((const struct weight_row *)table->rows.bytes)->importance;
        char bar[BAR_WIDTH + 1] = "";
        if (row->importance > 0)
            memset(bar, row->weight < 0 ? '-' : '+',
                   (size_t)ceil(row->importance / most * BAR_WIDTH));
        printf("%-*s  ", BAR_WIDTH, bar);
    }
    const char *rest = row->name;
    for (size_t line = 0; line < lines; line++) {
        const size_t bytes =
            line || !table->names_below ? fitting_bytes(rest, name_room(table)) : 0;
        printf("%*s%.*s%s", line ? (int)table->indent : 0, "", (int)bytes, rest, table->end_line);
        rest += bytes;
    }
}

/* Rows are whole, but for a first one that is longer than all the lines. */
static void print_rows(struct weight_table *table, size_t lines, const char *hint)
{
    const struct weight_row *row = table->rows.bytes;
    lay_out(table, table->size < lines ? table->size : lines);
    print_heading(table);
    size_t shown = 0;
    for (; shown < table->size; shown++) {
        const size_t needed = row_lines(table, &row[shown]);
        const size_t room = lines - (shown + 1 < table->size);
        if (!room || (needed > room && shown))
            break;
        print_row(table, &row[shown], needed < room ? needed : room);
        lines -= needed < room ? needed : room;
    }
    if (shown < table->size)
        printf("%*s  and %zu more%s%s", WEIGHT_WIDTH, "", table->size - shown, hint,
               table->end_line);
}

static size_t count_columns(void)
{
    struct winsize window = {0};
    if (ioctl(STDOUT_FILENO, TIOCGWINSZ, &window))
        return SIZE_MAX;
    return window.ws_col > NARROWEST_NAME ? window.ws_col : USUAL_COLUMNS;
}

static struct weight_table table_for(const json_t *exported, bool always_detailed,
                                     const char *end_line)
{
    const bool wanted = always_detailed || isatty(STDOUT_FILENO);
    return (struct weight_table){.detailed = wanted && json_object_get(exported, "importance"),
                                 .columns = count_columns(),
                                 .end_line = end_line};
}

/* Frees the rows. `listed` is false if memory ran out as they were added. */
static int print_table(struct weight_table *table, bool listed, size_t lines, const char *hint,
                       saew_error *error)
{
    struct weight_row *row = table->rows.bytes;
    if (listed) {
        qsort(row, table->size, sizeof *row, most_important_first);
        print_rows(table, lines, hint);
    }
    while (table->size)
        free(row[--table->size].name);
    block_free(&table->rows);
    return listed ? SAEW_OK : error_no_memory(error);
}

static int print_alone(struct weight_table *table, bool listed, saew_error *error)
{
    progress_clear();
    return print_table(table, listed, isatty(STDOUT_FILENO) ? SCREENFUL + 1 : SIZE_MAX,
                       "; --json lists them all", error);
}

int weight_table_print(const json_t *exported, bool always_detailed, saew_error *error)
{
    struct weight_table table = table_for(exported, always_detailed, "\n");
    return print_alone(&table, add_rows(&table, exported), error);
}

int weight_table_print_entries(const json_t *exported, const saew_vector *weights,
                               const saew_detail *detail, bool always_detailed, saew_error *error)
{
    struct weight_table table = table_for(exported, always_detailed, "\n");
    return print_alone(&table, add_entries(&table, exported, weights, detail), error);
}

int weight_table_draw(const json_t *exported, size_t lines, saew_error *error)
{
    struct weight_table table = table_for(exported, true, END_LINE);
    return print_table(&table, add_rows(&table, exported), lines, "", error);
}
