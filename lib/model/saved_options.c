#include "model/saved_options.h"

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

void settings_load_number(const struct model_option *option, struct settings *settings,
                          struct archive *archive)
{
    double number = 0;
    archive_f64(archive, &number, 1);
    const bool valid = number == option->fallback || option_in_range(option, number);
    if (archive_require(archive, valid, "an option is out of range"))
        option_set(option, settings, number);
}

void settings_set_choice(const struct model_option *option, const char *name,
                         struct settings *settings, struct archive *archive)
{
    size_t place = 0;
    if (choices_find(option->choice, name, &place))
        option_set(option, settings, (double)place);
    else
        archive_too_new(archive, option->name, quotable(name));
}

void settings_load_slot_count(struct settings *settings, size_t slots, struct archive *archive)
{
    uint32_t count = 0;
    archive_u32(archive, &count, 1);
    if (archive_require(archive, count <= slots, "its options list more features than it has"))
        settings->slots = count;
}

static void load_tagged(struct settings *settings, size_t slots, struct archive *archive)
{
    settings_load_slot_count(settings, slots, archive);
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
            settings_set_choice(option, choice.text, settings, archive);
        } else {
            settings_load_number(option, settings, archive);
        }
    }
}

void settings_load(struct settings *settings, size_t slots, struct archive *archive)
{
    *settings = settings_defaults();
    if (!archive_loads_old(archive, PART_OPTIONS, settings))
        load_tagged(settings, slots, archive);
}
