#include "site.h"

#include <inttypes.h>
#include <stdlib.h>
#include <time.h>

#include "base/error.h"

int site_replace(struct site *site, saew_scorer *scorer, uint64_t step, saew_error *error)
{
    struct served *next = scorer ? malloc(sizeof *next) : NULL;
    const saew_scores *none = NULL;
    if (scorer &&
        (!next || saew_score(scorer, &(saew_table){.json = "[]", .length = 2}, 0, &none, error))) {
        const int code = next ? SAEW_INVALID : error_no_memory(error);
        saew_scorer_free(scorer);
        free(next);
        return code;
    }
    if (next) {
        *next = (struct served){scorer, none->outputs, step, 1};
        saew_scores_free(none);
        site->estimates++;
        site->estimate_time = (uint64_t)time(NULL);
    }
    pthread_mutex_lock(&site->lock);
    struct served *last = site->served;
    site->served = next;
    pthread_mutex_unlock(&site->lock);
    served_release(last);
    return SAEW_OK;
}

struct served *site_take(struct site *site)
{
    pthread_mutex_lock(&site->lock);
    struct served *served = site->served;
    if (served)
        served->users++;
    pthread_mutex_unlock(&site->lock);
    return served;
}

void served_release(struct served *served)
{
    if (!served || --served->users)
        return;
    saew_scorer_free(served->scorer);
    free(served);
}

static void print_head(FILE *out, const char *name, const char *type, const char *help)
{
    fprintf(out, "# HELP saew_serve_%s %s\n# TYPE saew_serve_%s %s\n", name, help, name, type);
}

void site_print_metrics(struct site *site, FILE *out)
{
    struct served *served = site_take(site);
    const struct {
        const char *name, *type, *help;
        double value;
    } metrics[] = {
        {"ready", "gauge", "Whether there is an estimate to answer with.", served != NULL},
        {"connected", "gauge", "Whether the daemon is there; 1 for an export.",
         site->connected || !site->subscribes},
        {"step", "gauge", "Examples that the estimate has learned; 0 for an export.",
         served ? (double)served->step : 0},
        {"estimate_timestamp_seconds", "gauge", "When the estimate came.",
         (double)site->estimate_time},
        {"estimates_total", "counter", "Estimates taken into use.", (double)site->estimates},
        {"predictions_total", "counter", "Records answered.", (double)site->predictions},
        {"warnings_total", "counter", "Answers with a warning, such as of an unseen category.",
         (double)site->doubts},
        {"scoring_seconds_total", "counter", "Time spent on reading records and answering them.",
         (double)site->nanoseconds / 1e9},
    };
    served_release(served);
    for (size_t place = 0; place < sizeof metrics / sizeof *metrics; place++) {
        print_head(out, metrics[place].name, metrics[place].type, metrics[place].help);
        fprintf(out, "saew_serve_%s{model=\"%s\"} %.15g\n", metrics[place].name, site->model,
                metrics[place].value);
    }
    print_head(out, "responses_total", "counter", "Responses, by their status.");
    for (int status = 0; status < SITE_STATUSES; status++)
        if (site->responses[status] || status == 200 || status == 400)
            fprintf(out, "saew_serve_responses_total{model=\"%s\",code=\"%d\"} %" PRIu64 "\n",
                    site->model, status, (uint64_t)site->responses[status]);
}
