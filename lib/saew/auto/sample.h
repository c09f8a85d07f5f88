/* A weighted reservoir sample of past gradients, from which the active set takes its covariance.
 * Each gradient draws a uniform key, and stays while that is below a bar. Discounting the past
 * raises the old keys. */
#ifndef SAEW_AUTO_SAMPLE_H
#define SAEW_AUTO_SAMPLE_H

#include "base/archive.h"

/* Enough gradients for the covariance of the largest active set, in 6 MB. */
enum {
    SAMPLE_GRADIENTS = 2048,
    SAMPLE_VALUES = 1 << 19,
    SAMPLE_WIDEST = SAMPLE_VALUES / 256,
};

struct sampled {
    double key;
    double centring;  /* this share of another gradient at its point takes the mean out of it */
    double curvature; /* of its row, or 0 if that is not known; only intervals use it */
    uint32_t point;   /* the low bits of the step at which its epoch began */
    uint32_t end;     /* of its values */
};

/* All zeros is empty. */
struct sample {
    size_t size;
    size_t closed; /* the gradients from before this session */
    uint64_t random;
    double bar;             /* 0 lets all in */
    struct block gradients; /* struct sampled */
    struct sparse_buffer values;
};

bool sample_reserve(struct sample *sample, size_t widest);
void sample_free(struct sample *sample);
size_t sample_memory(const struct sample *sample);

/* Draws the next gradient's key, and returns it, or 0 if the gradient is not wanted. */
double sample_draw(struct sample *sample);

/* Adds the non-zeros of a gradient, at most SAMPLE_WIDEST, times `factor`. Other gradients make way
 * if there are `most` already. */
void sample_add(struct sample *sample, struct sampled own, struct sparse gradient, double factor,
                size_t most);

struct sparse sample_gradient(const struct sample *sample, size_t place);

/* A coordinate's mean square over its mean absolute value. Where events are rare, that is half the
 * size of one, whatever their rate. */
double sample_event(const struct sample *sample, uint32_t slot);

/* Drops the gradients of this session. */
void sample_retract(struct sample *sample);

/* Centres all its gradients wholly. */
void sample_centre(struct sample *sample);

/* Ends a session: gives its gradients their centring, and multiplies them by `factor`. */
void sample_close(struct sample *sample, double centring, double factor);

void sample_discount(struct sample *sample, double discount);

/* Takes the room for the values that the loaded gradients end at, and transfers those. */
void sample_transfer_values(struct sample *sample, size_t slots, struct archive *archive);
void sample_transfer(struct sample *sample, size_t slots, struct archive *archive);

#endif
