package progress

import (
	"io"

	"github.com/gprof-mpi/gprof-mpi/analyze"
	"github.com/gprof-mpi/gprof-mpi/internal/text/human"
	"github.com/gprof-mpi/gprof-mpi/profile"
)

// Open is profile.Open with its progress shown.
func (m *Meter) Open(dir string) (*profile.Profile, error) {
	defer m.Clear()
	defer limitGarbage()
	return profile.Open(dir, func(done, total int) { m.Step("reading the nodes", done, total) })
}

// Analyze is analyze.Analyze with its progress shown.
func (m *Meter) Analyze(p *profile.Profile, o analyze.Options) (*analyze.Report, error) {
	defer m.Clear()
	o.Progress = m.Step
	return analyze.Analyze(p, o)
}

// Writer returns w with its progress shown. Clear must follow the last write.
func (m *Meter) Writer(w io.Writer) io.Writer { return &writer{w, m, 0} }

type writer struct {
	out     io.Writer
	meter   *Meter
	written uint64
}

func (w *writer) Write(data []byte) (int, error) {
	n, err := w.out.Write(data)
	w.written += uint64(n)
	w.meter.show(false, func() string { return "writing, " + human.Bytes(w.written) + " so far" })
	return n, err
}
