#include "options.h"

#define AT(field) offsetof(struct reader_options, field)

const struct reader_flag reader_flags[] = {
    {"format", "NAME", "svmlight, csv, vw or jsonl (default: by the file's ending or content)",
     AT(format)},
    {"target", "COLUMN", "the labels (default: \"target\", \"label\" or \"y\", else the last)",
     AT(target)},
    {"weight", "COLUMN", "the rows' weights, of which only the ratios matter", AT(weight)},
    {"count", "COLUMN", "how many rows each row stands for", AT(count)},
    {"offset", "COLUMN", "added to each row's margin", AT(offset)},
    {"exposure", "COLUMN", "poisson, gamma: what each row's mean is in proportion to",
     AT(exposure)},
    {"ignore", "A,B", "columns, or Vowpal Wabbit namespaces, to leave out", AT(ignore)},
    {"categorical", "A,B", "columns to read as categories, even if they look like numbers",
     AT(categorical)},
    {"positive", "LABEL", "which of two labels is 1", AT(positive)},
    {"separator", "CHAR", "between CSV cells: a character, tab or space (default: found)",
     AT(separator)},
    {"decimal", "MARK", "point or comma, where 1,234 could be either", AT(decimal)},
    {"dates", "ORDER", "dmy or mdy, where 01/02/2024 could be either", AT(dates)},
    {"header-line", "N", "the line of the CSV's column names; 0 for none (default: found)",
     AT(header_line)},
    {"like", "FILE", "read columns and labels as they are read in this training file", AT(like)},
    {"skip-bad-rows", NULL, "count bad rows and go on, rather than stop", AT(skip_bad_rows)},
    {NULL, NULL, NULL, 0},
};
