#include "input.h"

#include <errno.h>
#include <fcntl.h>
#include <inttypes.h>
#include <poll.h>
#include <sys/stat.h>
#include <time.h>
#include <unistd.h>
#include <unistr.h>

#include "base/error.h"

enum {
    /* The sample is SAMPLE_BYTES long, or longer if it needs that to hold SAMPLE_LINES. */
    SAMPLE_BYTES = 1 << 20,
    SAMPLE_LINES = 200,
    SAMPLE_PATIENCE_MS = 1000,
    GZIP_WINDOW = 16 + MAX_WBITS,
    GZIP_MAGIC_LENGTH = 2,
};

int input_open(struct input *input, const char *path, const char *encoding, bool live,
               saew_error *error)
{
    input->descriptor = strcmp(path, "-") == 0 ? fcntl(STDIN_FILENO, F_DUPFD_CLOEXEC, 0)
                                               : open(path, O_RDONLY | O_CLOEXEC);
    struct stat status;
    if (input->descriptor < 0 || fstat(input->descriptor, &status) != 0)
        return error_set(error, SAEW_STORAGE, "%s", strerror(errno));
    input->size = S_ISREG(status.st_mode) ? (uint64_t)status.st_size : 0;
    input->live = live && !S_ISREG(status.st_mode);
    if (encoding) {
        input->decoder = iconv_open("UTF-8", encoding);
        if ((intptr_t)input->decoder == -1)
            return error_set(error, SAEW_INVALID,
                             "--encoding %s is not known; `iconv --list` prints those that are",
                             encoding);
        input->encoding = encoding;
    }
    input->sampling = true;
    input->wanted_lines = 1;
    if (!buffer_grow(&input->text, INPUT_CHUNK + 1))
        return error_no_memory(error);
    input->text.bytes[0] = '\0';
    return SAEW_OK;
}

void input_close(struct input *input)
{
    if (input->descriptor >= 0)
        close(input->descriptor);
    if (input->compressed)
        inflateEnd(&input->stream);
    if (input->encoding)
        iconv_close(input->decoder);
    buffer_free(&input->undecoded);
    buffer_free(&input->text);
}

static int64_t milliseconds(void)
{
    struct timespec now;
    clock_gettime(CLOCK_MONOTONIC, &now);
    return (int64_t)now.tv_sec * 1000 + now.tv_nsec / 1000000;
}

/* How long to wait for more bytes, as poll takes it. */
static int patience(struct input *input)
{
    if (!input->live)
        return -1;
    if (!input->sampling)
        return input->impatient ? 0 : -1;
    if (input->line < input->wanted_lines)
        return -1;
    if (!input->sample_deadline)
        input->sample_deadline = milliseconds() + SAMPLE_PATIENCE_MS;
    const int64_t left = input->sample_deadline - milliseconds();
    return left > 0 ? (int)left : 0;
}

/* Adds to the raw bytes at hand, or sets `paused` or `ended`. */
static int read_raw(struct input *input, saew_error *error)
{
    z_stream *stream = &input->stream;
    struct pollfd wanted = {.fd = input->descriptor, .events = POLLIN};
    const int ready = poll(&wanted, 1, patience(input));
    input->paused = ready == 0;
    if (input->paused)
        return SAEW_OK;
    const ssize_t count = ready < 0 ? -1
                                    : read(input->descriptor, input->raw + stream->avail_in,
                                           sizeof input->raw - stream->avail_in);
    if (count < 0 && errno == EINTR)
        return error_set(error, SAEW_CANCELLED, "interrupted");
    if (count < 0)
        return error_set(error, SAEW_STORAGE, "%s", strerror(errno));
    if (count == 0 && input->inside_member)
        return error_set(error, SAEW_STORAGE, "the gzip data is cut short; get the whole file");
    input->ended = count == 0;
    input->bytes_read += (uint64_t)count;
    stream->next_in = input->raw;
    stream->avail_in += (unsigned)count;
    return SAEW_OK;
}

static int sniff_gzip(struct input *input, saew_error *error)
{
    while (input->stream.avail_in < GZIP_MAGIC_LENGTH && !input->ended) {
        const int code = read_raw(input, error);
        if (code)
            return code;
    }
    input->sniffed = true;
    if (input->raw[0] != 0x1f || input->raw[1] != 0x8b)
        return SAEW_OK;
    if (inflateInit2(&input->stream, GZIP_WINDOW) != Z_OK)
        return error_no_memory(error);
    input->compressed = true;
    return SAEW_OK;
}

/* zlib's gzread would wait for a full buffer, and so hold back the rows of a slow pipe. */
static int inflate_raw(struct input *input, struct buffer *into, saew_error *error)
{
    z_stream *stream = &input->stream;
    /* Tapes and block devices pad the last member with zeros. */
    for (; !input->inside_member && stream->avail_in && !*stream->next_in; stream->avail_in--)
        stream->next_in++;
    if (!input->inside_member && !stream->avail_in)
        return SAEW_OK;
    stream->next_out = (unsigned char *)into->bytes + into->length;
    stream->avail_out = INPUT_CHUNK;
    const int status = inflate(stream, Z_NO_FLUSH);
    if (status != Z_OK && status != Z_STREAM_END && status != Z_BUF_ERROR)
        return error_set(error, SAEW_STORAGE, "the gzip data is damaged (%s)",
                         stream->msg ? stream->msg : zError(status));
    into->length += INPUT_CHUNK - stream->avail_out;
    input->inside_member = status != Z_STREAM_END;
    if (status == Z_STREAM_END)
        inflateReset(stream);
    return SAEW_OK;
}

/* Moves the whole characters at hand into `text`. A fault is told once those before it are read. */
static int decode(struct input *input, saew_error *error)
{
    struct buffer *from = &input->undecoded;
    char *in = from->bytes;
    int fault = E2BIG;
    while (fault == E2BIG) {
        if (!buffer_grow(&input->text, INPUT_CHUNK + 1))
            return error_no_memory(error);
        char *out = input->text.bytes + input->text.length;
        size_t room = INPUT_CHUNK;
        fault = iconv(input->decoder, &in, &from->length, &out, &room) == (size_t)-1 ? errno : 0;
        /* Some encodings hold back a letter until they know that no accent follows it. */
        if (!fault && input->ended && iconv(input->decoder, NULL, NULL, &out, &room) == (size_t)-1)
            fault = errno;
        input->text.length += INPUT_CHUNK - room;
    }
    memmove(from->bytes, in, from->length);
    input->undecodable = fault == EILSEQ || (fault && input->ended);
    input->ended &= !input->undecodable;
    return SAEW_OK;
}

/* Tries to add to `text`, which always has a NUL after its end. */
static int fill(struct input *input, saew_error *error)
{
    struct buffer *text = &input->text;
    if (!input->sampling && !input->peeking && input->start) {
        text->length -= input->start;
        memmove(text->bytes, text->bytes + input->start, text->length + 1);
        input->start = 0;
    }
    if (input->undecodable)
        return error_set(error, SAEW_INVALID, "line %" PRIu64 " is not %s text (--encoding)",
                         input->line + 1, input->encoding);
    struct buffer *into = input->encoding ? &input->undecoded : text;
    if (!buffer_grow(into, INPUT_CHUNK + 1))
        return error_no_memory(error);
    const bool held_back = input->inside_member && input->stream.avail_out == 0;
    int code = input->sniffed ? SAEW_OK : sniff_gzip(input, error);
    if (!code && !input->stream.avail_in && !held_back && !input->ended)
        code = read_raw(input, error);
    if (code || input->paused)
        return code;
    if (!input->compressed) {
        buffer_append(into, (saew_name){(const char *)input->raw, input->stream.avail_in});
        input->stream.avail_in = 0;
    } else if (!input->ended) {
        code = inflate_raw(input, into, error);
    }
    if (!code && input->encoding)
        code = decode(input, error);
    text->bytes[text->length] = '\0';
    return code;
}

/* Finds how long the next line is, unless the input pauses first. */
static int measure_line(struct input *input, size_t *length, bool *has_nul, saew_error *error)
{
    for (;;) {
        if (input->after_return && input->start < input->text.length) {
            input->start += input->text.bytes[input->start] == '\n';
            input->after_return = false;
        }
        const char *start = input->text.bytes + input->start;
        *length += strcspn(start + *length, "\r\n");
        if (*length > LINE_LIMIT) {
            input->line++;
            return error_set(error, SAEW_LIMIT, "the line is longer than the limit of %d MiB",
                             LINE_LIMIT >> 20);
        }
        if (input->start + *length < input->text.length) {
            if (start[*length] != '\0')
                return SAEW_OK;
            *has_nul = true;
            ++*length;
            continue;
        }
        if (input->ended)
            return SAEW_OK;
        const int code = fill(input, error);
        if (code || input->paused)
            return code;
    }
}

static bool is_sample_full(const struct input *input)
{
    return input->start >= (input->line >= SAMPLE_LINES ? SAMPLE_BYTES : LINE_LIMIT);
}

int input_line(struct input *input, saew_name *line, saew_error *error)
{
    *line = (saew_name){0};
    input->paused = false;
    if (input->sampling && is_sample_full(input))
        return SAEW_OK;
    size_t length = 0;
    bool has_nul = false;
    const int code = measure_line(input, &length, &has_nul, error);
    if (code || input->paused || input->start == input->text.length)
        return code;
    *line = (saew_name){input->text.bytes + input->start, length};
    input->line++;
    input->after_return = line->text[length] == '\r';
    input->start += length + (line->text[length] != '\0');
    if (!text_is_ascii(*line)) {
        text_take_prefix(line, "\ufeff");
        if (u8_check((const uint8_t *)line->text, line->length))
            return error_set(error, SAEW_MALFORMED,
                             "this is not UTF-8 text; say what it is with --encoding, such as "
                             "windows-1252 or utf-16");
    }
    if (has_nul)
        return error_set(error, SAEW_MALFORMED,
                         "the line holds a NUL byte; if the file is text, say which with "
                         "--encoding, such as utf-16le");
    return SAEW_OK;
}

int input_peek(struct input *input, saew_name *line, saew_error *error)
{
    int code = SAEW_OK;
    input->peeking = true;
    input->impatient = false;
    for (;;) {
        const char *start = input->text.bytes + input->start;
        const char *first = start + strspn(start, "\r\n");
        *line = (saew_name){first, strcspn(first, "\r\n")};
        if (code || text_end(*line) < text_end(buffer_text(&input->text)) || input->ended ||
            input->paused || text_end(*line) - start > LINE_LIMIT)
            break;
        code = fill(input, error);
    }
    input->peeking = false;
    return code;
}

int input_is_exhausted(struct input *input, const char *filler, bool *exhausted, saew_error *error)
{
    *exhausted = false;
    for (size_t seen = 0; seen < INPUT_CHUNK && !input->paused;) {
        if (input->start + seen < input->text.length) {
            const char next = input->text.bytes[input->start + seen++];
            if (next != '\n' && next != '\r' && !strchr(filler, next))
                break;
        } else if (input->ended) {
            *exhausted = true;
            break;
        } else {
            const int code = fill(input, error);
            if (code)
                return code;
        }
    }
    return SAEW_OK;
}

void input_rewind(struct input *input)
{
    input->start = 0;
    input->line = 0;
    input->after_return = false;
}

void input_resume_sample(struct input *input)
{
    input->sampling = true;
}

void input_end_sample(struct input *input)
{
    input_rewind(input);
    input->sampling = false;
}
