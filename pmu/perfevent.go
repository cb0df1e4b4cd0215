//go:build linux

package pmu

import (
	"encoding/binary"
	"io"
	"time"
	"unsafe"

	perf "github.com/hodgesds/perf-utils"
	"golang.org/x/sys/unix"

	"github.com/gprof-mpi/gprof-mpi/internal/host/perfcall"
)

// defaultFrequency is the overflows a second of an event whose rate nobody knows beforehand.
const defaultFrequency = 47

func (e event) open(tid, leader int, bits uint64, sampled bool) (int, error) {
	attr := unix.PerfEventAttr{
		Type: e.kind, Size: perf.EventAttrSize, Config: e.config[0], Ext1: e.config[1], Ext2: e.config[2],
		Bits:        bits | unix.PerfBitExcludeKernel | unix.PerfBitExcludeHv,
		Read_format: unix.PERF_FORMAT_GROUP | unix.PERF_FORMAT_TOTAL_TIME_ENABLED | unix.PERF_FORMAT_TOTAL_TIME_RUNNING,
	}
	if sampled {
		// A fixed period is not asked for in the record: a software event would then write one for every occurrence.
		attr.Sample = e.period
		attr.Sample_type = unix.PERF_SAMPLE_IDENTIFIER | unix.PERF_SAMPLE_IP
		if e.period == 0 {
			attr.Sample = defaultFrequency
			attr.Sample_type |= unix.PERF_SAMPLE_PERIOD
			attr.Bits |= unix.PerfBitFreq
		}
	}
	return perfcall.Open(&attr, tid, -1, leader, unix.PERF_FLAG_FD_CLOEXEC)
}

// openGroup opens all of the events or none. They start when the first is enabled.
func openGroup(events []event, tid int, pinned bool) (fds []int, err error) {
	leader := -1
	bits := unix.PerfBitDisabled
	if pinned {
		bits |= unix.PerfBitPinned
	}
	for _, e := range events {
		fd, err := e.open(tid, leader, bits, !e.TotalsOnly)
		if err != nil {
			closeAll(fds)
			return nil, err
		}
		fds = append(fds, fd)
		leader = fds[0]
		bits = 0
	}
	return fds, nil
}

func enable(leader int) error { return unix.IoctlSetInt(leader, unix.PERF_EVENT_IOC_ENABLE, 0) }

func closeAll(fds []int) {
	for _, fd := range fds {
		unix.Close(fd)
	}
}

// eventID returns the number that an event's records carry.
func eventID(fd int) (id uint64, err error) {
	if _, _, errno := unix.Syscall(unix.SYS_IOCTL, uintptr(fd), unix.PERF_EVENT_IOC_ID, uintptr(unsafe.Pointer(&id))); errno != 0 {
		return 0, errno
	}
	return id, nil
}

// reading is the state of a group. Its times pass only while the thread is on a CPU.
type reading struct {
	enabled, running time.Duration
	values           []uint64
}

func readGroup(leader, size int) (reading, error) {
	data := make([]byte, 8*(3+size))
	if n, err := unix.Read(leader, data); err != nil {
		return reading{}, err
	} else if n < len(data) { // a pinned group that lost its counter
		return reading{}, io.ErrUnexpectedEOF
	}
	word := func(i int) uint64 { return binary.NativeEndian.Uint64(data[8*i:]) }
	r := reading{time.Duration(word(1)), time.Duration(word(2)), make([]uint64, size)}
	for i := range r.values {
		r.values[i] = word(3 + i)
	}
	return r, nil
}
