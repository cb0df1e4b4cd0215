package analyze

import (
	"fmt"
	"testing"
)

// BenchmarkWaiting analyses jobs whose traces are full, and in which every rank waits in every event.
func BenchmarkWaiting(b *testing.B) {
	for _, size := range [][2]int{{16, 4096}, {128, 1024}, {4096, 256}} {
		job := steppedJob(size[0], size[1], func(rank, step int) float64 { return 1 + 0.001*float64((rank*7+step*13)%101) })
		b.Run(fmt.Sprint(size[0], "-ranks"), func(b *testing.B) {
			b.ReportAllocs()
			for b.Loop() {
				analyzed(b, Options{}, job)
			}
		})
	}
}
