package exporters

import (
	"io"

	"github.com/gprof-mpi/gprof-mpi/analyze"
	"github.com/gprof-mpi/gprof-mpi/internal/ipm"
)

func writeIPMBanner(w io.Writer, r *analyze.Report, o Options) error {
	return ipm.WriteBanner(w, r, ipm.ForReport(o.Getenv))
}

func writeIPMLog(w io.Writer, r *analyze.Report, o Options) error {
	return ipm.WriteLog(w, r, ipm.ForReport(o.Getenv))
}
