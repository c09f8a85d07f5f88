#include "keep.h"

#include <stdlib.h>
#include <sys/stat.h>

#include "base/feature_name.h"
#include "model/host.h"
#include "output.h"

struct wanted {
    const char *typed;
    struct buffer folded;
    bool found;
};

struct search {
    struct map *features;
    struct wanted *wanted;
    size_t count;
    struct buffer folded;
};

bool keep_names(saew_name typed, saew_name feature)
{
    if (feature.length < typed.length || memcmp(feature.text, typed.text, typed.length) != 0)
        return false;
    const saew_name rest = text_between(feature.text + typed.length, text_end(feature));
    return !rest.length ||
           (text_has(text_of("=.:^"), rest.text[0]) && !text_has(rest, MODEL_CROSS_SIGN[0]));
}

static int search_rows(struct search *search, struct reader *reader, saew_error *error)
{
    struct reader_batch batch;
    /* A bad row is reported when the rows are learned. */
    while (!reader_next(reader, &batch, NULL) && batch.examples.x.rows) {
        const saew_vector *entries = &batch.examples.x.entries;
        for (size_t at = 0; at < entries->size; at++) {
            char digits[INDEX_DIGITS];
            const saew_name name = feature_name(entries, at, digits);
            const saew_name folded = text_fold(name, &search->folded);
            for (struct wanted *one = search->wanted; one < search->wanted + search->count; one++) {
                if (!keep_names(buffer_text(&one->folded), folded))
                    continue;
                one->found = true;
                if (map_add_name(search->features, name) == MAP_ABSENT)
                    return error_no_memory(error);
            }
        }
    }
    return search->folded.failed ? error_no_memory(error) : SAEW_OK;
}

static bool file_is_regular(const char *path)
{
    struct stat status;
    return strcmp(path, "-") != 0 && !stat(path, &status) && S_ISREG(status.st_mode);
}

static int search_source(struct search *search, row_source *source, saew_error *error)
{
    struct class_list *classes = calloc(1, sizeof *classes);
    if (!classes)
        return error_no_memory(error);
    struct reader_options options = source->options;
    json_t *schema = reader_schema(source->reader);
    options.schema = schema;
    options.classes = classes;
    options.note = NULL;
    int code = SAEW_OK;
    for (size_t later = 0; later <= source->count_left && !code; later++) {
        const char *path = later ? source->paths_left[later - 1] : source->path;
        struct reader *reader = NULL;
        if (file_is_regular(path) && !reader_open(&reader, path, &options, NULL)) {
            code = search_rows(search, reader, error);
        } else if (!later) {
            reader_preview(source->reader);
            code = search_rows(search, source->reader, error);
            code = code ? code : reader_rewind(source->reader, error);
        }
        reader_close(reader);
    }
    json_decref(schema);
    classes_free(classes);
    free(classes);
    return code;
}

int keep_find(struct map *features, const arguments *given, row_source *source, saew_error *error)
{
    struct search search = {features, calloc(given->option_count, sizeof *search.wanted), 0, {0}};
    int code = search.wanted ? SAEW_OK : error_no_memory(error);
    size_t position = 0;
    for (const char *typed; !code && (typed = argument_next(given, "keep", &position));) {
        struct wanted *one = &search.wanted[search.count++];
        one->typed = typed;
        text_fold(text_of(typed), &one->folded);
        code = one->folded.failed ? error_no_memory(error) : SAEW_OK;
    }
    if (!code && source)
        code = search_source(&search, source, error);
    for (size_t place = 0; place < search.count; place++) {
        struct wanted *one = &search.wanted[place];
        if (!code && !one->found && source)
            note("warning: --keep names \"%s\", but no row read so far has such a column or "
                 "feature; check its spelling",
                 one->typed);
        if (!code && !one->found && map_add_name(features, text_of(one->typed)) == MAP_ABSENT)
            code = error_no_memory(error);
        buffer_free(&one->folded);
    }
    free(search.wanted);
    buffer_free(&search.folded);
    return code;
}
