// Package parallel spreads independent pieces of work over the cores.
package parallel

import (
	"runtime"
	"sync"
	"sync/atomic"
)

// Each calls do for each number below n. Every goroutine has its own S, which starts as the zero value.
// A panic is raised again in the caller, which may be prepared for it.
func Each[S any](n int, do func(scratch *S, i int)) {
	var next atomic.Int64
	work := func() {
		var scratch S
		for i := next.Add(1) - 1; i < int64(n); i = next.Add(1) - 1 {
			do(&scratch, int(i))
		}
	}
	workers := min(runtime.GOMAXPROCS(0), n)
	if workers <= 1 {
		work()
		return
	}
	var wg sync.WaitGroup
	var fault atomic.Pointer[any]
	for range workers {
		wg.Go(func() {
			defer func() {
				if value := recover(); value != nil {
					fault.CompareAndSwap(nil, &value)
					next.Store(int64(n))
				}
			}()
			work()
		})
	}
	wg.Wait()
	if fault.Load() != nil {
		panic(*fault.Load())
	}
}

// For calls do for each number below n.
func For(n int, do func(i int)) { Each(n, func(_ *struct{}, i int) { do(i) }) }

// InOrder makes n values, and uses them one after another in their order until that fails.
// So sums come out the same on any number of cores, and only a few values exist at a time.
func InOrder[S, T any](n int, produce func(scratch *S, i int) T, use func(T) error) error {
	var (
		mutex   sync.Mutex
		turned  = sync.NewCond(&mutex)
		ready   = map[int]T{}
		turn    int
		stopped bool
		err     error
	)
	ahead := 4 * runtime.GOMAXPROCS(0)
	// admit waits until a value would not be too far ahead, and reports whether it is still wanted.
	admit := func(i int) bool {
		mutex.Lock()
		defer mutex.Unlock()
		for i >= turn+ahead && !stopped {
			turned.Wait()
		}
		return !stopped
	}
	// next passes the value whose turn it is to use, without the lock. Whoever takes it is the only user until it is done.
	next := func() bool {
		mutex.Lock()
		value, ok := ready[turn]
		delete(ready, turn)
		ok = ok && !stopped
		mutex.Unlock()
		if ok {
			problem := use(value)
			mutex.Lock()
			turn++
			err = problem
			stopped = stopped || problem != nil
			mutex.Unlock()
			turned.Broadcast()
		}
		return ok
	}
	Each(n, func(scratch *S, i int) {
		panicked := true
		defer func() {
			if panicked {
				mutex.Lock()
				stopped = true
				mutex.Unlock()
				turned.Broadcast()
			}
		}()
		if admit(i) {
			value := produce(scratch, i)
			mutex.Lock()
			ready[i] = value
			mutex.Unlock()
			for next() { // the work is in the condition
			}
		}
		panicked = false
	})
	return err
}
