package browser

import (
	"bufio"
	"fmt"
	"io"
	"net/http"
	"net/url"
	"strings"
	"syscall"
	"testing"

	"github.com/gprof-mpi/gprof-mpi/test/mpitest"
)

// startView starts the server, and returns its URL and a function that stops it.
func startView(s *mpitest.Sandbox, args ...string) (*url.URL, func() *mpitest.Job) {
	s.Helper()
	job := s.Command(append([]string{"gprof-mpi", "view"}, args...)...)
	job.Stdout = nil
	out, err := job.StdoutPipe()
	s.Check(err)
	job.Begin()
	line, _ := bufio.NewReader(out).ReadString('\n')
	address, err := url.Parse(strings.TrimSpace(line))
	if err != nil || line == "" {
		s.Fatal(err, job.End())
	}
	return address, func() *mpitest.Job {
		_ = job.Process.Signal(syscall.SIGINT)
		return job.End()
	}
}

// httpGet asks a server of the test's own for a path, under any host name.
func httpGet(s *mpitest.Sandbox, server *url.URL, host, path string) (status int, body string) {
	s.Helper()
	request, _ := http.NewRequest(http.MethodGet, "http://"+server.Host+path, nil)
	request.Host, request.Close = host, true
	reply, err := (&http.Transport{}).RoundTrip(request)
	s.Check(err)
	defer reply.Body.Close()
	content, _ := io.ReadAll(reply.Body)
	return reply.StatusCode, string(content)
}

func TestView(t *testing.T) {
	s := mpitest.New(t, mpitest.OpenMPI())
	generate(s, "result", 4, 2)
	s.Env = append(s.Env, "PATH="+s.Dir) // which has no Graphviz
	server, stop := startView(s, "result")
	other, stopOther := startView(s, "result", "--addr", ":0")
	stopOther()
	if server.Hostname() != "127.0.0.1" || other.Hostname() != "127.0.0.1" || len(server.Path) < 26 || server.Path == other.Path {
		t.Errorf("want loopback and a new secret each time, not %s and %s", server, other)
	}
	for _, c := range []struct {
		host, path string
		status     int
		text       string
	}{
		{server.Host, server.Path, 200, "Rank 2 spends"},
		{"localhost:9999", server.Path, 200, "Rank 2 spends"}, // through a tunnel
		{"rebound.invalid:" + server.Port(), server.Path, 403, "does not go by that name"},
		{server.Host, other.Path, 404, "Open the whole address"},
		{server.Host, server.Path + "pprof/graph", 501, "Install the package graphviz"},
	} {
		status, body := httpGet(s, server, c.host, c.path)
		s.WantText(body, c.text)
		if status != c.status {
			t.Errorf("%s%s has the status %d, want %d", c.host, c.path, status, c.status)
		}
	}

	view := func(option, value string) *mpitest.Job { return s.Try("gprof-mpi", "view", "result", option, value) }
	view("--addr", server.Host).Want(1, "address already in use; choose another address with --addr")
	stop().Want(0, fmt.Sprintf("ssh -L %s:%s ", server.Port(), server.Host), server.String())
	view("--addr", "8080").Want(2, "give one such as localhost:8080")
	view("--addr", "localhost:70000").Want(2, "port up to 65535")
	view("--job", "0").Want(2, "numbered from 1")
}

func TestServedPageLinksToPprof(test *testing.T) {
	t := newTab(test)
	// The server's user may not be able to read the checkout, so the source is said to be in the sandbox.
	t.Write("phases.c", t.Read(mpitest.Repository("testdata", "common/phases.c")))
	t.Must(t.Profiling(1, t.Build("common/phases.c", "-fdebug-prefix-map="+mpitest.Repository("testdata/common")+"="+t.Dir))...)
	server, stop := startView(t.Sandbox)
	defer stop()
	t.url = server.String()
	t.open("view=code&function=before_init")
	graph, source := t.value(first("a[href^='pprof/graph']")+".href"), t.value(first("a[href^='pprof/source']")+".href")
	t.Check(t.chromium.Open(graph, "svg .node"))
	t.WantText(t.text("svg .node"), "before_init")
	t.Check(t.chromium.Open(source, "pre"))
	t.WantText(t.text("pre"), "BURN(0.2);")
}
