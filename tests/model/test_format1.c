/* Models of format 1 keep all but the state of `auto`'s learner. Release 0.1.0 wrote each fixture,
 * and beside it a .kept file: what `describe` says of the model there. */
#include <stdio.h>
#include <string.h>
#include <xxhash.h>
#include <zlib.h>

#include "ensemble/window.h"
#include "helpers.h"
#include "kinds.h"

/* The build gives the full path. */
#ifndef FIXTURES
#define FIXTURES "tests/model/fixtures"
#endif

enum {
    DESCRIPTION = 1024,
    WIDE_FEATURES = 3000,
    WIDE_VALUES = 10,
    WIDE_ROWS = 20000, /* that the fixtures have learned */
};

static struct saved saved;

/* A window is private to its learner, so the linker sends its transfer through here. */
static const struct window *last_window;

/* NOLINTBEGIN(bugprone-reserved-identifier,cert-dcl37-c,cert-dcl51-cpp) */
__typeof__(window_transfer) __real_window_transfer, __wrap_window_transfer;

void __wrap_window_transfer(struct window *window, size_t slots, struct loss loss,
                            struct archive *archive)
{
    last_window = window;
    __real_window_transfer(window, slots, loss, archive);
}
/* NOLINTEND(bugprone-reserved-identifier,cert-dcl37-c,cert-dcl51-cpp) */

static uint64_t hash_of_window(void)
{
    uint64_t hash = 0;
    for (size_t i = 0; last_window && i < last_window->rows; i++) {
        const struct row row = kept_row_view(window_row(last_window, i));
        hash = XXH3_64bits_withSeed((double[]){row.label, row.weight}, 2 * sizeof(double), hash);
        hash = XXH3_64bits_withSeed(row.slot, row.size * sizeof *row.slot, hash);
        hash = XXH3_64bits_withSeed(row.value, row.size * sizeof *row.value, hash);
    }
    return hash;
}

/* Of its coordinates, and perhaps their values, in any order. */
static uint64_t hash_of(saew_vector vector, bool values)
{
    uint64_t sum = 0;
    for (size_t i = 0; i < vector.size; i++) {
        const uint64_t key =
            vector.name ? XXH3_64bits(vector.name[i].text, vector.name[i].length) : vector.index[i];
        sum += XXH3_64bits_withSeed(vector.value + i, values * sizeof(double), key);
    }
    return sum;
}

static void describe(saew_model *model, char text[DESCRIPTION])
{
    struct model_status s;
    saew_vector vector;
    double intercept = 0;
    model_status(model, &s);
    FILE *out = fmemopen(text, DESCRIPTION, "w");
    assert_ok(saew_model_estimate(model, &vector, &intercept, NULL));
    fprintf(out, "estimate %zu %jx intercept %.17g\n", vector.size, hash_of(vector, true),
            intercept);
    assert_ok(saew_model_point(model, NULL, &vector, NULL));
    fprintf(out, "features %zu %jx\n", vector.size, hash_of(vector, false));
    fprintf(out, "step %ju version %ju session %ju\n", s.step, s.version, s.session);
    fprintf(out, "clipped %ju ignored %ju restarts %ju\n", s.clipped, s.ignored, s.restarts);
    fprintf(out, "stale %ju lags %ju %ju %.17g\n", s.stale, s.last_lag, s.largest_lag, s.mean_lag);
    fprintf(out, "losses %.17g %.17g\n", s.progressive_loss, s.recent_loss);
    fprintf(out, "window %zu %jx refits %ju\n", s.window_rows, hash_of_window(), s.refits);
    fclose(out);
}

/* Ten ones, at features of which the first are the most frequent. A tenth have a weight. */
struct wide_row {
    char text[WIDE_VALUES][16];
    saew_name name[WIDE_VALUES];
    double value[WIDE_VALUES];
    double margin, y;
    saew_matrix x;
};

static void draw_wide(uint64_t number, struct wide_row *row)
{
    uint64_t seed = random_bits(&number);
    row->margin = 0;
    for (size_t i = 0; i < WIDE_VALUES; i++) {
        const double rank = pow(random_uniform(&seed), 2) * WIDE_FEATURES / WIDE_VALUES;
        uint64_t feature = (uint64_t)rank * WIDE_VALUES + i;
        const int length = snprintf(row->text[i], sizeof row->text[i], "f%u", (unsigned)feature);
        row->name[i] = (saew_name){row->text[i], (size_t)length};
        row->value[i] = 1;
        row->margin += random_below(&feature, 10) ? 0 : random_normal(&feature);
    }
    row->y = row->margin + 0.5 * random_normal(&seed);
    row->x = (saew_matrix){1, WIDE_VALUES, NULL, {WIDE_VALUES, row->value, NULL, row->name}};
}

/* Every seventh gradient is a little late, so that there are lags to keep. */
static int learn_wide(saew_model *model, bool examples, uint64_t number)
{
    struct wide_row row;
    draw_wide(number, &row);
    if (examples) {
        const int code =
            saew_model_examples(model, &(saew_examples){row.x, &row.y, NULL}, NULL, NULL);
        return !code && model_refit_due(model) ? model_refit(model, NULL, NULL, NULL) : code;
    }
    saew_vector point;
    const int code = saew_model_point(model, &row.x.entries, &point, NULL);
    if (code)
        return code;
    double slope = -2 * row.y;
    for (size_t i = 0; i < WIDE_VALUES; i++)
        slope += 2 * point.value[i];
    for (size_t i = 0; i < WIDE_VALUES; i++)
        row.value[i] = slope;
    return saew_model_gradient(model, &row.x.entries, 1,
                               saew_model_version(model) - (number % 7 == 6), NULL);
}

/* The mean squared error of its margins, on rows that it never learns. */
static double wide_error(saew_model *model)
{
    const uint64_t rows = 10000;
    double sum = 0;
    for (uint64_t number = 0; number < rows; number++) {
        struct wide_row row;
        double prediction = 0;
        draw_wide(~number, &row);
        const int code = saew_model_predict(model, &row.x, &prediction, NULL);
        sum += code ? NAN : pow(prediction - row.margin, 2);
    }
    return sum / (double)rows;
}

/* zlib reads plain files too. */
static size_t read_fixture(const char *name, const char *ending, void *bytes, unsigned most)
{
    char path[4096];
    snprintf(path, sizeof path, "%s/0.1.0/%s%s", FIXTURES, name, ending);
    gzFile file = gzopen(path, "rb");
    ck_assert_msg(file, "cannot open %s", path);
    const int size = gzread(file, bytes, most);
    ck_assert(gzclose(file) == Z_OK && size > 0);
    return (size_t)size;
}

/* All must also outlast a save in the present format. */
static saew_model *open_whole(const char *name, const char *ending)
{
    char wanted[DESCRIPTION] = "";
    read_fixture(name, ".kept", wanted, sizeof wanted - 1);
    saved.size = read_fixture(name, ending, saved.bytes, sizeof saved.bytes);
    saew_model *model = NULL;
    for (int pass = 0; pass < 2; pass++) {
        char text[DESCRIPTION];
        saew_model_free(model);
        last_window = NULL;
        assert_ok(load(&model, &saved, NULL));
        describe(model, text);
        ck_assert_msg(!strcmp(text, wanted), "%s has\n%sand had\n%s", name, text, wanted);
        save(model, &saved);
    }
    return model;
}

START_TEST(each_kind_opens_whole_and_goes_on_learning)
{
    for (int kind = 0; kind < FIRST_RELEASE_KINDS; kind++) {
        saew_model *model = open_whole(kind_name(kind), ".model");
        const struct model_status before = status_of(model);
        for (unsigned batch = 80; batch < 2000; batch++)
            assert_ok(kind_feed(kind, model, batch, NULL));
        const struct model_status after = status_of(model);
        ck_assert_msg(after.progressive_loss < before.progressive_loss, "%s: from %g to %g",
                      kind_name(kind), before.progressive_loss, after.progressive_loss);
        saew_model_free(model);
    }
}
END_TEST

START_TEST(a_wide_model_opens_whole_and_improves)
{
    for (int examples = 0; examples < 2; examples++) {
        saew_model *model = open_whole(examples ? "wide-examples" : "wide-gradients", ".model.gz");
        const double before = wide_error(model);
        for (uint64_t done = 0; done < WIDE_ROWS; done++) {
            assert_ok(learn_wide(model, examples, WIDE_ROWS + done));
            if (done == 100 || done == 1000 || done == 5000)
                ck_assert_double_lt(wide_error(model), 1.1 * before);
        }
        ck_assert_double_lt(wide_error(model), before);
        saew_model_free(model);
    }
}
END_TEST

SUITE("format1", each_kind_opens_whole_and_goes_on_learning, a_wide_model_opens_whole_and_improves)
