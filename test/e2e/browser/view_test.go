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

	"github.com/gprof-mpi/gprof-mpi/test/browser"
	"github.com/gprof-mpi/gprof-mpi/test/mpitest"
)

// startView starts the server, and returns its URL and a function that stops it.
func startView(s *mpitest.Sandbox, args ...string) (*url.URL, func() *mpitest.Job) {
	s.Helper()
	job := s.Command(append([]string{"gprof-mpi", "view"}, args...)...)
	job.Stdout = nil
	out, err := job.StdoutPipe()
	if err != nil {
		s.Fatal(err)
	}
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
	if err != nil {
		s.Fatal(err)
	}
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
		if s.WantText(body, c.text); status != c.status {
			t.Errorf("%s%s has the status %d, want %d", c.host, c.path, status, c.status)
		}
	}

	busy := s.Try("gprof-mpi", "view", "result", "--addr", server.Host)
	if s.WantText(busy.Err.String(), "address already in use; choose another address with --addr"); busy.Code() != 1 {
		t.Error(busy)
	}
	job := stop()
	if s.WantText(job.Err.String(), fmt.Sprintf("ssh -L %s:%s ", server.Port(), server.Host), server.String()); job.Code() != 0 {
		t.Error(job)
	}
	for text, args := range map[string][]string{
		"give one such as localhost:8080": {"--addr", "8080"}, "port up to 65535": {"--addr", "localhost:70000"}, "numbered from 1": {"--job", "0"},
	} {
		job := s.Try(append([]string{"gprof-mpi", "view", "result"}, args...)...)
		if s.WantText(job.Err.String(), text); job.Code() != 2 {
			t.Error(job)
		}
	}
}

func browseServed(s *mpitest.Sandbox, chromium *browser.Browser) {
	// The server's user may not be able to read the checkout, so the source is said to be in the sandbox.
	s.Write("phases.c", s.Read(mpitest.Repository("testdata", "common/phases.c")))
	s.Must(s.Profiling(1, s.Build("common/phases.c", "-fdebug-prefix-map="+mpitest.Repository("testdata/common")+"="+s.Dir))...)
	server, stop := startView(s)
	defer stop()
	t := newTab(s, chromium)
	t.url = server.String()
	t.open("view=code&function=before_init")
	graph, source := t.value(first("a[href^='pprof/graph']")+".href"), t.value(first("a[href^='pprof/source']")+".href")
	t.load(graph, "svg .node")
	s.WantText(t.text("svg .node"), "before_init")
	t.load(source, "pre")
	s.WantText(t.text("pre"), "BURN(0.2);")
}
