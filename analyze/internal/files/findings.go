package files

import (
	"cmp"
	"fmt"
	"path"
	"slices"

	"github.com/gprof-mpi/gprof-mpi/analyze/internal/findings"
	"github.com/gprof-mpi/gprof-mpi/analyze/internal/source"
	"github.com/gprof-mpi/gprof-mpi/analyze/internal/states"
	"github.com/gprof-mpi/gprof-mpi/intercept/calls"
	"github.com/gprof-mpi/gprof-mpi/internal/text/human"
	"github.com/gprof-mpi/gprof-mpi/profile"
	"github.com/gprof-mpi/gprof-mpi/report"
)

const (
	// I/O is slow if it holds a rank up for this share of its time, and so many seconds.
	leastShare, leastSeconds = 0.1, 0.1
	// Transfers up to this class are smaller than a block. They are the cause if they take most of the time, and are so many.
	smallClass, fewestSmall = 6, 1000
)

// heldUp returns for how long files kept a rank from its work. Another thread's I/O counts as far as the rank has waited for such threads.
// The waiting for other ranks in collective calls does not count.
func heldUp(p *profile.Process, rank *report.Rank) float64 {
	var byRole [states.Roles]float64
	for i := range rank.Threads {
		spent := rank.Threads[i].Time
		if spent == nil {
			continue
		}
		if role := states.RoleOf(&p.Threads[i]); role == states.InBackground { // those may follow one another
			byRole[role] += spent.IO
		} else {
			byRole[role] = max(byRole[role], spent.IO)
		}
	}
	seconds, inMPI := byRole[states.Leads], 0.0
	for _, role := range []states.Role{states.InTeam, states.InBackground} {
		seconds += min(byRole[role], states.WaitingFor(p, role))
	}
	for _, f := range rank.Functions {
		if calls.Kind(f.Kind) == calls.IO {
			inMPI += *cmp.Or(f.WaitingSeconds, new(0.0))
		}
	}
	return max(seconds-inMPI, 0)
}

func findSlowIO(r *report.Report, scope *source.Scope) []report.Finding {
	if r.IO == nil || scope.Narrowed {
		return nil
	}
	f, lost := report.Finding{Kind: findings.SlowIO}, map[int]float64{}
	var all profile.File
	var held, lives, unlisted float64
	for i, p := range scope.Ranks {
		seconds, life := heldUp(p, &r.Ranks[i]), max(p.Observed.Sub(p.Started)-p.Init-p.Finalize, p.Wall).Seconds()
		if seconds < max(leastShare*life, leastSeconds) {
			continue
		}
		f.Ranks, lost[int(p.Rank)] = append(f.Ranks, int(p.Rank)), seconds
		held, lives = held+seconds, lives+life
		unlisted += max(r.Ranks[i].Time.IO-r.Ranks[i].IO.Seconds, 0)
		for j := range p.Files {
			all.Add(&p.Files[j])
		}
	}
	if f.Ranks == nil {
		return nil
	}
	use, what, avoidable := useOf(&all), "Files take", 1.0
	f.Advice = adviceOn(&use, len(f.Ranks) == 1 && len(r.Ranks) > 1)
	if unlisted > use.Seconds {
		f.Advice = "Most of it is in calls on no open file, such as opens that fail, removing and renaming: make fewer of those."
	} else if count, seconds := smallTransfers(&all); count >= fewestSmall && seconds > use.Seconds/2 {
		f.Kind, avoidable = findings.SmallIO, seconds/use.Seconds
		what = fmt.Sprintf("%s reads and writes of under 4 KiB take", human.Number(count))
		f.Advice = "Gather the data in a buffer, and read or write it in pieces of a megabyte or more. Avoid flushing after each item, as std::endl does."
	}
	f.Message = fmt.Sprintf("%s %s of the time on %s", what, human.Percent(min(avoidable*held/lives, 1)), human.Ranks(f.Ranks))
	if top, _ := states.Costliest(r, func(w *report.WaitPath) bool { return w.State == report.StateIO }); top != nil {
		f.Message += ", above all in " + top.Place()
	}
	f.Message += "."
	f.Evidence = evidenceOf(r, &use, unlisted)
	f.SavingSeconds = findings.SavingOfFiles(r, scope, avoidable, lost)
	return []report.Finding{f}
}

func smallTransfers(f *profile.File) (count uint64, seconds float64) {
	for _, s := range slices.Concat(f.Read.Sizes, f.Write.Sizes) {
		if s.Class <= smallClass {
			count, seconds = count+s.Calls, seconds+s.Time.Seconds()
		}
	}
	return count, seconds
}

// adviceOn is about the part that takes longest.
func adviceOn(use *report.FileUse, oneOfMany bool) (advice string) {
	switch max(use.FormattingSeconds, use.SyncSeconds, use.OpenSeconds, use.ReadSeconds+use.WriteSeconds) {
	case use.FormattingSeconds:
		advice = "Most of it is in functions of streams, such as fprintf and fwrite: move whole arrays at a time, as binary data."
	case use.SyncSeconds:
		advice = "Most of it is waiting for the data to reach the disk: sync once for each file, or not at all."
	case use.OpenSeconds:
		advice = "Most of it is opening, closing and resizing: use fewer files, keep them open, and set their size once."
	default:
		advice = "Read and write less or less often, use a faster file system, or do it while the ranks compute."
	}
	if oneOfMany {
		advice += " One rank does this alone: let each do its own part, with MPI-IO or parallel HDF5."
	}
	return advice
}

func evidenceOf(r *report.Report, use *report.FileUse, unlisted float64) []string {
	parts := ""
	for _, part := range []struct {
		seconds float64
		words   string
	}{
		{use.WriteSeconds, fmt.Sprintf("to write %s in %s", human.Bytes(use.BytesWritten), human.Count(use.Writes, "call"))},
		{use.ReadSeconds, fmt.Sprintf("to read %s in %s", human.Bytes(use.BytesRead), human.Count(use.Reads, "call"))},
		{use.SyncSeconds, "for " + human.Count(use.Syncs, "sync")},
		{use.OpenSeconds, "for " + human.Count(use.Opens, "open") + " with their closing"},
		{use.FormattingSeconds, "of formatting, by the samples"},
		{unlisted, "in calls on no open file"},
	} {
		if part.seconds >= (use.Seconds+unlisted)/50 {
			parts += fmt.Sprintf("; %s %s", human.Seconds(part.seconds), part.words)
		}
	}
	evidence := []string{"It takes" + parts[1:] + "."}
	if use.Seconds >= unlisted {
		top := &r.IO.Files[0]
		evidence = append(evidence, fmt.Sprintf("The costliest file is %s, with %s.", path.Base(top.Path), human.Seconds(top.Seconds)))
	}
	return evidence
}
