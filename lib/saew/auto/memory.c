#include "saew/auto/memory.h"

#include <math.h>

/* The recent level is that of this share of the memory, which is about two sessions. */
static const double RECENT_SHARE = 0.17;

/* A run of views with no click looks like noiseless data. So in a lull the recent level is that of
 * the first times all the rows, and while gradients keep one sign, of the second. */
static const double LULL_SPAN = 2;
static const double ONE_SIDED_SPAN = 0.4;

/* But a run so many times as long as all that came before it is no gap between events. It may be
 * the far tail of an exponential loss, and its span falls to the second. */
static const double LONGEST_GAP = 4;
static const double APPROACH_SPAN = 0.02;

/* The recent level is noisy. The memory's level is forced to follow it only beyond this factor. */
static const double LEVEL_BAND = 4;

/* Among correlated rows, the gradients of a poor point are larger and also cancel less. So while
 * the level falls, the power of the recency rises by up to the first. That begins at the second
 * inflation, since a young model of independent rows can reach a lower one. */
static const double CORRELATED_RECENCY = 3;
static const double SURELY_CORRELATED = 4;

/* An innovation is a contradiction if the root of its chi-squared is so many above that of its
 * freedom, or if one member's chi-squared is above the second. Independent rows pass that once in
 * 20 million tests. */
static const double CHANCE_ERRORS = 4;
static const double CHANCE_LARGEST = 30;

/* Correlated rows come with rare, large shocks. So those limits rise with this power of the
 * inflation. */
static const double SHOCK_POWER = 3;

/* A contradiction in one member is taken to be shared by about so many. */
static const double SHARED_BY = 5;

/* A contradiction leaves at least this share of the session, and the approach of a far intercept
 * leaves its root. */
static const double LEAST_KEPT = 0.03;

/* A session moves the usual contrast this share of the way to its own, counted as at most the
 * second. It moves the inflation's logarithm as far down, and twice as far up. */
static const double SESSION_RATE = 0.1;
static const double LARGEST_CONTRAST = 3;

/* Large innovations may only be progress. So the inflation is at most the exponential of the first
 * times the usual contrast's excess over the second, which independent rows reach by chance. */
static const double CONTRAST_SLOPE = 10;
static const double CHANCE_CONTRAST = 1.05;

/* To lower the inflation, a session needs so many gradients for each unit of it. */
static const double INFLATION_GRADIENTS = 8;

/* Each contradiction raises the inflation by this, so that a stream in bursts settles. */
static const double WARINESS = 1.5;

/* The unit and its inverse stay below this. */
static const double VAST_UNIT = 1e100;

void memory_init(struct memory *memory)
{
    *memory = (struct memory){.unit = 1, .recent = 1, .contrast = 1, .inflation = 1};
}

void memory_add(struct memory *memory, double rows, bool hit)
{
    memory->rows += rows;
    memory->hit_rows += hit ? rows : 0;
}

/* As in a Kalman filter, the variance of the past, which is one over its rows, gains the squared
 * error that the innovation shows in each direction. An innovation that has only just passed its
 * limit is partly chance, and counts from halfway there. */
static double fade_of(const struct memory *memory, const struct evidence *evidence)
{
    const double doubt = pow(memory->inflation, SHOCK_POWER);
    const double whole = evidence->whole / doubt, largest = evidence->largest / doubt;
    const double limit = pow(sqrt(evidence->freedom) + CHANCE_ERRORS, 2);
    double error = largest > CHANCE_LARGEST ? largest / SHARED_BY : 0;
    if (whole > limit)
        error = fmax(error, (whole - (limit + evidence->freedom) / 2) / evidence->freedom);
    const double sessions = memory->rows / evidence->rows;
    const double fade = 1 / (1 + error * doubt / memory->inflation * sessions);
    return fmin(fmax(fade, LEAST_KEPT / sessions), 1);
}

bool memory_is_contradicted(const struct memory *memory, const struct evidence *evidence)
{
    return fade_of(memory, evidence) < 0.5;
}

/* The rows that the recent level runs over. */
static double recent_rows(const struct memory *memory, const struct character *character,
                          double steps)
{
    double span = 0;
    if (character->lull)
        span = LULL_SPAN;
    else if (!character->mixed && !character->turned && !character->exact && character->level < 1)
        span =
            fmax(ONE_SIDED_SPAN * fmin(LONGEST_GAP * memory->mixed_age / steps, 1), APPROACH_SPAN);
    return fmax(RECENT_SHARE * memory->rows, span * steps);
}

struct forgetting memory_judge(const struct memory *memory, const struct evidence *evidence,
                               double rows, double steps, double surge)
{
    const struct character *character = &evidence->character;
    const double span = recent_rows(memory, character, steps),
                 past = fmax(memory->rows - rows, span);
    const double recent = (span * memory->recent + rows * character->level) / (span + rows);
    const double average = (past + rows * character->level) / (past + rows);
    const double band = LEVEL_BAND * memory->inflation;
    const double level =
        fmax(fmin(fmax(average, recent / band), recent * band), fmax(surge, evidence->least_level));
    const double unit = fmax(fmin(memory->unit / sqrt(level), VAST_UNIT), 1 / VAST_UNIT);

    /* The rows of a surge, or of a far intercept's approach, say little of the risk further on. */
    const bool approach =
        character->far && character->one_sided && !memory->turned && !character->lull;
    const double most_kept = approach ? sqrt(LEAST_KEPT) : surge > 0 ? 1 : INFINITY;
    struct forgetting own = {
        .level = pow(memory->unit / unit, 2),
        .average = 1 + (character->level - 1) * rows / memory->rows,
        .age = steps,
        .older = pow(fmax(1 - rows / memory->rows, 0.5), 1 / (1 + RECENCY)),
        .fade = fmin(fade_of(memory, evidence), most_kept * evidence->rows / memory->rows),
    };
    own.recent = surge > 0 ? 1 : recent / own.level;

    /* Smaller gradients are more precise, so the past is weighed by inverse variance. */
    const double precision = level < average ? fmin(own.level, 1) : 1;
    const double progress =
        fmax(1 - SURELY_CORRELATED / memory->inflation, 0) * fmax(1 - own.recent, 0);
    own.discount = pow(own.older, RECENCY + CORRELATED_RECENCY * progress) * own.fade * precision;
    return own;
}

void memory_fade(const struct memory *memory, const struct evidence *evidence, double fade,
                 struct forgetting *forgetting)
{
    fade = fmax(fade, sqrt(LEAST_KEPT) * evidence->rows / memory->rows);
    forgetting->discount *= fmin(fade / forgetting->fade, 1);
    forgetting->fade = fmin(fade, forgetting->fade);
}

static void learn_inflation(struct memory *memory, const struct evidence *evidence, bool faded)
{
    const double contrast = fmin(evidence->character.contrast, LARGEST_CONTRAST);
    memory->contrast += contrast > 0 ? SESSION_RATE * (contrast - memory->contrast) : 0;
    const double possible = exp(CONTRAST_SLOPE * (memory->contrast - CHANCE_CONTRAST));

    /* By chance, the largest of some hundred chi-squareds is a third of its limit. */
    const double shown = fmax(evidence->usual, 3 * evidence->largest / CHANCE_LARGEST);
    const double rise = fmax(fmin(shown, possible), 0.5) / memory->inflation;
    if (rise > 1)
        memory->inflation *= pow(rise, 2 * SESSION_RATE);
    else if (possible < memory->inflation)
        memory->inflation *= pow(fmax(possible, 0.5) / memory->inflation, SESSION_RATE);
    else if (evidence->gradients > INFLATION_GRADIENTS * memory->inflation)
        memory->inflation *= pow(rise, SESSION_RATE);
    if (faded && possible > memory->inflation)
        memory->inflation = fmin(WARINESS * memory->inflation, possible);
    memory->inflation = fmax(memory->inflation, 1);
}

bool memory_forget(struct memory *memory, const struct evidence *evidence,
                   const struct forgetting *forgetting)
{
    /* While gradients shrink, or the memory is a few sessions long, a fade is ordinary progress. */
    const bool restart = forgetting->fade < 0.5 && evidence->character.level > memory->recent &&
                         evidence->rows < SESSION_RATE * memory->rows;
    if (!evidence->character.exact && (memory->turned || evidence->character.turned))
        learn_inflation(memory, evidence, forgetting->fade < 1);
    memory->restarts += restart;
    memory->rows *= forgetting->discount;
    memory->hit_rows *= forgetting->discount;
    memory->mixed_age = evidence->character.mixed ? forgetting->age : memory->mixed_age;
    memory->turned |= evidence->character.turned;
    memory->recent = forgetting->recent;
    memory->unit /= sqrt(forgetting->level);
    return restart;
}

void memory_transfer(struct memory *memory, struct archive *archive)
{
    double *reals[] = {&memory->rows,     &memory->hit_rows,  &memory->unit,     &memory->recent,
                       &memory->contrast, &memory->inflation, &memory->mixed_age};
    for (size_t i = 0; i < sizeof reals / sizeof *reals; i++)
        archive_finite(archive, reals[i], 1);
    archive_flag(archive, &memory->turned);
    archive_u64(archive, &memory->restarts, 1);
}
