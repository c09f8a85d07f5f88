#include <glob.h>
#include <stdio.h>
#include <stdlib.h>
#include <xxhash.h>

#include "base/sections.h"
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
    uint64_t checksum = saved.bytes[8] > 2 ? saved.bytes[8] : 0;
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
        ck_assert_msg(status_of(model).progressive_loss < 1.1 * loss, "%s: %g after %g",
                      kind_name(kind), status_of(model).progressive_loss, loss);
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
    saved.bytes[8] = ARCHIVE_FORMAT + 1;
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
    for (int kind = 0; kind < KINDS; kind++) {
        char pattern[4096];
        glob_t found = {0};
        snprintf(pattern, sizeof pattern, "%s/*/%s.model", FIXTURES, kind_name(kind));
        ck_assert(glob(pattern, 0, NULL, &found) == 0 || kind >= FIRST_RELEASE_KINDS);
        for (size_t i = 0; i < found.gl_pathc; i++) {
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
}
END_TEST

static saew_model *open_first_release(const char *name)
{
    saew_model *model = NULL;
    saved.size = move_file(FIXTURES "/0.1.0/", name, "r", saved.bytes, sizeof saved.bytes);
    assert_ok(load(&model, &saved, NULL));
    return model;
}

/* Format 1 has twelve numbers by position, so each gets a value of its own here. */
START_TEST(format_1_keeps_every_option)
{
    const size_t numbers_at = HEADER + 4 + 8 + KIND_FEATURES * sizeof(uint64_t) + 8;
    const double numbers[] = {0.25, 4, 30, 5, 6, 7, 8, 9, 0.125, -10, 0, 11};
    saew_model_free(open_first_release("fixed.model"));
    saved.bytes[numbers_at - 8] = 2; /* quantile */
    memcpy(saved.bytes + numbers_at, numbers, sizeof numbers);
    seal();
    const saew_vector start = {.size = 1, .value = VALUES(0.25), .index = INDICES(0)};
    const saew_vector keep = {.size = 1, .index = INDICES(2)};
    for (int format = 1; format <= ARCHIVE_FORMAT; format += ARCHIVE_FORMAT - 1) {
        saew_model *model = NULL;
        ck_assert_uint_eq(saved.bytes[8], format);
        assert_ok(load(&model, &saved, NULL));
        assert_ok(model_same_options(
            model,
            OPTIONS(TEXT("loss", "quantile"), TEXT("schedule", "fixed"), NUMBER("tau", 0.25),
                    NUMBER("max_nonzero", 4), NUMBER("dimension", 30), NUMBER("radius", 5),
                    NUMBER("alpha", 6), NUMBER("exponent", 7), NUMBER("length_factor", 8),
                    NUMBER("gradient_bound", 9), NUMBER("delta", 0.125),
                    NUMBER("start_intercept", -10), NUMBER("layer", 0), NUMBER("window", 11),
                    VECTOR("start", &start), VECTOR("keep", &keep)),
            NULL));
        save(model, &saved);
        saew_model_free(model);
    }
}
END_TEST

/* The learner section is the last chunk with a payload, in a model this small. */
static uint64_t hash_of_learner(void)
{
    const size_t start = seal() + sizeof(uint64_t) + FRAME + sizeof(uint32_t);
    return XXH3_64bits(saved.bytes + start, saved.size - FRAME - sizeof(uint64_t) - start);
}

START_TEST(format_1_keeps_the_learner)
{
    const char *names[] = {"fixed.model", "confidence.model"};
    for (size_t i = 0; i < COUNT(names); i++) {
        saew_model *model = open_first_release(names[i]);
        const uint64_t before = hash_of_learner();
        save(model, &saved);
        ck_assert_uint_eq(hash_of_learner(), before);
        saew_model_free(model);
    }
}
END_TEST

static unsigned char *saved_word(const char *word)
{
    unsigned char *found = memmem(saved.bytes, saved.size, word, strlen(word));
    ck_assert_ptr_nonnull(found);
    return found;
}

START_TEST(an_absent_option_has_its_default_and_an_unknown_one_is_refused)
{
    saew_model *model = create(OPTIONS(NUMBER("window", 7)));
    save(model, &saved);
    saew_model_free(model);

    unsigned char *entry = saved_word("window") - sizeof(uint32_t);
    const uint32_t length = sizeof(uint32_t) + strlen("window") + sizeof(double);
    uint32_t chunk = 0;
    saved.size -= length;
    memmove(entry, entry + length, (size_t)(saved.bytes + saved.size - entry));
    memcpy(&chunk, saved.bytes + HEADER, sizeof chunk);
    chunk -= length;
    memcpy(saved.bytes + HEADER, &chunk, sizeof chunk);
    seal();
    assert_ok(load(&model, &saved, NULL));
    assert_ok(model_same_options(model, NULL, 0, NULL));
    saew_model_free(model);

    *saved_word("delta") = 'c';
    seal();
    assert_refused(load(&model, &saved, &error), SAEW_STORAGE, "has no option \"celta\"");
    *saved_word("squared") = 'z';
    seal();
    assert_refused(load(&model, &saved, &error), SAEW_STORAGE, "has no loss \"zquared\"");
}
END_TEST

SUITE("save", format_1_keeps_every_option, format_1_keeps_the_learner,
      an_absent_option_has_its_default_and_an_unknown_one_is_refused,
      a_loaded_model_goes_on_bit_for_bit, a_model_of_many_chunks_comes_back_whole,
      another_layout_starts_from_the_estimate, any_damage_is_refused, a_failed_write_is_reported,
      the_models_of_every_release_open)
