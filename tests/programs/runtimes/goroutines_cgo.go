// Adds calls between Go and C to goroutines.go.
package main

/*
#cgo CFLAGS: -O2 -fomit-frame-pointer
#include <pthread.h>

void calledBack(int);

static volatile unsigned long total;

static __attribute__((noinline)) void c_leaf(int count)
{
	for (int i = 0; i < count; i++)
		total += i;
}

// The frame pointer is C's to use, so it cannot be what leads back into Go.
static __attribute__((noinline)) void c_calls_go(int work)
{
#ifdef __aarch64__
	__asm__ volatile("mov x28, #0" ::: "x28"); // where Go keeps its goroutine
#else
	__asm__ volatile("xor %%ebp, %%ebp" ::: "rbp");
#endif
	calledBack(work);
	total++;
}

static void *c_thread(void *unused)
{
	for (int i = 0; i < 10; i++)
		c_calls_go(1);
	return unused;
}

static void c_runs_thread(void)
{
	pthread_t thread;
	if (!pthread_create(&thread, 0, c_thread, 0))
		pthread_join(thread, 0);
}
*/
import "C"

//export calledBack
func calledBack(work C.int) {
	if work != 0 {
		leaf()
		C.c_leaf(100000)
	}
}

//go:noinline
func callC() { C.c_leaf(100000) }

//go:noinline
func callBack() { C.c_calls_go(1) }

func crossOften() {
	for i := 0; i < 1000; i++ {
		C.c_calls_go(0)
	}
}

func init() {
	modes["c"] = callC
	modes["callback"] = callBack
	modes["crossings"] = crossOften
	modes["c_thread"] = func() { C.c_runs_thread() }
}
