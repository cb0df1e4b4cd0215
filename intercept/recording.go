//go:build linux

package intercept

import (
	"bytes"
	"cmp"
	"errors"
	"fmt"
	"os"
	"strings"
	"time"
	"unsafe"

	"github.com/gprof-mpi/gprof-mpi/intercept/internal/layout"
	"github.com/gprof-mpi/gprof-mpi/profile"
)

// Recording reads the memory in which one process records its MPI calls.
//
// It copies and never maps, and checks every index: the process may be writing,
// may be dead, and may have scribbled over its own records.
type Recording struct {
	memory *os.File
	// nextWindow is, for each ring, the window to replace next.
	nextWindow  [layout.MaxRings]uint8
	kernelNames []string
}

// Open takes over the descriptor that came with MessageHello.
func Open(memory *os.File) (*Recording, error) {
	r := &Recording{memory: memory}
	if _, err := r.header(); err != nil {
		memory.Close()
		return nil, err
	}
	return r, nil
}

// Close releases the memory.
func (r *Recording) Close() error { return r.memory.Close() }

// segment is only a source of offsets.
var segment *layout.Segment

func rawBytes[T any](values []T) []byte {
	return unsafe.Slice((*byte)(unsafe.Pointer(&values[0])), len(values)*int(unsafe.Sizeof(values[0])))
}

// read copies count values, or limit if that is less, from the given offset.
func read[T any](r *Recording, offset uintptr, count uint32, limit int, err *error) []T {
	values := make([]T, min(int64(count), int64(limit)))
	if len(values) > 0 && *err == nil {
		_, *err = r.memory.ReadAt(rawBytes(values), int64(offset))
	}
	return values
}

func (r *Recording) header() (h *layout.Header, err error) {
	h = &read[layout.Header](r, 0, 1, 1, &err)[0]
	if err == nil && (h.Magic != layout.Magic() || h.State > layout.StateAborted) {
		err = errors.New("the records are overwritten, or come from another version of the library; " +
			"preload the one that `gprof-mpi lib` names")
	}
	return h, err
}

// Phase returns how far the process has come.
func (r *Recording) Phase() (profile.Phase, error) {
	h, err := r.header()
	return phases[min(h.State, layout.StateAborted)], err
}

var phases = [...]profile.Phase{
	layout.StateLoaded: profile.Loaded, layout.StateInitializing: profile.Initializing,
	layout.StateRunning: profile.Running, layout.StateFinalizing: profile.Finalizing,
	layout.StateFinalized: profile.Finalized, layout.StateAborted: profile.Aborted,
}

var abiNames = map[uint32]string{layout.ABIOpenMPI: "open-mpi", layout.ABIMPICH: "mpich", layout.ABIStandard: "mpi-5"}

// snapshot is a copy of the used part of a segment.
type snapshot struct {
	*layout.Header
	clock
	threads  []layout.Thread
	totals   []layout.Counts
	entries  []layout.Entry
	comms    []layout.Comm
	modules  []layout.Module
	rings    []layout.Ring
	regions  []layout.Region
	timeline *layout.Timeline // nil if it was being changed
	gpu      *layout.GPU
	checking layout.Checking
}

func (r *Recording) snapshot() (*snapshot, error) {
	h, err := r.header()
	s := &snapshot{Header: h}
	// Entries come first, so that a call which ends meanwhile is not counted twice
	// and everything that they refer to is there. The header and the threads come
	// last, with the clock, so that they agree on which calls are open.
	// A process that was killed while it merged rows has no steadier state to offer.
	r.steady(unsafe.Offsetof(segment.Header.Merges), func(*error) {
		s.entries = read[layout.Entry](r, unsafe.Offsetof(segment.Entries), h.Entries, layout.MaxEntries, &err)
	})
	s.totals = read[layout.Counts](r, unsafe.Offsetof(segment.Totals), uint32(len(functions())), layout.MaxFunctions, &err)
	if err != nil {
		return nil, err
	}
	s.timeline, s.checking = r.timeline(), read[layout.Checking](r, unsafe.Offsetof(segment.Checking), 1, 1, &err)[0]
	if s.gpu = &read[layout.GPU](r, unsafe.Offsetof(segment.GPU), 1, 1, &err)[0]; err != nil {
		return nil, err
	}
	h, err = r.header()
	s.Header, s.clock = h, readClock(h)
	s.threads = read[layout.Thread](r, unsafe.Offsetof(segment.Threads), h.Threads, layout.MaxThreads, &err)
	s.regions = read[layout.Region](r, unsafe.Offsetof(segment.Regions), h.Regions, layout.MaxRegions, &err)
	s.comms = read[layout.Comm](r, unsafe.Offsetof(segment.Comms), h.Comms, layout.MaxComms, &err)
	s.modules = read[layout.Module](r, unsafe.Offsetof(segment.Modules), h.Modules, layout.MaxModules, &err)
	s.rings = read[layout.Ring](r, unsafe.Offsetof(segment.Rings), h.Rings, layout.MaxRings, &err)
	return s, err
}

// Read fills in p with the records as they are now, adding to the tables what p
// refers to. The caller sets p.PID. It also sets p.Rank and p.Size, which stand
// unless MPI itself has told them. It leaves the trace to ReadTrace.
func (r *Recording) Read(p *profile.Process, tables *Tables) error {
	s, err := r.snapshot()
	if err != nil {
		return err
	}
	p.Node = tables.Node
	p.ID = s.AnchorNanos<<22 ^ uint64(p.PID)
	if s.Size > 0 {
		p.Rank, p.Size = profile.Rank(s.Rank), int(s.Size)
	}
	p.Library, _, _ = strings.Cut(text(s.Library[:]), "\n")
	p.Library = strings.Join(strings.Fields(p.Library), " ")
	p.ABI = abiNames[s.ABI]
	p.Phase, p.AbortCode = phases[s.State], int(s.AbortCode)
	p.Observed, p.Started = s.wall, s.wall.Add(-s.between(s.AnchorTicks, s.now))
	p.Lost = profile.Lost{
		Receives: s.Lost[layout.LostReceives], Requests: s.Lost[layout.LostRequests],
		Arguments: s.Lost[layout.LostArguments], NewerFunctions: s.Lost[layout.LostSymbols] > 0,
		Comms: s.Lost[layout.LostComms] > 0, Events: s.Lost[layout.LostEvents], Calls: s.Lost[layout.LostCalls],
	}
	for _, ring := range s.rings {
		p.Lost.Samples += ring.Dropped
	}
	p.Exited, p.SampleRate = s.Exited != 0, int(s.Rate)
	p.InWrappers, p.InSampler = time.Duration(s.WrapperNanos), time.Duration(s.HandlerNanos)
	end := s.readTimes(p)
	s.readComms(p)
	s.readRegions(p, end)
	s.readTimeline(p, end)
	if err = cmp.Or(s.readCalls(p, tables, end), r.readGPU(p, s, tables), r.readStall(p, s, tables), r.readCheck(p, s, tables)); err == nil {
		err = p.CheckValid()
	}
	if err != nil {
		return fmt.Errorf("the process has overwritten its records: %w", err)
	}
	return nil
}

// readTimes returns the instant up to which open calls count.
func (s *snapshot) readTimes(p *profile.Process) ticks {
	end := s.now
	if s.State > layout.StateRunning {
		end = s.FinalizeStart
	}
	p.Init = s.between(s.InitStart, cmp.Or(s.InitEnd, s.now))
	p.Wall = s.between(s.InitEnd, end)
	switch s.State {
	case layout.StateLoaded:
		p.Wall = s.between(s.AnchorTicks, s.now)
	case layout.StateFinalizing:
		p.Finalize = s.between(s.FinalizeStart, s.now)
	case layout.StateFinalized:
		p.Finalize = s.between(s.FinalizeStart, s.FinalizeEnd)
	}

	var busy time.Duration
	for _, t := range s.threads {
		busy += s.duration(t.Busy)
		if t.CallClock == layout.CountsInThread {
			busy += s.between(t.CallStart, end)
		}
	}
	// The sum can pass the wall time only if threads overlap without MPI_THREAD_MULTIPLE.
	p.MPI = min(busy+s.duration(stretched(s.Busy, end)), p.Wall)
	return end
}

// stretched returns the time in a word like Header.Busy, with an open stretch counted up to end.
func stretched(word uint64, end ticks) ticks {
	sum := word >> layout.BusyBits
	if word&(1<<layout.BusyBits-1) != 0 {
		sum = (sum + end>>layout.BusyShift) & (1<<(64-layout.BusyBits) - 1)
	}
	return sum << layout.BusyShift
}

var _ = [1]struct{}{}[layout.MergedComms^profile.MergedComms]

// firstSequence returns what the numbers of a communicator's events count from.
func (s *snapshot) firstSequence(comm uint16) uint32 {
	if int(comm) >= len(s.comms) {
		return 0
	}
	return s.comms[comm].FirstSequence
}

func (s *snapshot) readComms(p *profile.Process) {
	p.Comms = make([]profile.Comm, len(s.comms))
	for i, c := range s.comms {
		p.Comms[i] = profile.Comm{
			ID: c.ID, Parent: c.Parent, Name: text(c.Name[:]),
			LocalRank: int(c.Rank), Size: int(c.Size), RemoteSize: int(c.RemoteSize), Side: int(c.Side),
			Freed: c.State != layout.CommLive, Merged: c.State == layout.CommMerged,
		}
		if int(c.Origin) < len(functions()) && c.ID != layout.MergedComms {
			p.Comms[i].Origin = functions()[c.Origin].Name
		}
	}
}

func text(field []byte) string {
	field, _, _ = bytes.Cut(field, []byte{0})
	return string(field)
}
