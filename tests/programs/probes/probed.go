// Calls a method 1,234 times, deep enough that the stack has to grow on the way.
package main

type Tree struct{ sum int }

//go:noinline
func (tree *Tree) Descend(depth int) {
	var room [100]int
	room[depth%100] = depth
	if depth > 1 {
		tree.Descend(depth - 1)
	}
	tree.sum += room[tree.sum%100]
}

func main() {
	new(Tree).Descend(1234)
}
