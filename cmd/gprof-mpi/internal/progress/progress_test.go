package progress

import (
	"io"
	"strings"
	"testing"
	"time"

	"github.com/gprof-mpi/gprof-mpi/analyze"
	"github.com/gprof-mpi/gprof-mpi/test/synthetic"
)

// ticking returns a meter whose clock moves on by a step whenever it is read.
func ticking(terminal bool, step time.Duration) (*Meter, *strings.Builder) {
	var out strings.Builder
	var now time.Time
	return start(&out, terminal, func() time.Time {
		now = now.Add(step)
		return now
	}), &out
}

func TestQuickWorkShowsNothing(t *testing.T) {
	for _, terminal := range []bool{false, true} {
		m, out := ticking(terminal, 10*time.Millisecond)
		for i := range 99 {
			m.Step("reading", i, i%2*100)
		}
		m.Clear()
		if out.Len() > 0 {
			t.Errorf("%q", out)
		}
	}
}

func TestALogGetsALineWheneverTheTimeHasDoubled(t *testing.T) {
	m, out := ticking(false, 100*time.Millisecond)
	for i := range 100 {
		m.Step("reading", i+1, 100)
	}
	m.Clear()
	if want := "gprof-mpi: reading, 10%\ngprof-mpi: reading, 20%\ngprof-mpi: reading, 40%\ngprof-mpi: reading, 80%\n"; out.String() != want {
		t.Errorf("%q", out)
	}
}

func TestATerminalHasOneLineThatIsCleared(t *testing.T) {
	m, out := ticking(true, time.Second)
	m.Step("reading", 1, 4)
	m.Step("done", 0, 0)
	m.Clear()
	if want := "\rgprof-mpi: reading, 25%\rgprof-mpi: done        \r               \r"; out.String() != want {
		t.Errorf("%q", out)
	}
}

func TestEveryStageIsShown(t *testing.T) {
	dir := t.TempDir()
	if err := synthetic.Write(dir, synthetic.Options{Ranks: 2, PerNode: 1}); err != nil {
		t.Fatal(err)
	}
	m, out := ticking(true, time.Second)
	p, err := m.Open(dir)
	if err == nil {
		_, err = m.Analyze(p, analyze.Options{})
	}
	if err == nil {
		_, err = io.WriteString(m.Writer(io.Discard), "12345")
	}
	if err != nil {
		t.Fatal(err)
	}
	for _, want := range []string{"reading the nodes, 50%", "following the waiting", "adding up the ranks, 100%", "writing, 5 B so far"} {
		if !strings.Contains(out.String(), want) {
			t.Errorf("%q is not in %q", want, out)
		}
	}
}
