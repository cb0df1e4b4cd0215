package progress

import (
	"github.com/gprof-mpi/gprof-mpi/analyze"
	"github.com/gprof-mpi/gprof-mpi/profile"
)

// Open is profile.Open with its progress shown.
func (m *Meter) Open(dir string) (*profile.Profile, error) {
	defer m.Clear()
	return profile.Open(dir, func(done, total int) { m.Step("reading the nodes", done, total) })
}

// Analyze is analyze.Analyze with its progress shown.
func (m *Meter) Analyze(p *profile.Profile, o analyze.Options) (*analyze.Report, error) {
	defer m.Clear()
	o.Progress = m.Step
	return analyze.Analyze(p, o)
}
