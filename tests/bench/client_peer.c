/* The C client's side of python_client.py: feeds the rows of a file, and prints the seconds taken.
 *
 * Usage: client_peer ENDPOINT MODEL FILE BATCH
 * The file holds 8-byte words: the number of rows, then a CSR matrix's indptr, index and value,
 * then y. */
#include <fcntl.h>
#include <stdio.h>
#include <stdlib.h>
#include <sys/mman.h>
#include <sys/stat.h>
#include <uv.h>

#include "clients/client/saew-client.h"

static saew_examples rows_in(const uint64_t *words)
{
    size_t rows = words[0];
    const uint64_t *indptr = words + 1;
    const uint64_t *index = indptr + rows + 1;
    size_t size = indptr[rows];
    const double *value = (const double *)(index + size);
    saew_vector entries = {.size = size, .index = index, .value = value};
    return (saew_examples){.x = {.rows = rows, .indptr = indptr, .entries = entries},
                           .y = value + size};
}

/* A call for each batch, as in Python, so that encoding overlaps with learning. */
static int feed(saew_client *client, saew_examples rows, size_t batch, saew_error *error)
{
    int code = SAEW_OK;
    for (size_t left = rows.x.rows; !code && left > 0; left -= rows.x.rows) {
        rows.x.rows = left < batch ? left : batch;
        code = saew_client_examples(client, &rows, error);
        rows.x.indptr += rows.x.rows;
        rows.y += rows.x.rows;
    }
    return code;
}

int main(int argc, char **argv)
{
    struct stat file;
    int descriptor = argc == 5 ? open(argv[3], O_RDONLY) : -1;
    if (descriptor < 0 || fstat(descriptor, &file)) {
        fputs("usage: client_peer ENDPOINT MODEL FILE BATCH\n", stderr);
        return 2;
    }
    void *words = mmap(NULL, file.st_size, PROT_READ, MAP_PRIVATE | MAP_POPULATE, descriptor, 0);
    if (words == MAP_FAILED) {
        perror(argv[3]);
        return 1;
    }
    saew_examples examples = rows_in(words);
    saew_option batch = {.name = "batch", .number = strtod(argv[4], NULL)};
    saew_client *client = NULL;
    saew_error error;

    uint64_t start = uv_hrtime();
    int failed = saew_client_new(&client, argv[1], argv[2], &batch, 1, &error) ||
                 feed(client, examples, (size_t)batch.number, &error) ||
                 saew_client_flush(client, &error);
    if (failed)
        fprintf(stderr, "%s\n", error.message);
    else
        printf("%f\n", (double)(uv_hrtime() - start) / 1e9);
    saew_client_free(client);
    return failed;
}
