package result

import (
	"strings"
	"testing"
	"time"

	"github.com/gprof-mpi/gprof-mpi/profile"
)

func TestFoldersAreNeverReused(t *testing.T) {
	t.Chdir(t.TempDir())
	started := time.Date(2026, 1, 2, 3, 4, 5, 0, time.UTC)
	for _, c := range []struct{ dir, launch, want string }{
		{"", "", "gprof-mpi-app-20260102-030405"},
		{"", "", "gprof-mpi-app-20260102-030405.2"},
		{"", "one", "gprof-mpi-job-one"},
		{"", "one", "gprof-mpi-job-one"}, // another rank of that launch
		{"a/b", "one", "a/b"},
		{"a/b", "two", "the output folder a/b is in use already"},
		{"a", "", "the output folder a is in use already"},
		{"a/b/run.gmp/c", "", "cannot write the result to a/b/run.gmp/c: not a directory; choose"},
	} {
		got, err := Create(c.dir, "/bin/app", profile.Run{Started: started, Launch: c.launch}, 0)
		if err == nil && got != c.want || err != nil && !strings.HasPrefix(err.Error(), c.want) {
			t.Errorf("%+v: %s, %v", c, got, err)
		}
	}
}

func TestNewestIsTheLastStarted(t *testing.T) {
	t.Chdir(t.TempDir())
	for dir, second := range map[string]int64{"a": 2, "b": 4, "c": 3, "d": 1} {
		if err := Extend(dir, profile.Run{Started: time.Unix(second, 0)}); err != nil {
			t.Fatal(err)
		}
	}
	Discard("b")
	if got, err := Newest(); got != "c" {
		t.Error(got, err)
	}
}

func TestCoverageNeedsTheEndOfEveryRank(t *testing.T) {
	const tag = "0123456789ab"
	dir := t.TempDir()
	for _, c := range []struct {
		tag, job string
		roll     profile.Roll
		want     Coverage
	}{
		{"", "other launch", profile.Roll{Size: 9}, Coverage{}},
		{tag, "a", profile.Roll{Size: 3, Ended: []profile.Rank{0, 2}, Finalized: 2}, Coverage{Nodes: 1}},
		{tag, "a", profile.Roll{Size: 3, Ended: []profile.Rank{1}, Finalized: 1}, Coverage{Nodes: 2, AllEnded: true, AllFinalized: true}},
		{tag, "killed", profile.Roll{Size: 1, Ended: []profile.Rank{0}}, Coverage{Nodes: 3, AllEnded: true}},
	} {
		err := profile.WriteNode(dir, NewName("n-1.site", c.tag), &profile.Node{Job: c.job, Roll: c.roll})
		if got := CoverageOf(dir, tag); err != nil || got != c.want {
			t.Errorf("after %+v: %+v, %v", c, got, err)
		}
	}
}
