#include "ensemble/selector.h"

/* The leads, in standard errors, at which a new refit is published and at which it gives way. The
 * gap between them keeps the published weights from flapping. */
struct bar {
    double take_over, give_way;
};

/* A refit that has seen all the rows only has to be ahead. Once the stream has outgrown the window,
 * SAEW has seen more, and a lead that could be luck is not enough. */
static const struct bar COMPLETE_BAR = {0, -2};
static const struct bar PARTIAL_BAR = {2, 0.5};

/* A lead that is looked at after every row must be larger, or luck would reach it in the end. */
static const double CLEAR_LEAD = 3;

enum {
    FIRST_REFIT_ROWS = 64,

    /* Refits come as the rows double, or quadruple once a refit takes a noticeable time. */
    CHEAP_WINDOW_BYTES = 640 << 10,
    CHEAP_GROWTH = 2,
    DEAR_GROWTH = 4,

    /* On a steady stream, one full window is as good as the next. Refits are then this many windows
     * apart, which keeps their cost to a fraction of the learning's. Sorted rows are not steady. */
    STEADY_WINDOWS = 32,
    SORTED_WINDOWS = 4,

    /* After this many windows, a sound SAEW is out of reach of a refit on one. */
    LONG_STREAM_WINDOWS = 4,

    /* The tracker's contest is not close when it matters, so one row in this many is enough. */
    ROWS_PER_TRACKER_LOSS = 7,
};

/* Evidence fades over the rows that the window holds, or this many if that is more. */
static const double SHORTEST_MEMORY = 256;

void referee_init(struct referee *referee, const struct settings *settings,
                  const struct stream *stream, const struct window *window)
{
    *referee = (struct referee){settings, stream, window, .due_at = FIRST_REFIT_ROWS};
}

static struct bar current_bar(const struct referee *referee)
{
    return referee->refit_is_complete ? COMPLETE_BAR : PARTIAL_BAR;
}

static bool window_is_complete(const struct referee *referee, uint64_t rows_seen)
{
    return rows_seen < 2 * (uint64_t)referee->window->rows;
}

static void update_lead(struct referee *referee)
{
    if (!window_is_complete(referee, referee->stream->rows))
        referee->refit_is_complete = false;

    const double lead = contest_lead(&referee->contest);
    if (!referee->refit_leads) {
        referee->refit_leads = lead > CLEAR_LEAD;
    } else if (lead < current_bar(referee).give_way) {
        /* The truth may have moved: refit again once the window holds only rows from after this. */
        const uint64_t renewed = referee->stream->rows + referee->window->rows;
        referee->due_at = renewed < referee->due_at ? renewed : referee->due_at;
        referee->refit_leads = false;
    }
}

void referee_compare(struct referee *referee, const struct rivals *margin, double label,
                     double weight)
{
    const bool tracker_counts = referee->stream->rows % ROWS_PER_TRACKER_LOSS == 0;
    if (referee->window->rows == 0 || !(tracker_counts || referee->has_refit))
        return;
    const struct loss loss = referee->settings->loss;
    const double estimate_loss = loss_value(loss, margin->estimate, label);
    const double fading = 1 / (SHORTEST_MEMORY + (double)referee->window->rows);
    if (tracker_counts)
        contest_add(&referee->tracker_contest, estimate_loss,
                    loss_value(loss, margin->best_tracker, label), weight,
                    1 - ROWS_PER_TRACKER_LOSS * fading);
    if (referee->has_refit) {
        contest_add(&referee->contest, estimate_loss, loss_value(loss, margin->refit, label),
                    weight, 1 - fading);
        update_lead(referee);
    }
}

static uint64_t next_due(const struct referee *referee, uint64_t rows_seen)
{
    const struct window *window = referee->window;
    const bool is_sorted = stream_may_be_sorted(referee->stream, referee->settings->loss);
    const bool is_full = window->rows < referee->stream->rows;
    if (is_full)
        return rows_seen + FIRST_REFIT_ROWS +
               (uint64_t)window->rows * (is_sorted ? SORTED_WINDOWS : STEADY_WINDOWS);

    const uint64_t growth = window->bytes < CHEAP_WINDOW_BYTES ? CHEAP_GROWTH : DEAR_GROWTH;
    const uint64_t due = rows_seen * growth;
    return due > FIRST_REFIT_ROWS ? due : FIRST_REFIT_ROWS;
}

void referee_receive(struct referee *referee, const struct verdict *verdict, bool started)
{
    referee->refits++;
    referee->due_at = next_due(referee, verdict->rows_seen);
    if (!verdict->fitted)
        return;
    referee->has_refit = true;
    referee->refit_is_complete = !started && window_is_complete(referee, verdict->rows_seen);

    /* The held-out rows are few, so a refit inherits the lead of the one that it replaces. */
    struct contest *contest = &referee->contest;
    const bool inherits = referee->refit_leads && contest->gain > 0;
    contest->gain = verdict->gain + (inherits ? contest->gain : 0);
    contest->squares = verdict->squares + (inherits ? contest->squares : 0);
    referee->refit_leads = contest_lead(contest) > current_bar(referee).take_over;
}

/* On sorted rows, recent loss favours whatever predicts the last label, and only the refit has seen
 * the labels in their true shares. */
bool referee_publishes_refit(const struct referee *referee)
{
    return referee->has_refit &&
           (referee->refit_leads || stream_is_sorted(referee->stream, referee->settings->loss));
}

bool referee_refit_is_due(const struct referee *referee)
{
    return referee->window->rows > 0 && referee->stream->rows >= referee->due_at;
}

/* Before the end, a refit only improves the predictions, which the trackers make nearly as well. */
bool referee_refit_pays(const struct referee *referee, bool rows_are_over)
{
    const struct window *window = referee->window;
    const bool is_cheap = window->bytes < CHEAP_WINDOW_BYTES;
    if (!rows_are_over)
        return is_cheap && referee_refit_is_due(referee);
    const bool is_long = referee->stream->rows / LONG_STREAM_WINDOWS >= window->rows;
    const bool saew_is_sound = contest_lead(&referee->tracker_contest) < -PARTIAL_BAR.take_over &&
                               !referee->refit_leads &&
                               !stream_is_sorted(referee->stream, referee->settings->loss);
    return window->rows > 0 && (is_cheap || !is_long || !saew_is_sound);
}

void referee_transfer(struct referee *referee, struct archive *archive)
{
    archive_u64(archive, &referee->refits, 1);
    archive_u64(archive, &referee->due_at, 1);
    archive_flag(archive, &referee->has_refit);
    archive_flag(archive, &referee->refit_is_complete);
    archive_flag(archive, &referee->refit_leads);
    contest_transfer(&referee->contest, archive);
    contest_transfer(&referee->tracker_contest, archive);
}
