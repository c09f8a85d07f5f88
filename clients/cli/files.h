/* What the commands that read data files share. */
#ifndef CLI_FILES_H
#define CLI_FILES_H

#include "clients/read/reader.h"
#include "command.h"

/* The readers' flags as an option group. main() fills it in with file_options_init(). */
extern option_spec file_options[];
void file_options_init(void);

/* The choices made with those flags and with --loss. The reader's notes go to standard error. */
struct reader_options file_options_given(const arguments *given);

/* The part of the file read so far, for progress_show(). */
double file_fraction(struct reader_counts counts);

/* Says how many rows were skipped or had no label, if any. */
void file_note_left_out(struct reader_counts counts);

/* To be called before standard input is read, so that the wait for a terminal is explained. */
void file_note_terminal(void);

#endif
