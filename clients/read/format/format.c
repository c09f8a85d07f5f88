#include "format.h"

#include "clients/records/text/number.h"

static const struct {
    const struct format *format;
    const char *const *names; /* for --format, and as endings */
} formats[] = {
    {&svmlight_format, (const char *const[]){"svmlight", "svm", "libsvm", NULL}},
    {&vw_format, (const char *const[]){"vw", NULL}},
    {&csv_format, (const char *const[]){"csv", "tsv", "tab", "psv", NULL}},
    {&jsonl_format, (const char *const[]){"jsonl", "ndjson", "json", NULL}},
};

static const char *const unsupported_endings[] = {
    "xlsx", "xls", "ods", "parquet", "arrow", "feather", "orc", "avro", "arff", "npy", "npz",
    "mat",  "h5",  "pkl", "rds",     "zip",   "bz2",     "xz",  "zst",  "tar",  "tgz", NULL};

static const struct format *format_named(saew_name name)
{
    for (size_t place = 0; place < sizeof formats / sizeof *formats; place++)
        if (text_is_one_of(name, formats[place].names))
            return formats[place].format;
    return NULL;
}

static saew_name ending_of(const char *path)
{
    saew_name name = text_of(path);
    if (!text_take_suffix(&name, ".gz"))
        text_take_suffix(&name, ".GZ");
    const char *dot = memrchr(name.text, '.', name.length);
    return dot ? text_between(dot + 1, text_end(name)) : text_of("");
}

static bool is_svmlight_pair(saew_name word)
{
    double unused = 0;
    const saew_name index = text_take_until(&word, ':');
    return (text_is_digits(index) || text_equals(index, text_of("qid"))) &&
           number_parse(word, &unused);
}

/* Tells Vowpal Wabbit text from a table with bars between its cells, whose first line starts with a
 * column's name or has no blank in it. */
static bool is_vw_line(saew_name line)
{
    if (!text_has(line, '|'))
        return false;
    if (is_blank(line.text[0]) || line.text[0] == '|' || line.text[0] == '\'')
        return true;
    saew_name first = text_take_word(&line);
    const bool spaced = line.length > 0;
    double unused = 0;
    if (text_has(first, '|'))
        return spaced && text_has(line, ':');
    first = text_take_until(&first, ':');
    return number_parse(first, &unused);
}

/* NULL if the line could be in any format. */
static const struct format *format_of_line(saew_name line)
{
    saew_name rest = text_trim(text_take_until(&line, '#'));
    if (!rest.length)
        return NULL;
    if (rest.text[0] == '{' || rest.text[0] == '[')
        return &jsonl_format;
    const saew_name first = text_take_word(&rest);
    const saew_name second = text_take_word(&rest);
    double unused = 0;
    if (!second.length && number_parse(first, &unused))
        return NULL;
    const bool pairs = is_svmlight_pair(second.length ? second : first);
    return pairs ? &svmlight_format : &csv_format;
}

static int sniff(struct parser *parser, const struct format **format, saew_error *error)
{
    while (!*format) {
        saew_name line;
        const int code = parser_line_of_words(parser, &line, error);
        if (code)
            return code;
        if (!line.text) {
            *format = &svmlight_format;
            break;
        }
        *format = format_of_line(line);
        if (*format && *format != &jsonl_format && is_vw_line(line))
            *format = &vw_format;
    }
    input_rewind(input_of(parser));
    parser->row.line = 0;
    return SAEW_OK;
}

int format_choose(struct parser *parser, const char *path, const struct format **format,
                  saew_error *error)
{
    const char *chosen = parser->options.format;
    const saew_name name = chosen ? text_of(chosen) : ending_of(path);
    *format = format_named(name);
    if (*format)
        return SAEW_OK;
    if (chosen)
        return error_set(error, SAEW_INVALID,
                         "--format is svmlight, csv, vw or jsonl, not \"%.*s\"", QUOTED(name));
    if (text_is_one_of(name, unsupported_endings))
        return error_set(error, SAEW_INVALID,
                         ".%.*s files are not supported; give svmlight, CSV, Vowpal Wabbit text or "
                         "JSON Lines, plain, gzipped or on standard input",
                         QUOTED(name));
    return sniff(parser, format, error);
}
