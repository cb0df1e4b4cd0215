package web

import (
	"errors"
	"io"
	"net/http"
	"net/http/httptest"
	"os"
	"path/filepath"
	"strings"
	"syscall"
	"testing"

	pprof "github.com/google/pprof/profile"

	"github.com/gprof-mpi/gprof-mpi/analyze"
	"github.com/gprof-mpi/gprof-mpi/profile"
	"github.com/gprof-mpi/gprof-mpi/test/synthetic"
)

const secret = "0123456789abcdef"

func check(t *testing.T, err error) {
	t.Helper()
	if err != nil {
		t.Fatal(err)
	}
}

func smallProfile(t *testing.T) *profile.Profile {
	dir := filepath.Join(t.TempDir(), "result")
	check(t, synthetic.Write(dir, synthetic.Options{Ranks: 8, Slow: []int{2}}))
	p, err := profile.Load(dir)
	check(t, err)
	return p
}

func smallReport(t *testing.T) *analyze.Report {
	r, err := analyze.Analyze(smallProfile(t), analyze.Options{})
	check(t, err)
	return r
}

func ask(h http.Handler, method, host, path string) *httptest.ResponseRecorder {
	request, reply := httptest.NewRequest(method, path, nil), httptest.NewRecorder()
	request.Host = host
	h.ServeHTTP(reply, request)
	return reply
}

func TestGuards(t *testing.T) {
	h, err := Handler(smallReport(t), Site{Secret: secret, Hosts: []string{"login1", ""}, Pprof: func(io.Writer) error { return errors.New("unused") }})
	check(t, err)
	const root = "/" + secret + "/"
	for _, c := range []struct {
		method, host, path string
		status             int
	}{
		{"GET", "127.0.0.1:8000", root, 200}, {"GET", "localhost:9", root, 200}, {"GET", "[::1]:9", root, 200},
		{"GET", "LOGIN1", root, 200}, {"GET", "localhost", "/" + secret, 302},
		{"GET", "rebound.invalid", root, 403}, {"GET", "localhost.rebound.invalid:80", root, 403},
		{"GET", "127.0.0.1.rebound.invalid", root, 403}, {"GET", "", root, 403},
		{"GET", "localhost", "/", 404}, {"GET", "localhost", "/" + secret[1:] + "/", 404}, {"GET", "localhost", "/" + secret + "0/", 404},
		{"GET", "localhost", "/pprof/source", 404}, {"GET", "localhost", "/debug/pprof/", 404},
		{"GET", "localhost", root + "../serve.go", 404}, {"GET", "localhost", root + "ui/main.js", 404},
		{"GET", "localhost", root + "pprof/download", 404}, {"GET", "localhost", root + "pprof/saveconfig", 404},
		{"GET", "localhost", root + "pprof/disasm", 404},
		{"POST", "localhost", root, 405}, {"DELETE", "localhost", root + "pprof/source", 405},
	} {
		reply := ask(h, c.method, c.host, c.path)
		if shown := strings.Contains(reply.Body.String(), "Rank 2 spends"); reply.Code != c.status || shown != (c.status == 200) {
			t.Errorf("%v: status %d, and the report is shown: %v", c, reply.Code, shown)
		}
		if c.status >= 400 && strings.Contains(reply.Body.String()+reply.Header().Get("Location"), secret) {
			t.Errorf("%v gives the secret away", c)
		}
		csp := reply.Header().Get("Content-Security-Policy")
		if !strings.HasPrefix(csp, "default-src 'none'") || !strings.Contains(csp, "frame-ancestors 'none'") || strings.Contains(csp, "unsafe") ||
			reply.Header().Get("Referrer-Policy") != "no-referrer" {
			t.Errorf("%v has the headers %v", c, reply.Header())
		}
	}
}

func TestWhatCannotBeServed(t *testing.T) {
	if _, err := Handler(smallReport(t), Site{Secret: "short"}); err == nil || !strings.Contains(err.Error(), "can be guessed") {
		t.Errorf("a short secret gives %v", err)
	}
	if err := Write(io.Discard, &analyze.Report{}); !errors.Is(err, analyze.ErrNoDetail) {
		t.Errorf("a report without rows gives %v", err)
	}
}

// A result can come from anyone, and name any file as a function's source.
func TestPprofShowsOnlySourceFiles(t *testing.T) {
	dir := t.TempDir()
	in := func(name string) string { return filepath.Join(dir, name) }
	check(t, errors.Join(os.WriteFile(in("app.c"), []byte("public <b>line</b>\n"), 0o600), os.WriteFile(in("key"), []byte("private line\n"), 0o600),
		os.Symlink("key", in("link.c")), syscall.Mkfifo(in("pipe.c"), 0o600)))
	p := &pprof.Profile{SampleType: []*pprof.ValueType{{Type: "cpu", Unit: "nanoseconds"}}}
	// pprof finds the last two from the current folder.
	check(t, os.Mkdir(in("build"), 0o700))
	t.Chdir(in("build"))
	for i, name := range []string{in("app.c"), in("key"), in("link.c"), in("pipe.c"), "link.c", "/elsewhere/build/link.c"} {
		f := &pprof.Function{ID: uint64(i + 1), Name: "<i>in " + name, Filename: name}
		l := &pprof.Location{ID: f.ID, Line: []pprof.Line{{Function: f, Line: 1}}}
		p.Function, p.Location = append(p.Function, f), append(p.Location, l)
		p.Sample = append(p.Sample, &pprof.Sample{Location: []*pprof.Location{l}, Value: []int64{1e9}})
	}
	h, err := Handler(smallReport(t), Site{Secret: secret, Pprof: p.Write})
	check(t, err)
	reply := ask(h, "GET", "localhost", "/"+secret+"/pprof/source")
	if body := reply.Body.String(); !strings.Contains(body, "public &lt;b&gt;line") || strings.Contains(body, "private") || strings.Contains(body, "<i>in") {
		t.Errorf("status %d:\n%s", reply.Code, body)
	}
	if csp := reply.Header().Get("Content-Security-Policy"); !strings.Contains(csp, "script-src 'nonce-") || strings.Contains(csp, "unsafe") {
		t.Errorf("the policy is %s", csp)
	}
}
