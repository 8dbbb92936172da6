/*
 * Keeps a timer out of step with periodic work. The kernel gives a thread's children copies of its
 * timer, whose period cannot be changed any more. So a timer runs about a tenth too fast, at a
 * period that is drawn for each recording, and the samples in excess are left out at random.
 */
#pragma once

#include <stdbool.h>
#include <stdint.h>

/*
 * The period to give the kernel for one sample every `wanted_ns`. `least_ns` is the shortest that
 * is allowed.
 */
uint64_t timer_choose_period(uint64_t wanted_ns, uint64_t least_ns);

/* All zeros is ready. */
struct timer_thinning {
    double excess; /* samples too many so far, plus those that were left out early */
    double threshold;
};

/*
 * Thins the samples of a timer with `period_ns` to one every `wanted_ns`. Returns whether to keep
 * this one.
 */
bool timer_keeps(struct timer_thinning *thinning, uint64_t period_ns, uint64_t wanted_ns);
