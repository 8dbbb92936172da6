// Writes Go's own CPU, heap, goroutine and block profiles, also as text, into the working folder.
package main

import (
	"os"
	"runtime"
	"runtime/pprof"
	"time"
)

var kept [][]byte

func create(name string) *os.File {
	file, err := os.Create(name + ".pprof")
	if err != nil {
		panic(err)
	}
	return file
}

func mix(value int) int { return value*31 ^ value>>3 }

//go:noinline
func spin() (sum int) {
	for start := time.Now(); time.Since(start) < 300*time.Millisecond; {
		for i := 0; i < 100000; i++ {
			sum = mix(sum + i)
		}
	}
	return sum
}

//go:noinline
func allocate() {
	for i := 0; i < 2000; i++ {
		kept = append(kept, make([]byte, 4096))[:i/2+1]
	}
}

func main() {
	runtime.MemProfileRate = 8192
	runtime.SetBlockProfileRate(1)
	pprof.StartCPUProfile(create("cpu"))
	spin()
	allocate()
	<-time.After(time.Millisecond)
	pprof.StopCPUProfile()

	runtime.GC()
	for _, name := range []string{"heap", "goroutine", "block"} {
		pprof.Lookup(name).WriteTo(create(name), 0)
		pprof.Lookup(name).WriteTo(create(name+"-text"), 1)
	}
}
