// Keeps the Go runtime busy in one way, or in all ways in turn: goroutines MODE MILLISECONDS.
package main

import (
	"crypto/sha256"
	"os"
	"os/signal"
	"runtime"
	"strconv"
	"syscall"
	"time"
)

type node struct{ left, right *node }

var (
	sum   uint64
	kept  *node
	modes = map[string]func(){
		"compute": compute, "collect": collect, "channels": channels, "syscalls": syscalls,
		"clock": clock, "grow": grow, "signals": signals, "threads": threads, "hash": hash,
		"fault": fault,
	}
	caught = make(chan os.Signal, 1)
)

func inlined(value uint64) uint64 {
	return value*value*value/7 + value/13 // the inlined line
}

//go:noinline
func leaf() {
	for i := uint64(0); i < 100000; i++ {
		sum = inlined(sum + i) // the calling line
	}
}

//go:noinline
func compute() { leaf() }

func tree(depth int) *node {
	if depth == 0 {
		return nil
	}
	return &node{tree(depth - 1), tree(depth - 1)}
}

func collect() { kept = tree(15) }

func channels() {
	values := make(chan uint64)
	go func() {
		for i := uint64(0); i < 1000; i++ {
			values <- i
		}
		close(values)
	}()
	for value := range values {
		sum += value
	}
}

func syscalls() {
	var status syscall.Stat_t
	for i := 0; i < 500; i++ {
		syscall.Stat("/", &status)
	}
}

func clock() {
	for i := 0; i < 5000; i++ {
		sum += uint64(time.Since(time.Now()))
	}
}

//go:noinline
func descend(depth int) byte {
	var room [2000]byte
	room[depth] = byte(depth)
	if depth == 0 {
		return 0
	}
	return descend(depth-1) + room[sum%2000]
}

func inGoroutine(work func()) {
	done := make(chan bool)
	go func() {
		work()
		done <- true
	}()
	<-done
}

func grow() { inGoroutine(func() { descend(50) }) }

// A goroutine that ends while locked takes its thread along, so the runtime starts another.
func threads() { inGoroutine(runtime.LockOSThread) }

func signals() {
	signal.Notify(caught, syscall.SIGUSR1)
	for i := 0; i < 100; i++ {
		syscall.Tgkill(os.Getpid(), syscall.Gettid(), syscall.SIGUSR1)
	}
}

//go:noinline
func follow(from *node) *node { return from.left }

// A signal handler makes a function without a frame call the panic, from one with a large frame.
func fault() {
	var room [300000]byte
	defer func() {
		recover()
		leaf()
	}()
	room[sum%300000] = 1
	kept = follow(nil)
	sum += uint64(room[sum%1000])
}

var block = make([]byte, 1<<18)

// Its assembly uses the frame pointer as an ordinary register.
func hash() { sum += uint64(sha256.Sum256(block)[0]) }

//go:noinline
func repeat(work func(), duration time.Duration) {
	for start := time.Now(); time.Since(start) < duration; {
		work()
	}
}

func main() {
	milliseconds, _ := strconv.Atoi(os.Args[2])
	for name, work := range modes {
		if os.Args[1] == name || os.Args[1] == "all" {
			repeat(work, time.Duration(milliseconds)*time.Millisecond)
		}
	}
}
