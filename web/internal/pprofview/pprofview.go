// Package pprofview serves the graph and source views of pprof, for a profile that may have come from anyone.
package pprofview

import (
	"bytes"
	"fmt"
	"io"
	"net/http"
	"os/exec"
	"path"
	"regexp"
	"strings"
	"sync"

	"github.com/gprof-mpi/gprof-mpi/web/internal/csp"
)

type views struct {
	handlers func() (map[string]http.Handler, error)
}

// Handler serves the paths that end in "graph" and "source". It calls write and starts pprof when one is first asked for.
func Handler(write func(io.Writer) error) http.Handler {
	return &views{sync.OnceValues(func() (map[string]http.Handler, error) { return startPprof(write) })}
}

// hideMenus hides the entries of pprof's menus that lead nowhere here.
const hideMenus = "<style>#topbtn, #flamegraph, #peek, #disasm, #config, #download { display: none !important; }</style></head>"

var (
	styleElement = regexp.MustCompile(`(?s)<style[^>]*>(.*?)</style>`)
	scriptPolicy = regexp.MustCompile(`script-src 'nonce-\w+'`)
)

func (v *views) ServeHTTP(w http.ResponseWriter, r *http.Request) {
	view := path.Base(r.URL.Path)
	if _, err := exec.LookPath("dot"); err != nil && view == "graph" {
		http.Error(w, "pprof draws its graph with Graphviz, and the machine that runs gprof-mpi view has no dot on its PATH.\n"+
			"Install the package graphviz, or load its module and start gprof-mpi view again.\n"+
			"The report's own flame graph and tables show the same stacks without it.", http.StatusNotImplemented)
		return
	}
	handlers, err := v.handlers()
	if err != nil {
		http.Error(w, fmt.Sprint("pprof did not start: ", err), http.StatusInternalServerError)
		return
	}
	reply := &bufferedReply{header: http.Header{}, status: http.StatusOK}
	handlers["/"+view].ServeHTTP(reply, r)
	if reply.status != http.StatusOK {
		http.Error(w, "pprof says: "+reply.String(), reply.status)
		return
	}
	// pprof's own policy allows any inline style. This one keeps its nonce, and allows the styles that the page came with.
	page, styles := strings.Replace(reply.String(), "</head>", hideMenus, 1), "style-src"
	head, _, _ := strings.Cut(page, "</head>")
	for _, match := range styleElement.FindAllStringSubmatch(head, -1) {
		styles += " " + csp.Hash(match[1])
	}
	w.Header().Set("Content-Security-Policy", fmt.Sprintf("default-src 'none'; img-src data:; base-uri 'none'; form-action 'none'; "+
		"frame-ancestors 'none'; %s; %s", styles, scriptPolicy.FindString(reply.header.Get("Content-Security-Policy"))))
	w.Header().Set("Content-Type", "text/html; charset=utf-8")
	_, _ = io.WriteString(w, page) // a reader who has gone needs no error
}

// bufferedReply is a response that is yet to be sent.
type bufferedReply struct {
	bytes.Buffer
	header http.Header
	status int
}

func (h *bufferedReply) Header() http.Header    { return h.header }
func (h *bufferedReply) WriteHeader(status int) { h.status = status }
