#include "saew/corners.h"

#include <string.h>

/* exp() of anything lower is lost in a sum that holds a 1, and is slow to compute as it underflows.
 */
static const double NEGLIGIBLE = -700;

bool corners_reserve(struct corners *ball, size_t slots)
{
    if (!block_reserve(&ball->coordinate, slots, sizeof(struct coordinate)) ||
        !block_reserve(&ball->scratch, slots, 2 * sizeof(double)))
        return false;
    ball->reserved = slots;
    return true;
}

struct coordinate *corners_use(struct corners *ball, uint32_t slot)
{
    struct coordinate *coordinate = corners_coordinates(ball);
    for (; ball->used <= slot; ball->used++)
        coordinate[ball->used].plus = coordinate[ball->used].minus = ball->untouched;
    if (ball->dimension < ball->used)
        ball->dimension = ball->used;
    return &coordinate[slot];
}

/* Spreads radius * g_j over the scratch space's even places, and returns g . (point - centre). */
static double spread(struct corners *ball, const struct learner_gradient *gradient, double share)
{
    for (size_t i = 0; i < gradient->size; i++)
        corners_use(ball, gradient->slot ? gradient->slot[i] : (uint32_t)i);
    const struct coordinate *coordinate = corners_coordinates(ball);
    double *scratch = ball->scratch.bytes;
    memset(scratch, 0, ball->used * 2 * sizeof *scratch);
    double along = 0;
    for (size_t i = 0; i < gradient->size; i++) {
        const size_t slot = gradient->slot ? gradient->slot[i] : i;
        scratch[2 * slot] = ball->radius * share * gradient->value[i];
        along += share * gradient->value[i] * coordinate[slot].offset;
    }
    return along;
}

static double relative_weight(double log_weight, double largest)
{
    return log_weight - largest > NEGLIGIBLE ? exp(log_weight - largest) : 0;
}

void corners_update(struct corners *ball, const struct learner_gradient *gradient, double share)
{
    const double along = spread(ball, gradient, share);
    struct coordinate *coordinate = corners_coordinates(ball);
    double *scratch = ball->scratch.bytes;
    const double log_experts = log(2 * fmax((double)ball->dimension, 1));
    const double others = 2 * (double)(ball->dimension - ball->used);
    const double other = boa_expert_update(&ball->untouched, along, log_experts);

    double largest = others > 0 ? other : -INFINITY;
    for (size_t j = 0; j < ball->used; j++) {
        const double towards = scratch[2 * j];
        const double plus = boa_expert_update(&coordinate[j].plus, along - towards, log_experts);
        const double minus = boa_expert_update(&coordinate[j].minus, along + towards, log_experts);
        scratch[2 * j] = plus;
        scratch[2 * j + 1] = minus;
        largest = plus > largest ? plus : largest;
        largest = minus > largest ? minus : largest;
    }
    double total = others > 0 ? others * relative_weight(other, largest) : 0;
    for (size_t k = 0; k < 2 * ball->used; k++) {
        scratch[k] = relative_weight(scratch[k], largest);
        total += scratch[k];
    }
    for (size_t j = 0; j < ball->used; j++) {
        coordinate[j].offset_sum += (double)gradient->count * coordinate[j].offset;
        coordinate[j].offset = ball->radius / total * (scratch[2 * j] - scratch[2 * j + 1]);
    }
}

void corners_restart(struct corners *ball, double radius)
{
    struct coordinate *coordinate = corners_coordinates(ball);
    ball->radius = radius;
    ball->untouched = (struct boa_expert){0};
    for (size_t j = 0; j < ball->used; j++) {
        coordinate[j].plus = coordinate[j].minus = ball->untouched;
        coordinate[j].offset = coordinate[j].offset_sum = 0;
    }
}

void corners_free(struct corners *ball)
{
    block_free(&ball->coordinate);
    block_free(&ball->scratch);
}
