#include "capture/engine/timer.h"

#include <stdlib.h>

#include "base/clock.h"
#include "base/memory.h"

enum {
    DRAWS = 64,
    MAX_HARMONIC = 10,
    MAX_CYCLE = 24,
    TYPICAL_SAMPLES = 500,
    SHORTEST_BEAT_NS = 10000,
};

/* As parts of the wanted period. The second band is for rates at the kernel's limit. */
static const double FAST_BAND[] = {0.86, 0.94};
static const double SLOW_BAND[] = {1.04, 1.07};

static double random_fraction(void)
{
    return arc4random() / 0x1p32;
}

/*
 * A measure of how unevenly the samples cover a beat. It is large if they return to the same place
 * after a few, and hardly move on from there during a short recording.
 */
static double unevenness(double period_ns, double beat_ns)
{
    double sum = 0;
    for (int cycle = 1; cycle <= MAX_CYCLE; cycle++) {
        double beats = cycle * period_ns / beat_ns;
        double drift = TYPICAL_SAMPLES * (beats - (double)(uint64_t)(beats + 0.5));
        sum += 1 / (cycle * cycle * (1 + drift * drift));
    }
    return sum;
}

/* Over the beats that programs have: the wanted rate and its multiples, and round numbers. */
static double total_unevenness(double period_ns, uint64_t wanted_ns)
{
    static const double steps[] = {1, 2, 2.5, 4, 5, 10.0 / 6, 10.0 / 3};
    double sum = 0;
    for (int harmonic = 1; harmonic <= MAX_HARMONIC; harmonic++) {
        sum += unevenness(period_ns, (double)wanted_ns / harmonic) * MAX_HARMONIC / harmonic;
        sum += unevenness(period_ns, (double)wanted_ns * harmonic);
    }
    for (uint64_t unit_ns = SHORTEST_BEAT_NS; unit_ns <= NS_PER_SECOND; unit_ns *= 10) {
        bool is_near = unit_ns * 100 > wanted_ns && unit_ns < wanted_ns * MAX_CYCLE;
        for (size_t i = 0; is_near && i < ARRAY_SIZE(steps); i++)
            sum += unevenness(period_ns, (double)unit_ns * steps[i]);
    }
    return sum;
}

uint64_t timer_choose_period(uint64_t wanted_ns, uint64_t least_ns)
{
    const double *band =
        FAST_BAND[0] * (double)wanted_ns >= (double)least_ns ? FAST_BAND : SLOW_BAND;
    double best_ns = 0;
    double least = 0;
    for (int i = 0; i < DRAWS; i++) {
        double period_ns = (double)wanted_ns * (band[0] + random_fraction() * (band[1] - band[0]));
        double found = total_unevenness(period_ns, wanted_ns);
        if (!i || found < least) {
            best_ns = period_ns;
            least = found;
        }
    }
    return (uint64_t)best_ns;
}

/* One goes from each run of samples, so the count is exact, and its place there is random. */
bool timer_keeps(struct timer_thinning *thinning, uint64_t period_ns, uint64_t wanted_ns)
{
    if (period_ns >= wanted_ns)
        return true;
    if (!thinning->threshold)
        thinning->threshold = 1 - random_fraction();
    thinning->excess += 1 - (double)period_ns / (double)wanted_ns;
    if (thinning->excess < thinning->threshold)
        return true;
    thinning->excess -= 1;
    thinning->threshold = 0;
    return false;
}
