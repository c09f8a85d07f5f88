/* The columns of a CSV or JSON Lines file, and what is known of each. */
#ifndef RECORDS_COLUMN_H
#define RECORDS_COLUMN_H

#include "base/map.h"
#include "categories.h"
#include "cell.h"
#include "clients/records/row/parser.h"
#include "clients/records/text/words.h"

enum column_role {
    COLUMN_FEATURE,
    COLUMN_TARGET,
    COLUMN_WEIGHT,
    COLUMN_COUNT,
    COLUMN_OFFSET, /* this and the next two are read for predicting too */
    COLUMN_EXPOSURE,
    COLUMN_TASK,
    COLUMN_ID,
    COLUMN_TIME,
    COLUMN_IGNORED,
};

/* The option and the schema's key that give a column this role, or NULL for the other roles. */
static inline const char *role_name(enum column_role role)
{
    static const char *const NAMES[COLUMN_IGNORED + 1] = {
        [COLUMN_TARGET] = "target", [COLUMN_WEIGHT] = "weight",     [COLUMN_COUNT] = "count",
        [COLUMN_OFFSET] = "offset", [COLUMN_EXPOSURE] = "exposure",
    };
    return NAMES[role];
}

/* A schema is published, so its fill values average at least this many cells. */
#define FILL_FEWEST_VALUES 10

/* What the sample showed of a column. */
struct evidence {
    uint32_t rows;               /* that have the column */
    uint32_t cells;              /* that are filled */
    uint32_t compared, distinct; /* the first of those, and their different values */
    size_t bytes, spaces;
    uint32_t numbers;
    uint32_t quantities; /* numbers with a unit */
    uint32_t attached;   /* those whose unit touches the digits */
    uint32_t dates;
    uint32_t words;
    uint32_t coded;                   /* words with a digit in them */
    uint32_t padded;                  /* whole numbers with a leading zero */
    size_t least_digits, most_digits; /* of the cells that are digits alone */
    double least, most;
    bool has_fraction; /* some number with no unit is not a whole one */
    bool mixed_units;
    bool fractional;          /* some quantity is not a whole number */
    uint32_t number_votes[2]; /* cells that can be read in only that way */
    uint32_t date_votes[2];
    double sums[2]; /* of the numbers, read in each way */
    double day_sums[2];
    json_t *word_counts;
};

struct column {
    json_t *name;
    uint64_t place;
    struct column *follower; /* the one that was asked for next, the last time */
    enum column_role role;
    enum kind kind;
    bool inherited;       /* the training file has settled `kind`, `unit` and `fill` */
    bool numeric;         /* the model has a weight under its bare name, so it is no category */
    bool guessed;         /* `kind` rests on one cell after the sample */
    bool chosen;          /* `kind` is the user's choice */
    bool extra;           /* it is left out because training had no such column */
    bool required;        /* no row may leave it out */
    bool warned;          /* of one of its cells */
    uint64_t last_line;   /* that had it, where rows may leave columns out */
    source_set sources;   /* of crosses, that it is part of */
    double fill;          /* stands in for a missing number or date */
    uint32_t fill_values; /* that it averages, up to FILL_FEWEST_VALUES, which settles it */
    json_t *unit;
    struct categories categories;
    struct evidence evidence;
};

/* The columns that an option names: JSON objects, by name and by its folded case. */
struct column_list {
    json_t *exact;
    json_t *folded;
};

struct columns {
    struct parser *parser;
    bool extensible;   /* rows may bring new columns, and leave some out, as in JSON Lines */
    bool settled;      /* the sample has been read, and each column has its role and kind */
    struct map names;  /* as this file spells them; a name's slot is its column's place */
    struct block list; /* behind `at` */
    struct column **at;
    size_t count;
    struct column *latest; /* that columns_add() has found */
    size_t first_row_columns;
    struct column *target;
    unsigned needed_roles;   /* a bit for each role that every row must have a cell of */
    struct column untracked; /* stands for any key past the most that are remembered */
    json_t *hints;           /* see schema.c */
    struct column_list ignored;
    struct column_list categorical;
    struct column_list texts;
    json_t *missing; /* the user's words for no value, in folded case; NULL for the usual ones */
    struct speller speller;
    struct words words;
    struct map sampled; /* a checksum of each value that a column's evidence has counted */
    size_t rows;        /* of the sample */
    size_t required, required_met; /* columns, and those of them that `met_line` has */
    uint64_t met_line;
    size_t warnings;
    bool has_header;
    char separator;
    enum way decimal;
    enum way dates;
    bool points_are_plain; /* with nothing else to go by, 1.234 has a decimal point */
    bool noted_missing;
    struct buffer scratch[3];
};

struct column *column_find(const struct columns *columns, saew_name name);

/* Says that the column `wanted`, which `whose` asks for, is not there, and lists those that are. */
int column_refuse_absent(struct columns *columns, const char *whose, saew_name wanted,
                         saew_error *error);

/* A warning about one column. A file gets only the first few. */
void column_warn(struct columns *columns, const char *format, ...)
    __attribute__((format(printf, 2, 3)));

/* cell_is_missing(), or else by the words of --missing. */
bool column_is_missing(struct columns *columns, saew_name text, enum kind kind);

/* Replaces `text` by the first spelling that its category had in the column. */
int column_spell_category(struct columns *columns, struct column *column, saew_name *text,
                          saew_error *error);

#endif
