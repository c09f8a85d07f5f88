#include "screen.h"

#include <inttypes.h>
#include <sys/ioctl.h>
#include <unistd.h>

#include "clients/cli/connection.h"
#include "clients/cli/output.h"
#include "clients/cli/weight_table.h"

enum {
    USUAL_HEIGHT = 24,
    HEADING_LINES = 4, /* a model's two, its table's one, and the empty one after its weights */
    LEAST_WEIGHTS = 3,
};

/* The rate is taken over at least this many seconds, so that it can be read. */
static const double rate_interval = 1;

static double field_real(const json_t *object, const char *key)
{
    return json_number_value(json_object_get(object, key));
}

int screen_update(json_t *screen, json_t *estimate, saew_error *error)
{
    const char *model = field_text(estimate, "model");
    json_object_set(estimate, "meter", json_object_get(json_object_get(screen, model), "meter"));
    return json_object_set_new(screen, model, estimate) ? error_no_memory(error) : SAEW_OK;
}

/* Examples a second. The meter holds the last reading. */
static double measure_rate(json_t *estimate)
{
    const json_t *meter = json_object_get(estimate, "meter");
    const double now = seconds_now();
    const double seconds = now - field_real(meter, "time");
    if (meter && seconds < rate_interval)
        return field_real(meter, "rate");
    const double step = field_real(estimate, "step");
    const double rate = meter ? fmax(step - field_real(meter, "step"), 0) / seconds : 0;
    json_object_set_new(estimate, "meter",
                        json_pack("{sf sf sf}", "time", now, "step", step, "rate", rate));
    return rate;
}

static void draw_heading(json_t *estimate)
{
    const char *model = field_text(estimate, "model");
    const char *loss = field_text(estimate, "loss");
    fputs("\033[1m", stdout);
    print_text(stdout, model, strlen(model));
    printf("\033[0m%s   %" PRIu64 " examples   %.0f a second   session %" PRIu64 END_LINE,
           json_object_get(estimate, "dropped") ? " (dropped)" : "", field_count(estimate, "step"),
           measure_rate(estimate), field_count(estimate, "session"));
    if (json_object_get(estimate, "recent_loss")) {
        print_text(stdout, loss, strlen(loss));
        printf(" loss %.5g   ", field_real(estimate, "recent_loss"));
    }
    printf("radius %.3g   support %zu   %s" END_LINE, field_real(estimate, "radius"),
           json_object_size(json_object_get(estimate, "weights")), export_summary(estimate).text);
}

int screen_draw(json_t *screen, bool connected, saew_error *error)
{
    struct winsize window = {0};
    ioctl(STDOUT_FILENO, TIOCGWINSZ, &window);
    const size_t height = window.ws_row ? window.ws_row : USUAL_HEIGHT;
    /* The footer and the cursor take a line each. */
    const size_t lines = height > 2 + HEADING_LINES + 1 ? height - 2 : HEADING_LINES + 1;
    const size_t models = json_object_size(screen);
    const size_t fitting = lines / (HEADING_LINES + LEAST_WEIGHTS);
    const size_t shown = models <= fitting ? models : fitting + !fitting;
    /* Wrapping is off while a frame is drawn, so that a long line cannot make it scroll. */
    fputs("\033[H\033[?7l", stdout);
    int code = SAEW_OK;
    void *at = json_object_iter(screen);
    for (size_t i = 0; !code && i < shown; i++, at = json_object_iter_next(screen, at)) {
        json_t *estimate = json_object_iter_value(at);
        draw_heading(estimate);
        code = weight_table_draw(estimate, lines / shown - HEADING_LINES, error);
        fputs(END_LINE, stdout);
    }
    if (shown < models)
        printf("No room for %zu more model%s. ", models - shown, plural(models - shown));
    if (!connected || !models)
        fputs(connected ? "Waiting for a model. " : "Waiting for the daemon. ", stdout);
    fputs("Ctrl-C ends this." END_LINE "\033[J\033[?7h", stdout);
    return code ? code : output_flush(error);
}
