package e2e

import (
	"bufio"
	"io"
	"net/http"
	"os/exec"
	"regexp"
	"strconv"
	"strings"
	"testing"

	"github.com/gprof-mpi/gprof-mpi/test/mpitest"
)

// pprof prepares the Go tool's pprof. It is run directly, so that it can be ended.
func (s sandbox) pprof(args ...string) *exec.Cmd {
	path, err := exec.Command("go", "tool", "-n", "pprof").Output()
	if err != nil {
		s.Fatal(err)
	}
	cmd := exec.CommandContext(s.Context(), strings.TrimSpace(string(path)), args...)
	cmd.Dir = s.Dir
	return cmd
}

// flat returns the first number on the line of pprof's output that ends with the given text, or 0.
func (s sandbox) flat(ending string, args ...string) float64 {
	s.Helper()
	out, err := s.pprof(args...).CombinedOutput()
	if err != nil {
		s.Fatalf("%v\n%s", err, out)
	}
	match := regexp.MustCompile(`(?m)^ *(-?[0-9.]+).* ` + regexp.QuoteMeta(ending) + `$`).FindSubmatch(out)
	if match == nil {
		return 0
	}
	value, _ := strconv.ParseFloat(string(match[1]), 64)
	return value
}

func TestGoToolPprof(t *testing.T) {
	s := newSandbox(t, mpitest.MPICH())
	r := s.profile(2, s.Build("phases.c"))
	s.Must("gprof-mpi", "report", "result", "-f", "pprof", "-o", "all.pb.gz")
	s.Must("gprof-mpi", "report", "result", "-f", "pprof", "-o", "rank0.pb.gz", "--rank", "0")
	top := func(function string, args ...string) float64 {
		return s.flat(function, append(append([]string{"-top", "-unit=ms"}, args...), "all.pb.gz")...)
	}
	s.wantNear("before_init", top("before_init"), 400, 60)
	s.wantNear("before_init on rank 0", top("before_init", "-tagfocus=rank=0"), 200, 40)
	s.wantNear("work on rank 0", top("work", "-tagfocus=rank=0"), 0, 0)
	s.wantNear("work on rank 1", top("work", "-tagfocus=rank=1"), 400, 60)
	s.wantNear("work on the main threads", top("work", "-tagfocus=thread=0"), 400, 60)
	s.wantNear("work on the host", top("work", "-tagfocus=host="+r.Hosts[0].Name), 400, 60)
	s.wantNear("before_init less rank 0's", top("before_init", "-diff_base=rank0.pb.gz"), 200, 40)
	s.wantNear("the barrier", top("MPI_Barrier", "-sample_index=mpi_time"), 1e3*s.function(r.MPI.Functions, "MPI_Barrier").Seconds, 1)
	s.wantNear("the line of work", s.flat("BURN(0.4);", "-list=^work$", "-unit=ms", "all.pb.gz"), 400, 60)

	s.Must("gprof-mpi", "run", "-o", "bytes", "-n", "2", s.Build("endings.c"))
	s.Must("gprof-mpi", "report", "bytes", "-f", "pprof", "-o", "bytes.pb.gz")
	s.wantNear("bytes", s.flat("MPI_Allreduce", "-top", "-sample_index=mpi_bytes", "-unit=B", "bytes.pb.gz"), 2*100*16, 0)

	server := s.pprof("-http=127.0.0.1:", "-no_browser", "all.pb.gz")
	stderr, err := server.StderrPipe()
	if err != nil || server.Start() != nil {
		t.Fatal(err)
	}
	defer func() { _, _ = server.Process.Kill(), server.Wait() }()
	var url string
	for lines := bufio.NewScanner(stderr); url == "" && lines.Scan(); {
		_, url, _ = strings.Cut(lines.Text(), "Serving web UI on ")
	}
	var page []byte
	mpitest.Eventually(func() bool {
		response, err := http.Get(url + "/ui/flamegraph")
		if err == nil {
			defer response.Body.Close()
			page, _ = io.ReadAll(response.Body)
		}
		return err == nil
	})
	if !strings.Contains(string(page), "before_init") {
		t.Errorf("the flame graph at %s lacks before_init", url)
	}
}
