// starter exec|child PROGRAM ARGUMENTS...: becomes the program, or runs it as a child.
package main

import (
	"os"
	"os/exec"
	"syscall"
)

func main() {
	if os.Args[1] == "exec" {
		panic(syscall.Exec(os.Args[2], os.Args[2:], nil))
	}
	child := exec.Command(os.Args[2], os.Args[3:]...)
	child.Stdout = os.Stdout
	if err := child.Run(); err != nil {
		panic(err)
	}
}
