package timing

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

// pprofCommand prepares the Go tool's pprof. It is run directly, so that it can be ended.
func pprofCommand(s *mpitest.Sandbox, args ...string) *exec.Cmd {
	cmd := exec.CommandContext(s.Context(), mpitest.AsDeveloper(s.T, nil, "go", "tool", "-n", "pprof"), args...)
	cmd.Dir = s.Dir
	return cmd
}

// pprofValue returns the first number on the line of pprof's output that ends with the given text, or 0.
func pprofValue(s *mpitest.Sandbox, ending string, args ...string) float64 {
	s.Helper()
	out, err := pprofCommand(s, args...).CombinedOutput()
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
	s := mpitest.Parallel(t, mpitest.MPICH())
	r := s.Profile(2, s.Build("common/phases.c"))
	s.Must("gprof-mpi", "report", "result", "-f", "pprof", "-o", "all.pb.gz")
	s.Must("gprof-mpi", "report", "result", "-f", "pprof", "-o", "rank0.pb.gz", "--rank", "0")
	top := func(function string, args ...string) float64 {
		return pprofValue(s, function, append(append([]string{"-top", "-unit=ms"}, args...), "all.pb.gz")...)
	}
	s.WantNear("before_init", top("before_init"), 400, 60)
	s.WantNear("before_init on rank 0", top("before_init", "-tagfocus=rank=0"), 200, 40)
	s.WantNear("work on rank 0", top("work", "-tagfocus=rank=0"), 0, 0)
	s.WantNear("work on rank 1", top("work", "-tagfocus=rank=1"), 400, 60)
	s.WantNear("work on the main threads", top("work", "-tagfocus=thread=0"), 400, 60)
	s.WantNear("work on the host", top("work", "-tagfocus=host="+r.Hosts[0].Name), 400, 60)
	s.WantNear("before_init less rank 0's", top("before_init", "-diff_base=rank0.pb.gz"), 200, 40)
	s.WantNear("the barrier", top("MPI_Barrier", "-sample_index=mpi_time"), 1e3*s.Function(r.MPI.Functions, "MPI_Barrier").Seconds, 1)
	s.WantNear("the line of work", pprofValue(s, "BURN(0.4);", "-list=^work$", "-unit=ms", "all.pb.gz"), 400, 60)

	s.Must("gprof-mpi", "run", "-o", "bytes", "-n", "2", s.Build("common/endings.c"))
	s.Must("gprof-mpi", "report", "bytes", "-f", "pprof", "-o", "bytes.pb.gz")
	s.WantNear("bytes", pprofValue(s, "MPI_Allreduce", "-top", "-sample_index=mpi_bytes", "-unit=B", "bytes.pb.gz"), 2*100*16, 0)

	server := pprofCommand(s, "-http=127.0.0.1:", "-no_browser", "all.pb.gz")
	stderr, err := server.StderrPipe()
	if err != nil || server.Start() != nil {
		t.Fatal(err)
	}
	t.Cleanup(func() { _ = server.Wait() }) // the test's context ends it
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
