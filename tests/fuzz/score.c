/* libFuzzer target for libsaew-records. The input is a JSON table. It settles a schema, and is then
 * scored twice by that schema, which must give the same both times. */
#include <stdio.h>
#include <stdlib.h>

#include "clients/records/saew-records.h"

int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size);

int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size)
{
    const saew_table table = {.json = (const char *)data, .length = size};
    const saew_encoding *encoding = NULL;
    saew_encode(&encoding, &table, NULL, NULL, 0, NULL);
    char *export = NULL;
    const int length = asprintf(&export,
                                "{\"loss\": \"logistic\", \"intercept\": 0, \"layout\": %s, "
                                "\"weights\": {\"a\": 1, \"a=b\": 2, \"a.0\": 3}}",
                                encoding && *encoding->schema ? encoding->schema : "{}");
    saew_encoding_free(encoding);
    saew_scorer *scorer = NULL;
    if (length < 0 || saew_scorer_new(&scorer, export, (size_t)length, NULL))
        abort();
    double sums[2] = {0};
    for (int turn = 0; turn < 2; turn++) {
        const saew_scores *scores = NULL;
        saew_score(scorer, &table, SAEW_EXPLAIN, &scores, NULL);
        for (size_t row = 0; scores && row < scores->rows; row++)
            sums[turn] += scores->margin[row];
        saew_scores_free(scores);
    }
    if (sums[0] != sums[1])
        abort();
    saew_scorer_free(scorer);
    free(export);
    return 0;
}
