package browser

import (
	"errors"
	"os/exec"
	"testing"

	"github.com/gprof-mpi/gprof-mpi/test/browser"
	"github.com/gprof-mpi/gprof-mpi/test/mpitest"
)

func TestUnseenInChromium(t *testing.T) {
	chromium, err := browser.Start()
	if errors.Is(err, exec.ErrNotFound) {
		t.Skip(err)
	} else if err != nil {
		t.Fatal(err)
	}
	t.Cleanup(func() { chromium.Close() })
	s := mpitest.New(t, mpitest.MPICH())
	s.Profile(2, s.Build("common/unseen.c"), s.OffsetOfBarrier())
	page := browse(s, chromium, "report", "result")
	s.WantText(page.text(".tiles"), "In MPIn/a", "Parallel efficiencyn/a", "Culpritn/a")
	for _, view := range []string{"overview", "overview&region=steps", "ranks", "code", "mpi", "kernels", "run"} {
		page.open("view=" + view)
		s.WantText(page.text("main"), "MPI calls were not seen on rank")
	}
}
