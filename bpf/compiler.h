/* What the programs ask of the compiler, mostly for the verifier's sake. */
#pragma once

/*
 * A global function is verified once, on its own, so it must allow for NULL pointer arguments.
 * Each call takes one of the verifier's eight frames, as a callback does: see `./dev lint depth`.
 */
#define GLOBAL __attribute__((noinline))
/*
 * Keeps a function's variables out of its caller's frame, which counts against the 512 bytes of
 * every chain through the caller. Unlike a global function, it may return a pointer.
 */
#define OWN_FRAME static __attribute__((noinline))
/* As in the kernel: one load, which the compiler may not repeat or drop. */
#define READ_ONCE(place) (*(const volatile __typeof__(place) *)&(place))
/* Starts a read that will be needed, so that several cache misses are waited for together. */
#define TOUCH(place) ((void)READ_ONCE(place))
/* Keeps the compiler from dropping or moving a bounds check that the verifier needs to see. */
#define OPAQUE(variable) __asm__ volatile("" : "+r"(variable))
#define COMPILER_BARRIER() __asm__ volatile("" ::: "memory")
