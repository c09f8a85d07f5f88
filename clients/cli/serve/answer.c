#include "answer.h"

#include "clients/records/text/text.h"

/* What JSON cannot hold is null. */
static json_t *json_of_real(double value)
{
    json_t *real = json_real(value);
    return real ? real : json_null();
}

/* These two take over `value`. If they fail they release the whole, and return NULL. */
static json_t *with_item(json_t *list, json_t *value)
{
    if (!json_array_append_new(list, value))
        return list;
    json_decref(list);
    return NULL;
}

static json_t *with_member(json_t *object, saew_name key, json_t *value)
{
    if (!json_object_setn_new_nocheck(object, key.text, key.length, value))
        return object;
    json_decref(object);
    return NULL;
}

typedef json_t *describe_output(const saew_scores *scores, size_t row, size_t output);

static json_t *probability_of(const saew_scores *scores, size_t row, size_t output)
{
    return json_of_real(scores->probability[row * scores->outputs + output]);
}

static json_t *explanation_of(const saew_scores *scores, size_t row, size_t output)
{
    json_t *contributions = json_object();
    for (size_t at = scores->term_start[row]; at < scores->term_start[row + 1]; at++)
        if (scores->terms[at].output == output)
            contributions = with_member(contributions, scores->terms[at].feature,
                                        json_of_real(scores->terms[at].contribution));
    const size_t place = row * scores->outputs + output;
    return json_pack("{sososo}", "margin", json_of_real(scores->margin[place]), "base",
                     json_of_real(scores->base[place]), "contributions", contributions);
}

/* A list with an item for each row, which for many classes is an object by class. */
static json_t *by_row(const saew_scores *scores, describe_output *describe)
{
    json_t *rows = json_array();
    for (size_t row = 0; row < scores->rows && rows; row++) {
        json_t *item = scores->classes ? json_object() : describe(scores, row, 0);
        for (size_t output = 0; scores->classes && output < scores->outputs; output++)
            item = with_member(item, scores->classes[output], describe(scores, row, output));
        rows = with_item(rows, item);
    }
    return rows;
}

json_t *answer_of(const saew_scores *scores)
{
    json_t *predictions = json_array();
    for (size_t row = 0; row < scores->rows; row++) {
        const double prediction = scores->prediction[row];
        predictions = with_item(predictions, scores->classes
                                                 ? json_of_text(scores->classes[(size_t)prediction])
                                                 : json_of_real(prediction));
    }
    json_t *answer = with_member(json_object(), text_of("predictions"), predictions);
    if (scores->classes)
        answer = with_member(answer, text_of("probabilities"), by_row(scores, probability_of));
    if (scores->term_start)
        answer = with_member(answer, text_of("explanations"), by_row(scores, explanation_of));
    return answer;
}
