package pprofview

import (
	"bytes"
	"errors"
	"flag"
	"io"
	"net/http"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"time"

	"github.com/google/pprof/driver"
	pprof "github.com/google/pprof/profile"
)

// startPprof runs pprof's driver as far as its web handlers, and returns them by path.
func startPprof(write func(io.Writer) error) (handlers map[string]http.Handler, err error) {
	var data bytes.Buffer
	if err := write(&data); err != nil {
		return nil, err
	}
	p, err := pprof.Parse(&data)
	if err != nil {
		return nil, err
	}
	allowed := map[string]bool{}
	for _, f := range p.Function {
		if _, known := allowed[f.Filename]; !known {
			allowed[f.Filename] = isSource(f.Filename)
		}
		if !allowed[f.Filename] {
			f.Filename = ""
		}
	}
	for _, s := range p.Sample {
		s.Label = nil // the graph would hang a box for each host under every function
	}
	host := pprofHost{p}
	err = driver.PProf(&driver.Options{
		Flagset: pprofFlags{new(flag.FlagSet)}, Fetch: host, Sym: host, Obj: host, UI: host,
		HTTPServer: func(args *driver.HTTPServerArgs) error {
			handlers = args.Handlers
			return nil
		},
	})
	return handlers, err
}

var sourceExtensions = strings.Fields(".c .h .cc .cpp .cxx .c++ .hh .hpp .hxx .h++ .tcc .tpp .ipp .inl .inc .cu .cuh .hip .s " +
	".f .for .ftn .f77 .f90 .f95 .f03 .f08 .f18 .fpp .fypp .cuf .rs .go .pyx .pxd .zig .d .chpl .upc")

// isSource says whether pprof may read a file. A result can come from anyone, and name any file as its source.
// pprof also looks for the end of the name in the current folder and those above it, so the same must hold there.
func isSource(name string) bool {
	dir, err := os.Getwd()
	if err != nil || !hasSourceName(name) || leadsElsewhere(name) {
		return false
	}
	for below := ""; dir != below; dir, below = filepath.Dir(dir), dir {
		for end, more := name, true; more; _, end, more = strings.Cut(end, "/") {
			if leadsElsewhere(filepath.Join(dir, end)) {
				return false
			}
		}
	}
	return true
}

func hasSourceName(path string) bool {
	return slices.Contains(sourceExtensions, strings.ToLower(filepath.Ext(path)))
}

// leadsElsewhere says whether a path opens anything but a source file. One that opens nothing does not.
func leadsElsewhere(path string) bool {
	info, err := os.Stat(path)
	if err != nil {
		return false
	}
	target, err := filepath.EvalSymlinks(path)
	return err != nil || !info.Mode().IsRegular() || !hasSourceName(target)
}

// pprofHost gives pprof its profile, and no terminal, browser or program to run.
type pprofHost struct{ profile *pprof.Profile }

var errNoBinaries = errors.New("binaries are not read")

// Fetch names no source, because pprof would save a copy of what came from one.
func (h pprofHost) Fetch(string, time.Duration, time.Duration) (*pprof.Profile, string, error) {
	return h.profile, "", nil
}

func (pprofHost) Symbolize(string, driver.MappingSources, *pprof.Profile) error { return nil }

func (pprofHost) Open(string, uint64, uint64, uint64, string) (driver.ObjFile, error) {
	return nil, errNoBinaries
}

func (pprofHost) Disasm(string, uint64, uint64, bool) ([]driver.Inst, error) {
	return nil, errNoBinaries
}

func (pprofHost) ReadLine(string) (string, error)     { return "", io.EOF }
func (pprofHost) Print(...any)                        {}
func (pprofHost) PrintErr(...any)                     {} // the page shows these too
func (pprofHost) IsTerminal() bool                    { return false }
func (pprofHost) WantBrowser() bool                   { return false }
func (pprofHost) SetAutoComplete(func(string) string) {}

// pprofFlags is a command line that asks for the web views. Nothing listens on its address.
type pprofFlags struct{ *flag.FlagSet }

func (f pprofFlags) Parse(func()) []string {
	_ = f.Set("http", "localhost:0") // pprof has defined it by now, and it takes any text
	return []string{"report"}
}

func (pprofFlags) StringList(_, _, _ string) *[]*string { return new([]*string) }
func (pprofFlags) ExtraUsage() string                   { return "" }
func (pprofFlags) AddExtraUsage(string)                 {}
