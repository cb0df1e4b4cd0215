package collect

import (
	"testing"
	"time"
)

const (
	stat   = "7 (a) b) c) R 1 7 7 0 -1 4194304 301 0 2 0 150 50 0 0 20 0 1 0"
	status = "Name:\ta\nCpus_allowed:\tf\nCpus_allowed_list:\t0-3,8\nvoluntary_ctxt_switches:\t5\nnonvoluntary_ctxt_switches:\t6\n"
)

func TestParseThreadUsage(t *testing.T) {
	u := parseThreadUsage(stat, status, "a (7)\nse.nr_migrations     :      9\n", "2000000123 77 3\n")
	if u.CPU != 2000000123 || *u.Queued != 77 || *u.Migrations != 9 || u.AllowedCPUs != "0-3,8" ||
		u.MinorFaults != 301 || u.MajorFaults != 2 || u.VoluntarySwitches != 5 || u.InvoluntarySwitches != 6 {
		t.Errorf("%+v", u)
	}
	// A kernel without scheduler statistics.
	if u := parseThreadUsage(stat, status, "", "0 0 0\n"); u.CPU != 2*time.Second || u.Queued != nil || u.Migrations != nil {
		t.Errorf("%+v", u)
	}
}

func FuzzThreadUsage(f *testing.F) {
	f.Add(stat, status)
	f.Fuzz(func(t *testing.T, stat, other string) {
		if u := parseThreadUsage(stat, other, other, other); u != nil && u.CPU < 0 {
			t.Errorf("%+v", u)
		}
	})
}
