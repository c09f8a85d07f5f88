#include "model/saved_options.h"

#include "model/options.h"

enum {
    LONGEST_WORD = 64
};

/* The name of an option or of a choice. */
struct word {
    char text[LONGEST_WORD + 1];
};

static void save_word(const char *text, struct archive *archive)
{
    uint32_t length = (uint32_t)strlen(text);
    archive_u32(archive, &length, 1);
    archive_bytes(archive, (char *)text, length);
}

static struct word load_word(struct archive *archive)
{
    struct word word = {""};
    uint32_t length = 0;
    archive_u32(archive, &length, 1);
    if (archive_require(archive, length <= LONGEST_WORD, "a name in its options is too long"))
        archive_bytes(archive, word.text, length);
    return word;
}

void settings_save(const struct settings *settings, struct archive *archive)
{
    uint32_t slots = (uint32_t)settings->slots;
    archive_u32(archive, &slots, 1);
    for (const struct model_option *option = MODEL_OPTIONS; option->name; option++) {
        save_word(option->name, archive);
        if (option_is_vector(option)) {
            uint32_t size = (uint32_t)option_vector(option, settings)->size;
            archive_u32(archive, &size, 1);
            archive_sparse(archive, option_vector(option, settings), size, slots);
        } else if (option->type == SETTING_CHOICE) {
            save_word(option->choice((size_t)option_get(option, settings)), archive);
        } else {
            archive_f64(archive, &(double){option_get(option, settings)}, 1);
        }
    }
    save_word("", archive);
}

static void load_number(const struct model_option *option, struct settings *settings,
                        struct archive *archive)
{
    double number = 0;
    archive_f64(archive, &number, 1);
    const bool valid = number == option->fallback || option_in_range(option, number);
    if (archive_require(archive, valid, "an option is out of range"))
        option_set(option, settings, number);
}

static void set_choice(const struct model_option *option, const char *name,
                       struct settings *settings, struct archive *archive)
{
    size_t place = 0;
    if (choices_find(option->choice, name, &place))
        option_set(option, settings, (double)place);
    else
        archive_too_new(archive, option->name, quotable(name));
}

static void load_slot_count(struct settings *settings, size_t slots, struct archive *archive)
{
    uint32_t count = 0;
    archive_u32(archive, &count, 1);
    if (archive_require(archive, count <= slots, "its options list more features than it has"))
        settings->slots = count;
}

static void load_tagged(struct settings *settings, size_t slots, struct archive *archive)
{
    load_slot_count(settings, slots, archive);
    for (struct word name = load_word(archive); name.text[0]; name = load_word(archive)) {
        const struct model_option *option = option_named(name.text);
        if (!option) {
            archive_too_new(archive, "option", quotable(name.text));
        } else if (option_is_vector(option)) {
            uint32_t size = 0;
            archive_u32(archive, &size, 1);
            archive_sparse(archive, option_vector(option, settings), size, settings->slots);
        } else if (option->type == SETTING_CHOICE) {
            const struct word choice = load_word(archive);
            set_choice(option, choice.text, settings, archive);
        } else {
            load_number(option, settings, archive);
        }
    }
}

/* Format 1 has these options, by position. */
static void load_format_1(struct settings *settings, size_t slots, struct archive *archive)
{
    static const char *const LOSS[] = {"squared", "logistic", "quantile"};
    static const char *const SCHEDULE[] = {"auto", "fixed", "confidence", "grid"};
    static const char *const NUMBER[] = {
        "tau",           "max_nonzero",    "dimension", "radius",          "alpha", "exponent",
        "length_factor", "gradient_bound", "delta",     "start_intercept", "layer", "window"};
    uint32_t chosen[2];
    archive_u32(archive, chosen, 2);
    const bool known =
        chosen[0] < sizeof LOSS / sizeof *LOSS && chosen[1] < sizeof SCHEDULE / sizeof *SCHEDULE;
    if (!archive_require(archive, known, "an option is out of range"))
        return;
    set_choice(option_named("loss"), LOSS[chosen[0]], settings, archive);
    set_choice(option_named("schedule"), SCHEDULE[chosen[1]], settings, archive);
    for (size_t k = 0; k < sizeof NUMBER / sizeof *NUMBER; k++)
        load_number(option_named(NUMBER[k]), settings, archive);

    uint32_t kept = 0, started = 0;
    load_slot_count(settings, slots, archive);
    archive_u32(archive, &kept, 1);
    archive_u32(archive, &started, 1);
    if (!archive_require(archive, kept <= settings->slots, "it keeps more features than it has"))
        return;
    if (!sparse_reserve(&settings->keep, kept)) {
        archive_no_memory(archive);
        return;
    }
    settings->keep.size = kept;
    archive_slots(archive, settings->keep.slot.bytes, kept, settings->slots);
    archive_sparse(archive, &settings->start, started, settings->slots);
}

void settings_load(struct settings *settings, size_t slots, struct archive *archive)
{
    *settings = settings_defaults();
    if (archive_format(archive) == 1)
        load_format_1(settings, slots, archive);
    else
        load_tagged(settings, slots, archive);
}
