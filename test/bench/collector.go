package main

import (
	"fmt"
	"slices"
	"time"

	"github.com/shirou/gopsutil/v3/process"
)

// usage is what a collector has taken so far.
type usage struct {
	at         time.Time
	cpuSeconds float64
	resident   uint64
}

// collectorOf returns the collector that works in a folder, or nil.
func collectorOf(dir string) *process.Process {
	all, _ := process.Processes()
	for _, p := range all {
		args, _ := p.CmdlineSlice()
		if cwd, _ := p.Cwd(); cwd == dir && slices.Contains(args, "collect") {
			return p
		}
	}
	return nil
}

// watchCollector notes the collector's usage ten times a second, until it or the job has ended.
func watchCollector(dir string, ended <-chan struct{}) (history []usage) {
	var p *process.Process
	for range time.Tick(100 * time.Millisecond) {
		select {
		case <-ended:
			return history
		default:
		}
		if p == nil {
			p = collectorOf(dir)
			continue
		}
		times, err := p.Times()
		memory, gone := p.MemoryInfo()
		if err != nil || gone != nil {
			break
		}
		history = append(history, usage{time.Now(), times.User + times.System, memory.RSS})
	}
	return history
}

// fullNode prints what the collector takes with 128 ranks. Ranks that sleep show its cost by the second, and
// ranks that compute add its cost by the sample.
func (b *bench) fullNode() error {
	const ranks = 128
	program, err := b.build("common/planted.c")
	if err != nil {
		return err
	}
	fmt.Printf("The collector of %d ranks in a halo exchange\n", ranks)
	for _, job := range [][]string{{"600", "100000", "sleep"}, {"600", "1500", "busy"}} {
		ended, watched := make(chan struct{}), make(chan []usage, 1)
		go func() { watched <- watchCollector(b.dir, ended) }()
		t := tool{name: "gprof-mpi", preload: b.library, ranks: ranks, env: []string{"OMPI_MCA_mpi_yield_when_idle=1"}}
		_, err := b.launch(t, program, "halo", job[0], job[1], "0", "0", job[2])
		close(ended)
		history := <-watched
		if err != nil {
			return err
		} else if len(history) < 10 {
			return fmt.Errorf("no collector was seen in %s", b.dir)
		}
		first, last := history[0], history[len(history)-1]
		from, to := history[len(history)/3], history[len(history)*2/3]
		peak := slices.MaxFunc(history, func(a, b usage) int { return int(a.resident) - int(b.resident) })
		fmt.Printf("  %-5s %.1f CPU-seconds in %.0f s; %.1f%% of a core in the middle third; at most %.0f MB resident\n", job[2],
			last.cpuSeconds, last.at.Sub(first.at).Seconds(), 100*(to.cpuSeconds-from.cpuSeconds)/to.at.Sub(from.at).Seconds(), float64(peak.resident)/1e6)
	}
	return nil
}
