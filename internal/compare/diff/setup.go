package diff

import (
	"fmt"
	"slices"
	"strconv"
	"strings"

	"github.com/gprof-mpi/gprof-mpi/analyze"
	"github.com/gprof-mpi/gprof-mpi/internal/text/human"
	"github.com/gprof-mpi/gprof-mpi/report"
)

// settings are the facts of a set-up. Each is empty if it is not known.
var settings = []struct {
	name string
	of   func(*analyze.Report) string
}{
	{"command", func(r *analyze.Report) string { return human.Command(r.Job.Command...) }},
	{"launch command", func(r *analyze.Report) string { return human.Command(r.Job.LaunchCommand...) }},
	{"status", func(r *analyze.Report) string { return string(r.Job.Status) }},
	{"ranks", func(r *analyze.Report) string { return strconv.Itoa(r.Job.Ranks) }},
	{"MPI library", func(r *analyze.Report) string { return r.Job.MPILibrary }},
	{"hosts", ofHosts(func(h *report.Host) string { return h.Name })},
	{"CPU model", ofHosts(func(h *report.Host) string { return h.CPUModel })},
	{"system", ofHosts(func(h *report.Host) string { return strings.TrimSpace(h.OS + " " + h.Kernel) })},
	{"MPI thread", callers},
	{"threads", programThreads},
	{"pinning", pinning},
}

func compareSetup(a, b *side) []Setting {
	known := func(text string) *string {
		if text == "" {
			return nil
		}
		return &text
	}
	list := make([]Setting, len(settings))
	for i, s := range settings {
		x, y := s.of(a.Report), s.of(b.Report)
		list[i] = Setting{s.name, known(x), known(y), x != y && x != "" && y != ""}
	}
	return append(list, compareVariables(a, b)...)
}

// distinct lists the different answers that some items give.
func distinct[T any](items []T, answer func(*T) string) string {
	var values []string
	for i := range items {
		if v := answer(&items[i]); v != "" {
			values = append(values, v)
		}
	}
	slices.Sort(values)
	return strings.Join(slices.Compact(values), ", ")
}

func ofHosts(answer func(*report.Host) string) func(*analyze.Report) string {
	return func(r *analyze.Report) string { return distinct(r.Hosts, answer) }
}

func callers(r *analyze.Report) string {
	return distinct(r.Ranks, func(rank *report.Rank) string {
		switch t := mpiThread(rank); {
		case t == nil || t.MPICalls == 0:
			return ""
		case t.Main:
			return "the main thread"
		}
		return "another thread"
	})
}

func programThreads(r *analyze.Report) string {
	n := 0
	for i := range r.Ranks {
		for j := range r.Ranks[i].Threads {
			if !r.Ranks[i].Threads[j].MPIHelper {
				n++
			}
		}
	}
	if n == 0 {
		return ""
	}
	return strconv.Itoa(n)
}

// pinning says which CPUs the MPI threads may use.
func pinning(r *analyze.Report) string {
	var lists []string
	ranks := map[string][]int{}
	for i := range r.Ranks {
		if t := mpiThread(&r.Ranks[i]); t != nil && t.AllowedCPUs != "" {
			if ranks[t.AllowedCPUs] == nil {
				lists = append(lists, t.AllowedCPUs)
			}
			ranks[t.AllowedCPUs] = append(ranks[t.AllowedCPUs], r.Ranks[i].Rank)
		}
	}
	for i, cpus := range lists {
		lists[i] = fmt.Sprintf("%s on CPU %s", human.Ranks(ranks[cpus]), cpus)
	}
	return strings.Join(lists, "; ")
}
