/* The lines of a file or a pipe, with gzip undone, in UTF-8.
 *
 * An input starts out sampling: it ends after the first mebibyte or so, and can be read again and
 * again from the top, until input_end_sample. */
#ifndef READ_INPUT_H
#define READ_INPUT_H

#include <iconv.h>
#include <zlib.h>

#include "clients/records/text/text.h"

enum {
    LINE_LIMIT = 16 << 20,
    INPUT_CHUNK = 64 << 10,
};

struct input {
    int descriptor;
    uint64_t size;
    uint64_t bytes_read;

    bool sniffed;
    bool compressed;
    bool inside_member;
    z_stream stream;
    unsigned char raw[INPUT_CHUNK];

    const char *encoding; /* NULL for UTF-8, which needs no decoder */
    iconv_t decoder;
    struct buffer undecoded;
    bool undecodable; /* `undecoded` starts with what is no character */

    struct buffer text;
    size_t start; /* of the next line in `text` */
    uint64_t line;
    bool after_return;
    bool peeking; /* the text before `start` is still needed */
    bool ended;

    bool sampling;
    bool live;
    uint64_t wanted_lines; /* a live sample waits for this many lines, however long they take */
    int64_t sample_deadline;
    bool impatient; /* set by the caller: give no line rather than wait for one */
    bool paused;    /* why there was no line */
};

int input_open(struct input *input, const char *path, const char *encoding, bool live,
               saew_error *error);
void input_close(struct input *input);

/* `line` has no line end, and is valid until the next call; its text is NULL at the end. A line
 * that is not UTF-8 is consumed, and gives SAEW_MALFORMED. */
int input_line(struct input *input, saew_name *line, saew_error *error);

/* The next line that is not empty, which stays to be read; of length 0 if there is none. The line
 * that was read last may move, but stays as far before `start` as it was. */
int input_peek(struct input *input, saew_name *line, saew_error *error);

/* Whether nothing is left but line ends and the characters of `filler`. */
int input_is_exhausted(struct input *input, const char *filler, bool *exhausted, saew_error *error);

void input_rewind(struct input *input);
void input_end_sample(struct input *input);

/* Undoes input_end_sample, if no line has been read since. */
void input_resume_sample(struct input *input);

#endif
