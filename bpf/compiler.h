/* What the programs ask of the compiler, mostly for the verifier's sake. */
#pragma once

/* A global function is verified once, on its own. Its pointer arguments may be NULL.
 * Calls may nest only eight deep, callbacks included, which is why some others are inline. */
#define GLOBAL __attribute__((noinline))
#define READ_ONCE(place) (*(const volatile __typeof__(place) *)&(place))
/* Starts a read that will be needed, so that several cache misses are waited for together. */
#define TOUCH(place) ((void)READ_ONCE(place))
/* Keeps the compiler from dropping or moving a bounds check that the verifier needs to see. */
#define OPAQUE(variable) __asm__ volatile("" : "+r"(variable))
#define COMPILER_BARRIER() __asm__ volatile("" ::: "memory")
