/* One model of each kind that the library can save, and a stream to feed it. */
#ifndef TESTS_MODEL_KINDS_H
#define TESTS_MODEL_KINDS_H

#include "model/host.h"

enum {
    KINDS = 10,
    FIRST_RELEASE_KINDS = 8,
    KIND_FEATURES = 12
};

const char *kind_name(int kind);
int kind_new(int kind, saew_model **model, saew_error *error);

/* Learns batch `batch` of the kind's stream, in one call. Later batches bring new features. */
int kind_feed(int kind, saew_model *model, unsigned batch, saew_error *error);

#endif
