//go:build linux

package pmu

import (
	"encoding/binary"
	"os"
	"sync/atomic"
	"unsafe"

	"golang.org/x/sys/unix"
)

// ringBytes holds 1,365 overflows, which is some seconds' worth. Rings are locked memory, of which
// a user has perf_event_mlock_kb (516) for each CPU and then RLIMIT_MEMLOCK: 14 rings a CPU at least.
const ringBytes = 32 << 10

// ring is the queue into which the kernel writes a thread's overflows.
type ring struct {
	fd     int
	memory []byte
}

// newRing settles for less than ringBytes if it must.
func newRing(fd int) (r ring, err error) {
	page := os.Getpagesize()
	for size := max(ringBytes, page); size >= page; size /= 2 {
		r.memory, err = unix.Mmap(fd, 0, page+size, unix.PROT_READ|unix.PROT_WRITE, unix.MAP_SHARED)
		if err == nil {
			break
		}
	}
	r.fd = fd
	return r, err
}

// take appends the unread records to buffer, and frees their room.
func (r ring) take(buffer []byte) []byte {
	control, data := (*unix.PerfEventMmapPage)(unsafe.Pointer(&r.memory[0])), r.memory[os.Getpagesize():]
	head, tail, size := atomic.LoadUint64(&control.Data_head), control.Data_tail, uint64(len(data))
	at, length := tail%size, min(head-tail, size)
	first := min(length, size-at)
	buffer = append(append(buffer, data[at:at+first]...), data[:length-first]...)
	atomic.StoreUint64(&control.Data_tail, head)
	return buffer
}

// overflow is a sample. Its period is 0 if the event's is fixed.
type overflow struct{ id, address, period uint64 }

// parseRecords stops at the first record that is not sound.
func parseRecords(data []byte) (overflows []overflow, lost, throttled uint64) {
	const header = 8
	for len(data) >= header {
		kind, size := binary.NativeEndian.Uint32(data), int(binary.NativeEndian.Uint16(data[6:]))
		if size < header || size > len(data) {
			break
		}
		var words [3]uint64
		for i := range min(len(words), size/8-1) {
			words[i] = binary.NativeEndian.Uint64(data[header+8*i:])
		}
		switch kind {
		case unix.PERF_RECORD_SAMPLE:
			overflows = append(overflows, overflow{words[0], words[1], words[2]})
		case unix.PERF_RECORD_LOST:
			lost += words[1]
		case unix.PERF_RECORD_THROTTLE:
			throttled++
		}
		data = data[size:]
	}
	return overflows, lost, throttled
}
