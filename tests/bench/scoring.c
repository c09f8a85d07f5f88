/* The programs behind scoring.py.
 *
 *   scoring EXPORT RECORDS   scores each line by itself, and prints the seconds that one takes
 *   scoring PORT             is an HTTP server like that of `saew serve`, which does nothing */
#include <microhttpd.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <time.h>
#include <unistd.h>
#include <uv.h>

#include "clients/records/saew-records.h"

static char *read_whole(const char *path)
{
    FILE *file = fopen(path, "re");
    char *text = NULL;
    size_t room = 0;
    if (!file || getdelim(&text, &room, '\0', file) < 0)
        exit(EXIT_FAILURE);
    fclose(file);
    return text;
}

static int score_lines(char *export, char *records)
{
    saew_scorer *scorer = NULL;
    saew_error error;
    int code = saew_scorer_new(&scorer, export, strlen(export), &error);
    const clock_t start = clock();
    double count = 0;
    for (const char *line = records, *end; !code && (end = strchr(line, '\n')); line = end + 1) {
        const saew_table table = {.json = line, .length = (size_t)(end - line)};
        const saew_scores *scores = NULL;
        code = saew_score(scorer, &table, 0, &scores, &error);
        saew_scores_free(scores);
        count++;
    }
    if (code)
        fprintf(stderr, "%s\n", error.message);
    printf("%g\n", (double)(clock() - start) / CLOCKS_PER_SEC / count);
    saew_scorer_free(scorer);
    free(export);
    free(records);
    return code;
}

static enum MHD_Result answer(void *response, struct MHD_Connection *connection, const char *url,
                              const char *method, const char *version, const char *piece,
                              size_t *size, void **state)
{
    (void)url, (void)method, (void)version, (void)piece;
    if (*state && !*size)
        return MHD_queue_response(connection, MHD_HTTP_OK, response);
    *state = response;
    *size = 0;
    return MHD_YES;
}

int main(int argc, char **argv)
{
    if (argc != 2)
        return argc == 3 ? score_lines(read_whole(argv[1]), read_whole(argv[2])) : EXIT_FAILURE;
    static char body[] = "{\"predictions\":[0]}";
    struct sockaddr_in address;
    uv_ip4_addr("127.0.0.1", (int)strtol(argv[1], NULL, 10), &address);
    struct MHD_Response *response =
        MHD_create_response_from_buffer(strlen(body), body, MHD_RESPMEM_PERSISTENT);
    if (!MHD_start_daemon(MHD_USE_EPOLL_INTERNAL_THREAD, 0, NULL, NULL, answer, response,
                          MHD_OPTION_SOCK_ADDR, &address, MHD_OPTION_END))
        return EXIT_FAILURE;
    fputs("serving\n", stderr);
    return pause();
}
