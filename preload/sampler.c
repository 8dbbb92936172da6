/* The two series are here because the program need not have loaded libm. */
#include "preload/sampler.h"

#include <math.h>
#include <string.h>

#include "preload/blocks.h"
#include "preload/board.h"
#include "preload/markers.h"

enum {
    RANDOM_BITS = 53,
    SERIES_TERMS = 10,
    CERTAIN_INTERVALS = 40, /* a block of this many is missed once in 2^57 */
};

static const double MAX_GAP_BYTES = 0x1p62;
static const double SERIES_RANGE = 0.125;

/* SplitMix64. */
static uint64_t next_random(struct sampler *sampler)
{
    uint64_t bits = sampler->random += 0x9e3779b97f4a7c15;
    bits = (bits ^ bits >> 30) * 0xbf58476d1ce4e5b9;
    bits = (bits ^ bits >> 27) * 0x94d049bb133111eb;
    return bits ^ bits >> 31;
}

/* A ticket tells this thread from all others in the target, and needs no system call. */
static void seed(struct sampler *sampler)
{
    sampler->random = settings.random_seed + (board ? board->tickets++ : (uintptr_t)sampler);
    sampler->random = next_random(sampler);
}

/* With the mantissa m in [1, 2), ln m = 2 atanh((m - 1) / (m + 1)). */
static double logarithm(uint64_t number)
{
    int exponent = 63 - __builtin_clzll(number);
    double mantissa = (double)number / (double)((uint64_t)1 << exponent);
    double ratio = (mantissa - 1) / (mantissa + 1);
    double sum = 0;
    for (int term = SERIES_TERMS; term >= 0; term--)
        sum = sum * ratio * ratio + 1.0 / (2 * term + 1);
    return exponent * M_LN2 + 2 * ratio * sum;
}

/* 1 - exp(-intervals): the chance that so many bytes hold a mark. */
static double chance_of_mark(double intervals)
{
    if (intervals > CERTAIN_INTERVALS)
        return 1;
    if (intervals > SERIES_RANGE) {
        double in_half = chance_of_mark(intervals / 2);
        return in_half * (2 - in_half);
    }
    double chance = 0;
    for (int term = SERIES_TERMS; term > 0; term--)
        chance = intervals / term * (1 - chance);
    return chance;
}

static int64_t draw_gap(struct sampler *sampler)
{
    uint64_t uniform = next_random(sampler) >> (64 - RANDOM_BITS) | 1;
    double gap = (RANDOM_BITS * M_LN2 - logarithm(uniform)) * (double)settings.interval_bytes;
    return (int64_t)(gap < MAX_GAP_BYTES ? gap : MAX_GAP_BYTES);
}

static __attribute__((noinline)) void reach_mark(struct sampler *sampler, const void *block,
                                                 size_t size)
{
    if (!sampler->random) {
        seed(sampler);
        sampler->bytes_left += draw_gap(sampler);
        if (sampler->bytes_left >= 0)
            return;
    }
    sampler->bytes_left = draw_gap(sampler);
    double intervals = ((double)size + 1) / (double)settings.interval_bytes;
    double weight = 1 / chance_of_mark(intervals);
    uint64_t weight_bits;
    memcpy(&weight_bits, &weight, sizeof(weight_bits));
    blocks_add(block);
    marker_heap(block, size, weight_bits, PRELOAD_ALLOCATED);
}

/* The program may test the floating-point flags, or trap on them. */
void sampler_reach_mark(struct sampler *sampler, const void *block, size_t size)
{
#if defined(__aarch64__)
    uint64_t control;
    uint64_t status;
    __asm__ volatile("mrs %0, fpcr\nmrs %1, fpsr\nmsr fpcr, xzr" : "=r"(control), "=r"(status));
    reach_mark(sampler, block, size);
    __asm__ volatile("msr fpcr, %0\nmsr fpsr, %1" : : "r"(control), "r"(status));
#else
    const unsigned no_traps = 0x1f80;
    unsigned state = __builtin_ia32_stmxcsr();
    __builtin_ia32_ldmxcsr(no_traps);
    reach_mark(sampler, block, size);
    __builtin_ia32_ldmxcsr(state);
#endif
}
