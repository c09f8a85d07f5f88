/* libsaew-records through its public header. */
#include <math.h>
#include <pthread.h>

#include "cases.h"
#include "clients/records/saew-records.h"
#include "clients/records/text/text.h"

/* Its schema leaves open all that a schema can: the decimal mark, the order of dates, a column's
 * kind, and which keys there are. */
static const char export[] =
    "{\"loss\": \"squared\", \"intercept\": 1, \"factors\": {\"n*e\": [\"n\", \"e\"]},"
    " \"weights\": {\"n\": 2, \"c=Köln\": 3, \"d\": 0.5, \"e\": 7, \"e=x\": 11, \"n*e\": 13},"
    " \"layout\": {\"rules\": 2, \"columns\": ["
    "{\"name\": \"n\", \"type\": \"number\", \"required\": true, \"fill\": 4},"
    "{\"name\": \"c\", \"type\": \"category\", \"values\": [\"Köln\"], \"checksums\": []},"
    "{\"name\": \"d\", \"type\": \"date\"}, {\"name\": \"e\", \"type\": \"empty\"}]}}";

static const char *const records[] = {
    "{\"n\": 1}",
    "{\"n\": \"1,5\"}",
    "{\"n\": \"1.500\"}",
    "{\"n\": \"1,500\"}",
    "{\"N\": 3}",
    "{\"n\": 1, \"C\": \"KÖLN\"}",
    "{\"n\": 1, \"c\": \"Bonn\", \"C\": \"Köln\"}",
    "{\"n\": null, \"c\": \"köln\"}",
    "{\"n\": 1, \"d\": \"13/01/1970\"}",
    "{\"n\": 1, \"d\": \"01/13/1970\"}",
    "{\"n\": 1, \"d\": \"01/02/1970\"}",
    "{\"n\": 2, \"e\": 5}",
    "{\"n\": 2, \"e\": \"x\"}",
    "{\"n\": 2, \"e\": null}",
    "{\"n\": 2, \"new\": {\"key\": [1, \"a\"]}}",
    "{\"n\": 2, \"c=Köln\": 1}",
    "{\"c\": \"Köln\"}",
    "{\"n\": \"many\"}",
};
static const double expected[COUNT(records)] = {3, 4,   4,   NAN, 7, 6, 3, 12,  9,
                                                9, NAN, 170, 16,  5, 5, 8, NAN, NAN};

static saew_scorer *new_scorer(void)
{
    saew_scorer *scorer = NULL;
    saew_error error = {0};
    ck_assert_msg(!saew_scorer_new(&scorer, export, strlen(export), &error), "%s", error.message);
    return scorer;
}

static bool scores_as_expected(saew_scorer *scorer, int place)
{
    const saew_table table = {.json = records[place], .length = strlen(records[place])};
    const saew_scores *scores = NULL;
    if (saew_score(scorer, &table, SAEW_EXPLAIN, &scores, NULL))
        return isnan(expected[place]);
    double sum = scores->base[0];
    for (size_t at = 0; at < scores->term_start[1]; at++)
        sum += scores->terms[at].contribution;
    const bool right = scores->prediction[0] == expected[place] && sum == expected[place];
    saew_scores_free(scores);
    return right;
}

START_TEST(no_record_bears_on_the_next)
{
    for (int next = 0; next < COUNT(records); next++) {
        saew_scorer *scorer = new_scorer();
        ck_assert_msg(scores_as_expected(scorer, _i), "%s", records[_i]);
        ck_assert_msg(scores_as_expected(scorer, next), "%s after %s", records[next], records[_i]);
        saew_scorer_free(scorer);
    }
}
END_TEST

static void *score_many(void *scorer)
{
    for (int turn = 0; turn < 2000; turn++)
        if (!scores_as_expected(scorer, (turn * turn + turn / 7) % COUNT(records)))
            return NULL;
    return scorer;
}

START_TEST(threads_share_a_scorer)
{
    saew_scorer *scorer = new_scorer();
    pthread_t threads[4];
    for (int place = 0; place < COUNT(threads); place++)
        ck_assert(!pthread_create(&threads[place], NULL, score_many, scorer));
    for (int place = 0; place < COUNT(threads); place++) {
        void *result = NULL;
        ck_assert(!pthread_join(threads[place], &result) && result);
    }
    const saew_scores *scores = NULL;
    const saew_table table = {.json = records[0], .length = strlen(records[0])};
    ck_assert(!saew_score(scorer, &table, SAEW_EXPLAIN, &scores, NULL));
    saew_scorer_free(scorer);
    ck_assert(text_equals(scores->terms[0].feature, text_of("n")));
    saew_scores_free(scores);
}
END_TEST

void add_scorer_tests(Suite *suite)
{
    TCase *group = add_group(suite, "scorer");
    tcase_add_loop_test(group, no_record_bears_on_the_next, 0, COUNT(records));
    tcase_add_test(group, threads_share_a_scorer);
}
