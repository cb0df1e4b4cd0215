package main

import (
	"cmp"
	"context"
	"encoding/json"
	"fmt"
	"os"
	"path/filepath"
	"regexp"
	"strconv"
)

// hotspot is decoded apart from the exporter's types, as a user's script would do it.
type hotspot struct {
	Function    string  `json:"function"`
	SelfSeconds float64 `json:"self_seconds"`
	Kernel      struct {
		Bound            string   `json:"bound"`
		Arithmetic       string   `json:"arithmetic"`
		Access           string   `json:"access"`
		GFlops           *float64 `json:"gflops"`
		Source           string   `json:"source"`
		MemoryBoundShare *float64 `json:"memory_bound_share"`
	} `json:"kernel"`
}

// profile runs a job under gprof-mpi, and gives each outcome its true rate and its hotspot.
func (b *bench) profile(ctx context.Context, dir string, j job, outcomes []outcome) error {
	result := filepath.Join(b.dir, "results", j.name())
	// gprof-mpi never overwrites a result.
	if err := os.RemoveAll(result); err != nil {
		return err
	}
	if err := os.MkdirAll(filepath.Dir(result), 0o777); err != nil {
		return err
	}
	command := []string{b.profiler, "run", "-q", "-o", result, "-n", strconv.Itoa(j.ranks()), "--", program}
	out, err := b.execute(ctx, dir, append(command, j.runArguments(b.seconds)...)...)
	if err != nil {
		return err
	}
	if err := readRates(out, outcomes); err != nil {
		return err
	}
	out, err = b.execute(ctx, dir, b.profiler, "report", result, "--format", "json")
	if err != nil {
		return err
	}
	if err := os.WriteFile(result+".json", []byte(out), 0o666); err != nil {
		return err
	}
	var report struct {
		Hotspots []hotspot `json:"hotspots"`
	}
	if err := json.Unmarshal([]byte(out), &report); err != nil {
		return fmt.Errorf("reading the report: %w", err)
	}
	for i := range outcomes {
		outcomes[i].hotspot = findHotspot(report.Hotspots, outcomes[i].kernel, len(outcomes) == 1)
	}
	return nil
}

// findHotspot returns a kernel's function, within any namespace or module and with any compiler's
// suffix. Failing that, a kernel that ran alone is the top hotspot.
func findHotspot(hotspots []hotspot, k kernel, alone bool) hotspot {
	// In a library, the function that is called is not the one that does the work.
	if !k.OpenBLAS || k.Function != "" {
		named := regexp.MustCompile(`(^|::|_MOD_)` + regexp.QuoteMeta(cmp.Or(k.Function, k.Name)) + `_?($|[. <])`)
		for _, h := range hotspots {
			if named.MatchString(h.Function) {
				return h
			}
		}
	}
	if alone && len(hotspots) > 0 {
		return hotspots[0]
	}
	return hotspot{}
}
