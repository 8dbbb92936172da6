// Built without cgo and as a PIE, this program has an interpreter but no C library.
package main

import "fmt"

func main() {
	fmt.Println("ran")
}
