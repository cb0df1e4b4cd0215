package doctor

import (
	"testing"

	"github.com/gprof-mpi/gprof-mpi/profile"
)

func TestCountersSayWhatWorks(t *testing.T) {
	clock := profile.Counter{Name: "task-clock", Requested: true}
	for want, c := range map[Check]profile.Counting{
		{OK, "counters", "this user can count 2 events of the AMD Zen 3 set"}: {
			Set: "AMD Zen 3", Counters: []profile.Counter{{Name: "a"}, {Name: "b"}, clock},
		},
		{Note, "counters", "this user can count 1 event of the AMD Zen 3 set; not b, c: do this"}: {
			Set: "AMD Zen 3", Counters: []profile.Counter{{Name: "a"}, {Name: "b", Problem: "do this"}, {Name: "c", Problem: "do this"}, clock},
		},
		{Note, "counters", "none (MPI profiles do not need them, and software events such as page-faults work)"}: {
			Problem: "none", Counters: []profile.Counter{clock},
		},
	} {
		if got := describeCounters(&c); got != want {
			t.Errorf("got  %v\nwant %v", got, want)
		}
	}
}
