#include "source.h"

#include <errno.h>
#include <math.h>
#include <poll.h>
#include <string.h>
#include <sys/stat.h>
#include <unistd.h>

#include "output.h"

enum {
    /* Fewer labels than this may take only two values by chance. */
    ROWS_TO_JUDGE_LABELS = 20,
};

/* Adds up the files' sizes, and so finds a misspelt path before any row has been learned. */
static int measure_files(row_source *source, saew_error *error)
{
    bool all_regular = true;
    for (size_t i = 0; i < source->count_left; i++) {
        const char *path = source->paths_left[i];
        const bool standard = !strcmp(path, "-");
        struct stat status;
        if (standard ? fstat(STDIN_FILENO, &status) : access(path, R_OK) || stat(path, &status))
            return error_set(error, SAEW_INVALID, "cannot open %s: %s", path, strerror(errno));
        if (standard && !source->stand_ins_left)
            file_note_terminal();
        all_regular = all_regular && S_ISREG(status.st_mode);
        source->finished.size += (uint64_t)status.st_size;
    }
    if (!all_regular)
        source->finished.size = 0;
    return SAEW_OK;
}

static int open_next(row_source *source, saew_error *error)
{
    source->path = *source->paths_left++;
    source->count_left--;
    if (source->stand_ins_left)
        source->options.stand_in = *source->stand_ins_left++;
    return reader_open(&source->reader, source->path, &source->options, error);
}

int source_open(row_source *source, char *const *paths, size_t count, saew_error *error)
{
    static char *const standard_input[] = {"-"};
    source->paths_left = count ? paths : standard_input;
    source->count_left = count ? count : 1;
    source->options.classes = &source->classes;
    const int code = measure_files(source, error);
    return code ? code : open_next(source, error);
}

static void close_file(row_source *source)
{
    if (source->reader)
        reader_close(source->reader);
    json_decref(source->schema);
    source->reader = NULL;
    source->schema = NULL;
}

void source_close(row_source *source)
{
    close_file(source);
    classes_free(&source->classes);
}

struct reader_counts source_counts(const row_source *source)
{
    struct reader_counts counts = source->finished;
    if (source->reader) {
        const struct reader_counts current = reader_counts(source->reader);
        counts.rows += current.rows;
        counts.skipped += current.skipped;
        counts.unlabelled += current.unlabelled;
        counts.bytes += current.bytes;
    }
    return counts;
}

int source_match(const row_source *source, const char *coordinates, saew_error *error)
{
    const bool has_names = reader_has_names(source->reader);
    if (strcmp(coordinates, has_names ? "index" : "name") != 0)
        return SAEW_OK;
    return error_set(error, SAEW_CONFLICT,
                     "the model knows its features by %s, but %s gives them by %s", coordinates,
                     strcmp(source->path, "-") != 0 ? source->path : "the input",
                     has_names ? "name" : "index");
}

bool source_may_pause(const row_source *source)
{
    if (reader_counts(source->reader).size)
        return false;
    struct pollfd input = {.fd = STDIN_FILENO, .events = POLLIN};
    return strcmp(source->path, "-") != 0 || poll(&input, 1, 0) < 1;
}

const char *source_loss(const row_source *source)
{
    if (source->options.loss)
        return source->options.loss;
    return reader_has_text_labels(source->reader) ? "logistic" : NULL;
}

static int turn_to_next_file(row_source *source, saew_error *error)
{
    const char *coordinates = reader_has_names(source->reader) ? "name" : "index";
    /* Only training adds to a schema. */
    json_t *schema = source->options.features_only ? json_incref((json_t *)source->options.schema)
                                                   : reader_schema(source->reader);
    source->options.loss = source_loss(source);
    source->finished = source_counts(source);
    close_file(source);
    source->options.schema = source->schema = schema;
    const int code = open_next(source, error);
    return code ? code : source_match(source, coordinates, error);
}

static void count_labels(row_source *source, const saew_examples *examples)
{
    for (size_t row = 0; row < examples->x.rows && source->labels <= 2; row++) {
        const double label = examples->y[row];
        if (source->labels && (label == source->low || label == source->high))
            continue;
        source->low = source->labels ? fmin(source->low, label) : label;
        source->high = source->labels ? fmax(source->high, label) : label;
        source->labels++;
    }
}

/* Other labels than 0/1 and -1/1 are judged at the end, since the file may be sorted by them. */
static void hint_at_loss(row_source *source, const saew_examples *examples)
{
    if (source->hinted || source->options.features_only || source->options.labels_apart ||
        source_loss(source))
        return;
    count_labels(source, examples);
    const bool are_usual = source->high == 1 && (source->low == 0 || source->low == -1);
    if (source->labels != 2 || source_counts(source).rows < ROWS_TO_JUDGE_LABELS ||
        (examples->x.rows && !are_usual))
        return;
    source->hinted = true;
    char positive[sizeof " --positive -1.23456789012345e-100"] = "";
    if (!are_usual)
        (void)snprintf(positive, sizeof positive, " --positive %.15g", source->high);
    note("warning: using the squared loss, though the labels look like classes (%g and %g); for "
         "probabilities, pass --loss logistic%s",
         source->low, source->high, positive);
}

static void hint_at_counts(row_source *source, const saew_examples *examples)
{
    if (source->weights_judged || source->options.scoring || !source->options.weight ||
        source->options.count || !examples->weight)
        return;
    source->weights_judged = true;
    for (size_t row = 0; row < examples->x.rows; row++)
        if (examples->weight[row] != floor(examples->weight[row]))
            return;
    note(
        "the weights are whole numbers, but only their ratios count; if a row stands for that many "
        "rows, pass --count in place of --weight");
}

int source_next(row_source *source, struct reader_batch *batch, saew_error *error)
{
    int code = reader_next(source->reader, batch, error);
    while (!code && !batch->examples.x.rows && source->count_left) {
        code = turn_to_next_file(source, error);
        if (!code)
            code = reader_next(source->reader, batch, error);
    }
    if (code)
        return code;
    hint_at_loss(source, &batch->examples);
    hint_at_counts(source, &batch->examples);
    return SAEW_OK;
}
