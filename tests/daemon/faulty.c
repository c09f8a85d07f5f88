/* Linked into a test build of saewd, so that $SAEWD_FAULT can make it another release. */
#include <signal.h>
#include <stdlib.h>
#include <string.h>
#include <sys/prctl.h>

#include "model/host.h"
#include "saew/affine.h"

/* NOLINTBEGIN(bugprone-reserved-identifier,cert-dcl37-c,cert-dcl51-cpp): the linker's names */
uint32_t __real_model_learner(const saew_model *model);
uint32_t __wrap_model_learner(const saew_model *model);
void __real_affine_update(struct affine *affine, struct learner_gradient gradient,
                          double intercept);
void __wrap_affine_update(struct affine *affine, struct learner_gradient gradient,
                          double intercept);
bool __real_model_commit_slice(saew_model *model, double *prediction);
bool __wrap_model_commit_slice(saew_model *model, double *prediction);

static bool has_fault(const char *name)
{
    const char *faults = getenv("SAEWD_FAULT");
    return faults && strstr(faults, name);
}

uint32_t __wrap_model_learner(const saew_model *model)
{
    return __real_model_learner(model) + has_fault("layout");
}

/* A learner that takes other steps. */
void __wrap_affine_update(struct affine *affine, struct learner_gradient gradient, double intercept)
{
    __real_affine_update(affine, gradient, intercept);
    if (has_fault("steps"))
        __real_affine_update(affine, gradient, intercept);
}

/* Dies as a model learns its 1,000th example, or soon after. */
bool __wrap_model_commit_slice(saew_model *model, double *prediction)
{
    if ((has_fault("crash") || has_fault("kill")) && saew_model_step(model) >= 1000) {
        prctl(PR_SET_DUMPABLE, 0);
        raise(has_fault("kill") ? SIGKILL : SIGABRT);
    }
    return __real_model_commit_slice(model, prediction);
}
/* NOLINTEND(bugprone-reserved-identifier,cert-dcl37-c,cert-dcl51-cpp) */
