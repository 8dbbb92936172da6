// Spends its time in calls that profile-guided optimization can find.
package main

type shape interface{ area(int) int }

type square struct{ side int }

type circle struct{ radius int }

func (s *square) area(rounds int) (sum int) {
	// The first instruction is some lines below the start.

	for i := 0; i < rounds; i++ {
		sum = mix(sum + s.side)
	}
	return sum
}

func (c *circle) area(int) int { return 3 * c.radius * c.radius }

func mix(value int) int {
	// So it is in an inlined function.

	return value*31 ^ value>>3
}

//go:noinline
func measure(s shape) (sum int) {
	for i := 0; i < 100000; i++ {
		sum += s.area(1000)
	}
	return sum
}

func main() {
	println(measure(&square{2}) + measure(&circle{1}))
}
