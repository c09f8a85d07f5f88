#include "model/budget.h"

#include <float.h>

#include "base/error.h"
#include "ensemble/window.h"

enum {
    /* Arrays' spare room, scratch space and the learners' fixed parts add about this part. */
    OVERHEAD_PART = 4,
    /* Features leave the window what it needs, up to this part of the budget. */
    WINDOW_PART = 3,
    /* Slots cannot be given back, so a model with late labels keeps this part for waiting rows. */
    WAITING_PART = 2,

    /* A class has a learner of its own, and makes every slot dearer. Slots cannot be given back, so
     * features leave this part of the budget for the classes to come. */
    CLASS_BYTES = 256 << 10,
    LATE_CLASSES_PART = 4,

    /* A feature with a weight stays however long it is silent. But the largest weights may hold
     * only this part of the slots so, or features that have gone for good would shut out the new
     * ones. */
    PINNED_PART = 4,
    EXPONENTS = FLT_MAX_EXP - FLT_MIN_EXP + 1,

    /* Measured as resident memory: a learner's sample of gradients grows with their width, and its
     * active set with the features, each up to its most. */
    SAMPLED_BYTES = 24 << 10,
    SAMPLED_MOST = 256,
    ACTIVE_BYTES = 6 << 10,
    ACTIVE_MOST = 512,
    IDLE_BYTES = 16 << 10, /* of a model that has had no input */

    SLICE_EVICTIONS = 8,
    SLICE_VISITS = 4096,
};

static size_t less(size_t bytes, size_t taken)
{
    return bytes > taken ? bytes - taken : 0;
}

static struct window *window_of(const struct engine *engine)
{
    return engine->row_learner ? engine->row_learner->window : NULL;
}

static size_t slot_bytes(const struct engine *engine)
{
    return (engine->row_learner ? engine->row_learner->slot_bytes : AFFINE_SLOT_BYTES) +
           MAP_SLOT_BYTES + EVICTOR_SLOT_BYTES + (window_of(engine) ? sizeof(uint64_t) : 0);
}

static size_t feature_bytes(const saew_model *model, const struct engine *engine)
{
    return model->table.count * slot_bytes(engine) + model->table.names.held +
           model->classes.count * CLASS_BYTES;
}

static size_t learned_bytes(const saew_model *model)
{
    const struct window *window = window_of(&model->engine);
    return feature_bytes(model, &model->engine) + (window ? window->bytes : 0);
}

size_t model_footprint(const saew_model *model)
{
    return sizeof *model + model->schema_length + waiting_bytes(&model->waiting) +
           learned_bytes(model) + learned_bytes(model) / OVERHEAD_PART;
}

size_t budget_for_waiting(const saew_model *model)
{
    return model->settings.label_wait > 0 ? model_budget(model) / WAITING_PART : 0;
}

size_t model_working_memory(const saew_model *model, size_t width)
{
    if (model->engine.input == INPUT_NONE && model->pending.kind == PENDING_NOTHING)
        return IDLE_BYTES;
    const size_t each =
        (width < SAMPLED_MOST ? width : SAMPLED_MOST) * SAMPLED_BYTES +
        (model->table.count < ACTIVE_MOST ? model->table.count : ACTIVE_MOST) * ACTIVE_BYTES;
    return model_has_classes(model) ? model->classes.count * each : CLASS_BYTES + each;
}

size_t model_crossing_memory(const saew_model *model, const saew_matrix *x)
{
    size_t products = 0;
    for (size_t row = 0; model->crosses.count && row < x->rows; row++) {
        const size_t width = x->indptr ? x->indptr[row + 1] - x->indptr[row] : x->columns;
        const size_t pairs = width * (width + 1) / 2;
        products += pairs < model->crosses.count ? pairs : model->crosses.count;
    }
    return products * (sizeof(uint32_t) + sizeof(double));
}

/* For the features and the window. A budget that has fallen only stops them from growing. */
void budget_begin(saew_model *model)
{
    const size_t fixed = sizeof *model + model->schema_length + budget_for_waiting(model);
    const size_t usable = less(model_budget(model), fixed) / (OVERHEAD_PART + 1) * OVERHEAD_PART;
    model->pending.usable = usable > learned_bytes(model) ? usable : learned_bytes(model);
}

int budget_check_classes(const saew_model *model, const struct engine *engine, saew_error *error)
{
    const size_t added = model->classes.count - model->class_count;
    const size_t each =
        engine->row_learner->slot_bytes / (model->class_count ? model->class_count : 1);
    if (!added ||
        feature_bytes(model, engine) + added * each * model->table.count <= model->pending.usable)
        return SAEW_OK;
    return error_set(error, SAEW_LIMIT,
                     "%zu classes would pass the " MODEL_BUDGET_WORDS " of %zu bytes",
                     model->classes.count, model_budget(model));
}

struct table_room budget_room(saew_model *model, const struct engine *engine)
{
    const size_t usable = model->pending.usable;
    const size_t wanted = window_of(engine) ? window_full_bytes(window_of(engine)) : 0;
    const size_t for_window = wanted < usable / WINDOW_PART ? wanted : usable / WINDOW_PART;
    const size_t for_classes = model_has_classes(model)
                                   ? model->classes.count * CLASS_BYTES + usable / LATE_CLASSES_PART
                                   : 0;
    return (struct table_room){
        .slots = model->limits.coordinates,
        .name_bytes = model->limits.name_bytes,
        .evictor = &model->evictor,
        .bytes = less(usable, for_window + for_classes),
        .slot_bytes = slot_bytes(engine),
    };
}

int budget_settle(saew_model *model, struct engine *engine, size_t widest, saew_error *error)
{
    if (model->evictor.pending.left_out && widest > model->table.count)
        return error_set(error, SAEW_LIMIT,
                         "a row of %zu values would pass the " MODEL_BUDGET_WORDS
                         ": %zu bytes hold %zu features",
                         widest, model_budget(model), model->table.count);
    struct window *window = window_of(engine);
    if (!window)
        return SAEW_OK;
    const size_t features = feature_bytes(model, engine);
    window->most_bytes = model->pending.usable > features ? model->pending.usable - features : 1;
    return !model->evictor.active || window_reserve_evictions(window, model->table.count)
               ? SAEW_OK
               : error_no_memory(error);
}

size_t budget_spare_slots(saew_model *model)
{
    enum {
        USUAL_NAME_BYTES = 64
    };
    budget_begin(model);
    const struct table_room room = budget_room(model, &model->engine);
    const size_t fitting = less(room.bytes, feature_bytes(model, &model->engine)) /
                           (room.slot_bytes + USUAL_NAME_BYTES);
    const size_t allowed = less(room.slots, model->table.count);
    return model->table.vacant + (fitting < allowed ? fitting : allowed);
}

/* The weights of all the vectors that may be published, counted by their power of 2. */
struct pinning {
    struct evictor *evictor;
    size_t count[EXPONENTS];
    double least; /* the size of those that are pinned */
};

static void count_weights(void *context, struct sparse weights)
{
    struct pinning *pinning = context;
    for (size_t i = 0; i < weights.size; i++)
        if (weights.value[i] != 0)
            pinning->count[ilogbf((float)fmin(fmax(fabs(weights.value[i]), FLT_MIN), FLT_MAX)) -
                           (FLT_MIN_EXP - 1)]++;
}

static void pin_weights(void *context, struct sparse weights)
{
    const struct pinning *pinning = context;
    for (size_t i = 0; i < weights.size; i++)
        if (fabs(weights.value[i]) > pinning->least)
            evictor_pin(pinning->evictor, sparse_slot(weights, i));
}

static void visit_support(struct engine *engine, weights_visitor *visit, struct pinning *pinning)
{
    double intercept = 0;
    if (engine->row_learner)
        engine->row_learner->ops->visit_support(engine->row_learner, visit, pinning);
    else
        visit(pinning, affine_estimate(&engine->affine, &intercept));
}

static void pin_support(saew_model *model)
{
    struct pinning pinning = {.evictor = &model->evictor};
    visit_support(&model->engine, count_weights, &pinning);
    size_t pinned = 0;
    for (int k = EXPONENTS - 1; k >= 0 && pinning.least == 0; k--)
        if ((pinned += pinning.count[k]) > model->table.count / PINNED_PART)
            pinning.least = ldexp(1, k + FLT_MIN_EXP);
    visit_support(&model->engine, pin_weights, &pinning);
}

void budget_commit(saew_model *model)
{
    if (!evictor_commit(&model->evictor, &model->table, slot_bytes(&model->engine)))
        return;
    for (size_t k = 0; k < model->crosses.count; k++) {
        const struct cross cross = cross_set_list(&model->crosses)[k];
        evictor_pin(&model->evictor, cross.slot);
        evictor_pin(&model->evictor, cross.left);
        evictor_pin(&model->evictor, cross.right);
    }
    pin_support(model);
}

/* The features that the options name have the first slots, and stay. */
void budget_evict(saew_model *model)
{
    struct engine *engine = &model->engine;
    for (int visits = 0, evicted = 0;
         visits < SLICE_VISITS && evicted < SLICE_EVICTIONS && evictor_is_sweeping(&model->evictor);
         visits++) {
        const uint32_t slot = evictor_step(&model->evictor, &model->table, model->settings.slots);
        if (slot == MAP_ABSENT)
            continue;
        evicted++;
        cross_set_forget(&model->crosses, slot);
        if (engine->row_learner)
            engine->row_learner->ops->free_slot(engine->row_learner, slot);
        else
            affine_free_slot(&engine->affine, slot);
    }
}
