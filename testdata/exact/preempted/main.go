// A Go program whose C part names a signal stack, as UCX does. Its collections preempt a busy goroutine by a signal.
package main

/*
#include <signal.h>

__attribute__((constructor)) static void name_a_signal_stack(void)
{
    static char stack[1 << 16];
    sigaltstack(&(stack_t){.ss_sp = stack, .ss_size = sizeof stack}, 0);
}
*/
import "C"

import (
	"fmt"
	"runtime"
	"sync/atomic"
)

func init() { runtime.LockOSThread() }

func main() {
	var done atomic.Bool
	go func() {
		for range 20 {
			runtime.GC()
		}
		done.Store(true)
	}()
	for !done.Load() {
		continue
	}
	fmt.Println("collected")
}
