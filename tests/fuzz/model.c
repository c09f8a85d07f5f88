/* The loader of saved models. The input is a saved model whose checksums are made right as it is
 * read, so that damage reaches the parsers. What loads is then used. */
#include <stdlib.h>
#include <xxhash.h>

#include "model/host.h"

struct source {
    const uint8_t *bytes;
    size_t size, at;
    size_t checksum_at; /* where the next one lies; at first, where one would end the header */
    uint64_t checksum;
};

static int read_sealed(void *context, void *bytes, size_t size)
{
    struct source *source = context;
    if (size > source->size - source->at)
        return -1;
    memcpy(bytes, source->bytes + source->at, size);
    /* The format follows the eight bytes of the magic number, and may seed the checksums. */
    if (source->at == 8 && source->bytes[8] > 2)
        source->checksum = source->bytes[8];
    if (source->at == source->checksum_at + sizeof source->checksum) {
        uint32_t length = 0;
        memcpy(&length, bytes, sizeof length);
        source->checksum_at = source->at + sizeof length + length;
        if (source->checksum_at <= source->size)
            source->checksum = XXH3_64bits_withSeed(source->bytes + source->at + sizeof length,
                                                    length, source->checksum);
    } else if (source->at == source->checksum_at && size == sizeof source->checksum) {
        memcpy(bytes, &source->checksum, size);
    }
    source->at += size;
    return 0;
}

static int write_nowhere(void *context, const void *bytes, size_t size)
{
    (void)context;
    (void)bytes;
    (void)size;
    return 0;
}

static void use(saew_model *model)
{
    enum {
        STEPS = 20
    };
    const double value[] = {1, -2, 0.5};
    const saew_name name[] = {{"a", 1}, {"c", 1}, {"new", 3}};
    struct model_status status;
    model_status(model, &status);
    const saew_vector row = {3, value, NULL, strcmp(status.coordinates, "name") ? NULL : name};
    const saew_examples examples = {{1, 3, NULL, row}, value, NULL};
    saew_vector got;
    double prediction = 0;
    for (int step = 0; step < STEPS; step++) {
        saew_model_estimate(model, &got, NULL, NULL);
        saew_model_point(model, NULL, &got, NULL);
        saew_model_predict(model, &examples.x, &prediction, NULL);
        saew_model_examples(model, &examples, &prediction, NULL);
        saew_model_gradient(model, &row, 1, saew_model_version(model), NULL);
    }
    saew_model_save(model, write_nowhere, NULL, NULL);
}

int LLVMFuzzerTestOneInput(const uint8_t *bytes, size_t size);

int LLVMFuzzerTestOneInput(const uint8_t *bytes, size_t size)
{
    struct source source = {.bytes = bytes, .size = size, .checksum_at = 4};
    saew_model *model = NULL;
    const int code = saew_model_load(&model, read_sealed, &source, NULL);
    if (code == SAEW_OK)
        use(model);
    else if (code != SAEW_STORAGE || model)
        abort();
    saew_model_free(model);
    return 0;
}
