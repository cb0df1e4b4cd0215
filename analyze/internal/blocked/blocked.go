// Package blocked gives call paths to a rank's time off the CPU, so that they can be drawn beside its samples.
package blocked

import (
	"time"

	"github.com/gprof-mpi/gprof-mpi/analyze/breakdown"
	"github.com/gprof-mpi/gprof-mpi/analyze/internal/states"
	"github.com/gprof-mpi/gprof-mpi/profile"
)

// KindOf returns the kind of frame that stands for time in a state. That is Code if the thread does not wait.
func KindOf(s profile.State) breakdown.Kind {
	switch {
	case s.IsIO():
		return breakdown.IO
	case s.IsLock():
		return breakdown.Lock
	case s == profile.Sleep || s == profile.Await:
		return breakdown.Sleep
	}
	return breakdown.Code
}

// NameOf names the frame in which the path of one of the Pieces ends.
func NameOf(s profile.State) string {
	switch {
	case s.IsIO():
		return "[waiting for I/O]"
	case s.IsLock():
		return "[waiting for a lock or thread]"
	case s == profile.Await:
		return "[waiting for a pipe, socket or child]"
	}
	return "[asleep]"
}

// Pieces returns the time that is neither in a sample nor in MPI, and in which the main thread or one that calls MPI was on files,
// in locks or asleep. Other threads are left out, because a pool that is idle would outweigh them. It also returns the sum.
func Pieces(p *profile.Process, narrowed bool, tables *profile.Reader) (pieces []states.Piece, sum time.Duration) {
	if p.SampleRate == 0 || !p.HasLives() {
		return nil, 0
	}
	onFiles, sampledOnFiles := map[int]time.Duration{}, map[int]time.Duration{}
	for piece := range states.Pieces(p, narrowed) {
		if piece.Thread < 0 || !p.Threads[piece.Thread].Leads() {
			continue
		}
		if piece.State == profile.IO {
			onFiles[piece.Thread] += piece.Time
		}
		// Formatting is in the samples, and MPI-IO is time in MPI.
		if kind := KindOf(piece.State); piece.State == profile.IO || kind == breakdown.Lock || kind == breakdown.Sleep {
			pieces = append(pieces, piece)
		}
	}
	for _, s := range tables.Samples(p) {
		if s.State == profile.IO {
			sampledOnFiles[s.Thread] += s.CPU
		}
	}
	for i := range pieces {
		piece := &pieces[i]
		if piece.State == profile.IO {
			all := onFiles[piece.Thread]
			offCPU := max(all-sampledOnFiles[piece.Thread], 0)
			piece.Time = time.Duration(float64(piece.Time) * float64(offCPU) / float64(max(all, 1)))
		}
		sum += piece.Time
	}
	return pieces, sum
}
