package progress

import (
	"os"
	"runtime"
	"runtime/debug"
)

// limitGarbage keeps the heap from doubling between two collections, once it holds a large result.
// Most of that has no pointers, so collections stay cheap.
func limitGarbage() {
	const garbage, leastPercent = 200 << 20, 10
	var m runtime.MemStats
	runtime.ReadMemStats(&m)
	if m.HeapAlloc > garbage && os.Getenv("GOGC") == "" {
		debug.SetGCPercent(max(int(100*garbage/m.HeapAlloc), leastPercent))
	}
}
