#include "kinds.h"

#include "tests/support/random.h"

static const struct {
    const char *name, *schedule, *loss;
    bool examples, named, intercept, layer;
} KIND[KINDS] = {
    {.name = "auto", .schedule = "auto", .loss = "squared", .layer = true},
    {.name = "auto-intercept",
     .schedule = "auto",
     .loss = "squared",
     .named = true,
     .intercept = true,
     .layer = true},
    {.name = "fixed", .schedule = "fixed", .loss = "squared", .layer = true},
    {.name = "confidence",
     .schedule = "confidence",
     .loss = "squared",
     .named = true,
     .intercept = true,
     .layer = true},
    {.name = "auto-examples",
     .schedule = "auto",
     .loss = "logistic",
     .examples = true,
     .intercept = true},
    {.name = "fixed-examples",
     .schedule = "fixed",
     .loss = "quantile",
     .examples = true,
     .named = true,
     .intercept = true},
    {.name = "layer",
     .schedule = "auto",
     .loss = "squared",
     .examples = true,
     .named = true,
     .intercept = true,
     .layer = true},
    {.name = "grid",
     .schedule = "grid",
     .loss = "squared",
     .examples = true,
     .intercept = true,
     .layer = true},
    {.name = "poisson",
     .schedule = "auto",
     .loss = "poisson",
     .examples = true,
     .intercept = true,
     .layer = true},
    {.name = "multinomial",
     .schedule = "auto",
     .loss = "multinomial",
     .examples = true,
     .named = true,
     .intercept = true,
     .layer = true},
};

static const uint64_t INDEX[KIND_FEATURES] = {0,         1, 2, 900, 7, 1ULL << 40,
                                              INT64_MAX, 3, 4, 5,   6, 8};
static const saew_name NAMES[KIND_FEATURES] = {{"a", 1}, {"größe", 7}, {"c", 1}, {"d", 1},
                                               {"e", 1}, {"f=1", 3},   {"g", 1}, {"h", 1},
                                               {"i", 1}, {"j", 1},     {"k", 1}, {"l", 1}};
static const double TRUTH[KIND_FEATURES] = {0.4, -0.3, [5] = 0.2};

const char *kind_name(int kind)
{
    return KIND[kind].name;
}

static saew_vector features(int kind, size_t first, size_t size, const double *value)
{
    return KIND[kind].named ? (saew_vector){size, value, NULL, NAMES + first}
                            : (saew_vector){size, value, INDEX + first, NULL};
}

static bool has_loss(int kind, const char *loss)
{
    return strcmp(KIND[kind].loss, loss) == 0;
}

int kind_new(int kind, saew_model **model, saew_error *error)
{
    const saew_vector start = features(kind, 0, 1, (const double[]){0.25});
    const saew_vector keep = features(kind, 2, 1, NULL);
    const saew_option options[] = {
        {.name = "schedule", .text = KIND[kind].schedule},
        {.name = "loss", .text = KIND[kind].loss},
        {.name = "layer", .number = KIND[kind].layer},
        {.name = "max_nonzero", .number = 4},
        {.name = "window", .number = 100},
        {.name = "keep", .vector = &keep},
        {.name = "start", .vector = &start},
    };
    const size_t count = sizeof options / sizeof *options - has_loss(kind, "multinomial");
    return model_new(model, options, count, 1000, MODEL_DEFAULT_LIMITS, error);
}

static double draw(uint64_t *seed, double *x, size_t size)
{
    double y = 0.1 + 0.1 * random_normal(seed);
    for (size_t j = 0; j < size; j++) {
        x[j] = random_normal(seed);
        y += TRUTH[j] * x[j];
    }
    return y;
}

static int feed_rows(int kind, saew_model *model, uint64_t seed, size_t size, saew_error *error)
{
    enum {
        ROWS = 3
    };
    double x[ROWS * KIND_FEATURES];
    double y[ROWS];
    uint64_t index[ROWS * KIND_FEATURES];
    saew_name name[ROWS * KIND_FEATURES];
    for (size_t row = 0; row < ROWS; row++) {
        y[row] = draw(&seed, x + row * size, size);
        if (has_loss(kind, "logistic"))
            y[row] = y[row] > 0;
        if (has_loss(kind, "poisson"))
            y[row] = floor(exp(y[row]));
        if (has_loss(kind, "multinomial"))
            y[row] = (y[row] > -0.2) + (y[row] > 0.3);
        memcpy(index + row * size, INDEX, size * sizeof *index);
        memcpy(name + row * size, NAMES, size * sizeof *name);
    }
    const saew_vector entries = {ROWS * size, x, KIND[kind].named ? NULL : index,
                                 KIND[kind].named ? name : NULL};
    const saew_examples rows = {{ROWS, size, NULL, entries}, y, (const double[]){1, 2, 0.5}};
    const saew_extras extras = {.offset = (const double[]){0, 0.5, -1},
                                .count = (const double[]){1, 1, 3}};
    return saew_model_examples_with(model, &rows, has_loss(kind, "poisson") ? &extras : NULL, NULL,
                                    error);
}

int kind_feed(int kind, saew_model *model, unsigned batch, saew_error *error)
{
    uint64_t seed = batch;
    const size_t size = batch / 4 + 4 < KIND_FEATURES ? batch / 4 + 4 : KIND_FEATURES;
    if (KIND[kind].examples)
        return feed_rows(kind, model, seed, size, error);
    double x[KIND_FEATURES];
    double slope = 2 * (model_point_intercept(model) - draw(&seed, x, size));
    const saew_vector row = features(kind, 0, size, x);
    saew_vector point;
    int code = saew_model_point(model, &row, &point, error);
    if (code)
        return code;
    for (size_t j = 0; j < size; j++)
        slope += 2 * point.value[j] * x[j];
    for (size_t j = 0; j < size; j++)
        x[j] *= slope;
    code = model_prepare_gradient(model, &row, KIND[kind].intercept ? &slope : NULL, 1,
                                  saew_model_version(model), slope * slope / 4, error);
    if (!code)
        model_commit(model, NULL);
    return code;
}
