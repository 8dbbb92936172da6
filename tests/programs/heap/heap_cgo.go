// Calls malloc from goroutines whose stacks grow, and so are copied, between the calls.
package main

/*
#include <stdlib.h>

void *volatile kept;

__attribute__((noinline)) void leak_in_c(void) { kept = malloc(321); }
*/
import "C"

import (
	"fmt"
	"runtime"
)

const goroutines, depth = 4, 50

func descend(level int) int {
	var padding [512]int
	padding[level] = level
	if level == 0 {
		runtime.GC()
		return 0
	}
	C.leak_in_c()
	return descend(level-1) + padding[level]
}

func main() {
	sums := make(chan int)
	for i := 0; i < goroutines; i++ {
		go func() { sums <- descend(depth) }()
	}
	total := 0
	for i := 0; i < goroutines; i++ {
		total += <-sums
	}
	fmt.Println(total)
}
