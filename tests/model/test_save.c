#include <glob.h>
#include <stdio.h>
#include <stdlib.h>
#include <xxhash.h>

#include "helpers.h"
#include "kinds.h"

/* The build gives the full path. */
#ifndef FIXTURES
#define FIXTURES "tests/model/fixtures"
#endif

enum {
    HEADER = 12,
    FRAME = 12,
    LAYOUT_BYTES = 12,
    DESCRIPTION = 4096
};
static struct saved saved;

static void feed(int kind, saew_model *model, unsigned from, unsigned to)
{
    int code = SAEW_OK;
    for (unsigned batch = from; batch < to && !code; batch++) {
        code = kind_feed(kind, model, batch, NULL);
        if (!code && model_refit_due(model))
            code = model_refit(model, NULL, NULL, NULL);
    }
    assert_ok(code);
}

static saew_model *trained(int kind, unsigned batches)
{
    saew_model *model = NULL;
    assert_ok(kind_new(kind, &model, NULL));
    feed(kind, model, 0, batches);
    return model;
}

/* What every release must keep of a saved model, as text. */
static void describe(saew_model *model, char text[DESCRIPTION])
{
    const struct model_status status = status_of(model);
    saew_vector weights;
    double intercept = 0;
    assert_ok(saew_model_estimate(model, &weights, &intercept, NULL));
    FILE *out = fmemopen(text, DESCRIPTION, "w");
    fprintf(out, "%s %s from %s\nstep %ju version %ju features %zu\nintercept %.17g\n",
            status.schedule, loss_name(status.loss.kind), status.input, (uintmax_t)status.step,
            (uintmax_t)status.version, status.features, intercept);
    for (size_t i = 0; i < weights.size; i++) {
        if (weights.name)
            fwrite(weights.name[i].text, 1, weights.name[i].length, out);
        else
            fprintf(out, "%ju", (uintmax_t)weights.index[i]);
        fprintf(out, " %.17g\n", weights.value[i]);
    }
    fclose(out);
}

/* Makes the checksums right again, from the format's documentation alone. It returns where the
 * first section's last payload ends. */
static size_t seal(void)
{
    uint64_t checksum = 0;
    size_t first_end = 0;
    uint32_t size = 0;
    for (size_t at = HEADER; at < saved.size; at += FRAME + size) {
        memcpy(&size, saved.bytes + at, sizeof size);
        checksum = XXH3_64bits_withSeed(saved.bytes + at + sizeof size, size, checksum);
        memcpy(saved.bytes + at + sizeof size + size, &checksum, sizeof checksum);
        if (!size && !first_end)
            first_end = at - sizeof checksum;
    }
    return first_end;
}

START_TEST(a_loaded_model_goes_on_bit_for_bit)
{
    const unsigned stops[] = {0, 1, 17, 300};
    for (int kind = 0; kind < KINDS; kind++) {
        saew_model *unbroken = trained(kind, 500);
        for (size_t i = 0; i < COUNT(stops); i++) {
            saew_model *model = trained(kind, stops[i]);
            save(model, &saved);
            saew_model_free(model);
            assert_ok(load(&model, &saved, NULL));
            ck_assert_uint_eq(saved.at, saved.size);
            feed(kind, model, stops[i], 500);
            ck_assert_msg(fingerprint(model) == fingerprint(unbroken), "%s, stopped at %u",
                          kind_name(kind), stops[i]);
            saew_model_free(model);
        }
        saew_model_free(unbroken);
    }
}
END_TEST

START_TEST(a_model_of_many_chunks_comes_back_whole)
{
    enum {
        SIZE = 20000
    };
    static char text[SIZE][8];
    static saew_name name[SIZE];
    static double value[SIZE];
    for (int i = 0; i < SIZE; i++) {
        name[i] = (saew_name){text[i], (size_t)snprintf(text[i], sizeof text[i], "%d", i)};
        value[i] = i % 7;
    }
    saew_model *model = create(NULL, 0);
    saew_model *loaded = NULL;
    assert_ok(saew_model_gradient(model, &(saew_vector){SIZE, value, NULL, name}, 1, 0, NULL));
    save(model, &saved);
    assert_ok(load(&loaded, &saved, NULL));
    ck_assert_uint_eq(fingerprint(loaded), fingerprint(model));
    saew_model_free(model);
    saew_model_free(loaded);
}
END_TEST

START_TEST(another_layout_starts_from_the_estimate)
{
    for (int kind = 0; kind < KINDS; kind++) {
        char before[DESCRIPTION];
        char after[DESCRIPTION];
        saew_model *model = trained(kind, 1000);
        const double loss = status_of(model).progressive_loss;
        describe(model, before);
        save(model, &saved);
        saew_model_free(model);
        saved.bytes[seal() - LAYOUT_BYTES + 3] ^= 0x40;
        seal();
        assert_ok(load(&model, &saved, NULL));
        ck_assert_uint_eq(saved.at, saved.size);
        describe(model, after);
        ck_assert_str_eq(after, before);

        /* The new learner can be saved at once, and learns on from where the old one was. */
        save(model, &saved);
        saew_model *again = NULL;
        assert_ok(load(&again, &saved, NULL));
        describe(again, after);
        ck_assert_str_eq(after, before);
        feed(kind, model, 1000, 2000);
        feed(kind, again, 1000, 2000);
        ck_assert_msg(fingerprint(model) == fingerprint(again), "%s", kind_name(kind));
        ck_assert_double_lt(status_of(model).progressive_loss, 1.1 * loss);
        saew_model_free(model);
        saew_model_free(again);
    }
}
END_TEST

START_TEST(any_damage_is_refused)
{
    saew_model *model = trained(3, 50);
    save(model, &saved);
    saew_model_free(model);
    const size_t size = saved.size;
    for (size_t at = 0; at < size; at++) {
        saved.bytes[at] ^= 1U << at % 8;
        assert_refused(load(&model, &saved, &error), SAEW_STORAGE, "saved");
        saved.bytes[at] ^= 1U << at % 8;
        saved.size = at;
        assert_refused(load(&model, &saved, &error), SAEW_STORAGE, "ends early");
        saved.size = size;
        ck_assert_ptr_null(model);
    }
    memset(saved.bytes + HEADER + 8, 0xff, 4); /* four billion features, under a right checksum */
    seal();
    assert_refused(load(&model, &saved, &error), SAEW_STORAGE, "damaged");
    saved.bytes[8] = 2;
    assert_refused(load(&model, &saved, &error), SAEW_STORAGE, "newer release");
}
END_TEST

START_TEST(a_failed_write_is_reported)
{
    saew_model *model = trained(0, 10);
    saved.size = sizeof saved.bytes - 100;
    assert_refused(saew_model_save(model, saved_write, &saved, &error), SAEW_STORAGE, "written");
    saew_model_free(model);
}
END_TEST

static size_t move_file(const char *stem, const char *ending, const char *mode, void *bytes,
                        size_t size)
{
    char path[4096];
    snprintf(path, sizeof path, "%s%s", stem, ending);
    FILE *file = fopen(path, mode);
    ck_assert_msg(file, "cannot open %s", path);
    size = *mode == 'r' ? fread(bytes, 1, size, file) : fwrite(bytes, 1, size, file);
    ck_assert_int_eq(fclose(file), 0);
    return size;
}

static void write_fixtures(const char *folder)
{
    for (int kind = 0; kind < KINDS; kind++) {
        char stem[2048];
        char text[DESCRIPTION];
        snprintf(stem, sizeof stem, "%s/%s", folder, kind_name(kind));
        saew_model *model = trained(kind, 80);
        save(model, &saved);
        describe(model, text);
        move_file(stem, ".model", "w", saved.bytes, saved.size);
        move_file(stem, ".txt", "w", text, strlen(text));
        saew_model_free(model);
    }
}

/* `make model-fixtures` stores this release's models. Those of earlier releases stay. */
START_TEST(the_models_of_every_release_open)
{
    if (getenv("SAEW_WRITE_FIXTURES"))
        write_fixtures(getenv("SAEW_WRITE_FIXTURES"));
    int opened = 0;
    for (int kind = 0; kind < KINDS; kind++) {
        char pattern[4096];
        glob_t found;
        snprintf(pattern, sizeof pattern, "%s/*/%s.model", FIXTURES, kind_name(kind));
        ck_assert_int_eq(glob(pattern, 0, NULL, &found), 0);
        for (size_t i = 0; i < found.gl_pathc; i++, opened++) {
            char wanted[DESCRIPTION] = "";
            char text[DESCRIPTION];
            *strrchr(found.gl_pathv[i], '.') = '\0';
            saved.size =
                move_file(found.gl_pathv[i], ".model", "r", saved.bytes, sizeof saved.bytes);
            move_file(found.gl_pathv[i], ".txt", "r", wanted, sizeof wanted - 1);
            saew_model *model = NULL;
            saew_error error;
            ck_assert_msg(!load(&model, &saved, &error),
                          "%s: %s (did a layout change, and not its number?)", found.gl_pathv[i],
                          error.message);
            describe(model, text);
            ck_assert_str_eq(text, wanted);
            feed(kind, model, 80, 130);
            saew_model_free(model);
        }
        globfree(&found);
    }
    ck_assert_int_ge(opened, KINDS);
}
END_TEST

SUITE("save", a_loaded_model_goes_on_bit_for_bit, a_model_of_many_chunks_comes_back_whole,
      another_layout_starts_from_the_estimate, any_damage_is_refused, a_failed_write_is_reported,
      the_models_of_every_release_open)
