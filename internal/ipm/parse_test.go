package ipm

import (
	"context"
	"os"
	"os/exec"
	"path/filepath"
	"strings"
	"testing"
	"time"

	"github.com/gprof-mpi/gprof-mpi/analyze"
	"github.com/gprof-mpi/gprof-mpi/profile"
)

// ipmParse runs IPM's own reader on a job's log in a new folder, and returns what it printed and that folder.
func ipmParse(t *testing.T, j *profile.Job, flags string, env ...string) (out, dir string) {
	t.Helper()
	tree := os.Getenv("GPROF_MPI_TEST_IPM")
	if tree == "" {
		t.Skip("set GPROF_MPI_TEST_IPM to IPM's source tree, and install ploticus")
	}
	dir = t.TempDir()
	ploticus, err := exec.LookPath("ploticus")
	if err == nil {
		err = os.Symlink(ploticus, filepath.Join(dir, "pl"))
	}
	if err == nil {
		err = os.WriteFile(filepath.Join(dir, "log"), []byte(written(t, WriteLog, reportOf(t, j, analyze.Options{}), env...)), 0o644)
	}
	if err != nil {
		t.Fatal(err)
	}
	ctx, cancel := context.WithTimeout(t.Context(), time.Minute)
	defer cancel()
	cmd := exec.CommandContext(ctx, "perl", append([]string{filepath.Join(tree, "bin/ipm_parse")}, strings.Fields(flags+" log")...)...)
	cmd.Dir, cmd.WaitDelay = dir, time.Second
	cmd.Env = append(os.Environ(), "IPM_KEYFILE="+filepath.Join(tree, "etc/ipm_key_mpi"), "PATH="+dir+":"+os.Getenv("PATH"))
	text, err := cmd.CombinedOutput()
	out = string(text)
	if err != nil || strings.Contains(out, "ERROR") || strings.Contains(out, "Unrecognized") {
		t.Fatalf("%s: %v\n%s", cmd, err, out)
	}
	return out, dir
}

func page(t *testing.T, dir, name string) string {
	t.Helper()
	paths, _ := filepath.Glob(filepath.Join(dir, "*_log_ipm_unknown", name))
	if len(paths) != 1 {
		t.Fatalf("want one %s, not %v", name, paths)
	}
	data, err := os.ReadFile(paths[0])
	if err != nil {
		t.Fatal(err)
	}
	return string(data)
}

func TestIPMParseFull(t *testing.T) {
	for _, env := range []string{"IPM_LOG=terse", "IPM_NESTED_REGIONS=1"} {
		out, _ := ipmParse(t, withCounts(sample()), "-full", env)
		want(t, out, "command : ./app 42 (completed)", "2 on 1 nodes", "gflop/sec : 6.00000e+00 total",
			"# wallclock 16 8 6 10 # user 10 5 5 5 # system 2 1 1 1 # mpi 4 2 1 3", "# gbytes 1.5 0.75 0.5 1", "PAPI_DP_OPS 5e+10 2.5e+10",
			"MPI_Barrier 2 5 50.00", "MPI_Irecv 1 4 25.00", "MPI_Send 1 3 25.00",
			"region : solve [ntasks] = 2 # # [total] <avg> min max # entries 4 2 2 2 # wallclock 7 3.5 3 4", "region : io")
	}
	partial := sample()
	partial.Size = 3
	out, _ := ipmParse(t, partial, "-x -full")
	want(t, out, "3 on 1 nodes", "gflop/sec : NaN")
}

func TestIPMParseHTML(t *testing.T) {
	_, dir := ipmParse(t, withCounts(sample()), "-html", "IPM_NESTED_REGIONS=1")
	want(t, page(t, dir, "index.html"), "command: ./app 42", "2 on 1 hosts", "1.5 gbytes", "PAPI_DP_OPS", "50000000000", "index_solve.html")
	solve, io := page(t, dir, "index_solve.html"), page(t, dir, "index_io.html")
	want(t, solve, "MPI_Send", "MPI_Irecv", "2000000001")
	if strings.Contains(solve, "MPI_Barrier") || !strings.Contains(io, "MPI_Barrier") {
		t.Errorf("the barrier is in the wrong region:\n%s", solve)
	}
	want(t, page(t, dir, "img/mpi_pie_solve.png"), "PNG")
}

func TestIPMParseWithoutCalls(t *testing.T) {
	j := sample()
	for _, p := range j.Ranks {
		p.Calls, p.Regions, p.MPI, p.Wall, p.Usage = nil, nil, 0, 0, nil
	}
	ipmParse(t, j, "-full")
	ipmParse(t, j, "-html")
}

func TestIPMParseTakesTextForText(t *testing.T) {
	_, dir := ipmParse(t, withHostileText(sample()), "-html", "IPM_LOG=terse")
	if _, err := os.Stat(filepath.Join(dir, "pwned")); err == nil {
		t.Error("a name was run as a command")
	}
	if html := page(t, dir, "index.html") + page(t, dir, "hostlist.html"); strings.Contains(html, "<script") || !strings.Contains(html, "&#60;script") {
		t.Error(html)
	}
}
