/* A sheet is the columns of a CSV or JSON Lines file. A format passes each cell to sheet_cell,
 * first over the sample, from which sheet_settle decides what each column holds, and then over the
 * whole file. */
#ifndef READ_SHEET_H
#define READ_SHEET_H

#include "format.h"

enum role {
    ROLE_FEATURE,
    ROLE_TARGET,
    ROLE_WEIGHT,
    ROLE_TASK,
    ROLE_IGNORED,
};

enum kind {
    KIND_UNKNOWN, /* no value has been seen yet */
    KIND_NUMBER,
    KIND_DATE,
    KIND_CATEGORY,
};

/* Which way to read 1,234 and 01/02/2024. The first way is a decimal point, or the day first. */
enum way {
    WAY_FIRST,
    WAY_SECOND,
    WAY_UNKNOWN,
};

extern const char *const decimal_names[2];
extern const char *const date_order_names[2];

enum way way_named(saew_name name, const char *const names[2]);

/* What the sample showed of a column. */
struct evidence {
    uint32_t numbers;
    uint32_t quantities; /* numbers with a unit */
    uint32_t attached;   /* those whose unit touches the digits */
    uint32_t dates;
    uint32_t words;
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
    enum role role;
    enum kind kind;
    bool inherited; /* the training file has settled `kind`, `unit` and `fill` */
    bool numeric;   /* the model has a weight under its bare name, so it is no category */
    bool guessed;   /* `kind` rests on one cell after the sample */
    double fill;    /* stands in for a missing number or date */
    json_t *unit;
    json_t *spellings; /* of categories, each under its folded case */
    struct evidence evidence;
};

/* A missing cell has no text. A JSON number has `is_number`, and text only if a double
 * cannot hold its digits. */
struct cell {
    saew_name text;
    bool is_number;
    double number;
};

/* The columns that an option names: JSON objects, by name and by its folded case. */
struct column_list {
    json_t *exact;
    json_t *folded;
};

struct sheet {
    struct reader *reader;
    bool open; /* rows may bring new columns, and leave some out, as in JSON Lines */
    bool settled;
    struct column **columns;
    size_t count;
    size_t capacity;
    json_t *places; /* of the columns, by their names in this file */
    size_t first_row_columns;
    struct column *target;
    struct column spare; /* stands for any column past the limit of an open sheet */
    json_t *hints;       /* from layout.c */
    struct column_list ignored;
    struct column_list categorical;
    size_t spellings; /* of all columns */
    enum way decimal;
    enum way dates;
    bool points_are_plain; /* with nothing else to go by, 1.234 has a decimal point */
    bool noted_missing;
    struct buffer scratch[3];
};

/* Sets reader->sheet. */
int sheet_new(struct reader *reader, bool open, saew_error *error);
void sheet_free(struct sheet *sheet);

struct column *sheet_find(const struct sheet *sheet, saew_name name);

/* Finds the column, or adds it. */
int sheet_column(struct sheet *sheet, saew_name name, struct column **column, saew_error *error);

int sheet_cell(struct sheet *sheet, struct column *column, struct cell cell, saew_error *error);

/* Runs the format over the sample, and then gives each column its role and its kind. */
int sheet_settle(struct sheet *sheet, saew_error *error);

/* The last step of sheet_settle, in infer.c. */
int sheet_infer_kinds(struct sheet *sheet, saew_error *error);

/* Says that the column `wanted`, which `whose` asks for, is not there, and lists those that are. */
int sheet_refuse_absent(struct sheet *sheet, const char *whose, saew_name wanted,
                        saew_error *error);

#endif
