package api

import (
	"flag"
	"fmt"
	"go/constant"
	"go/importer"
	"go/token"
	"go/types"
	"io"
	"os"
	"os/exec"
	"slices"
	"strings"
	"testing"
)

var update = flag.Bool("update", false, "add newly exported names to "+listing)

const (
	listing = "api.txt"
	module  = "github.com/gprof-mpi/gprof-mpi/"
)

func TestPublicNamesAreKept(t *testing.T) {
	data, err := os.ReadFile(listing)
	if err != nil {
		t.Fatal(err)
	}
	promised := strings.FieldsFunc(string(data), func(r rune) bool { return r == '\n' })
	var exported []string
	for _, p := range publicPackages(t) {
		exported = append(exported, describe(p)...)
	}
	for _, line := range promised {
		if !slices.Contains(exported, line) {
			t.Errorf("gone or changed, which breaks users' programs: %s", line)
		}
	}
	for _, line := range exported {
		switch {
		case strings.Contains(line, "internal/"):
			t.Errorf("users cannot name the types in: %s", line)
		case !*update && !slices.Contains(promised, line):
			t.Errorf("unexport it, or promise it with `go test ./internal/api -update`: %s", line)
		}
	}
	if *update && !t.Failed() {
		slices.Sort(exported)
		if err := os.WriteFile(listing, []byte(strings.Join(exported, "\n")+"\n"), 0o666); err != nil {
			t.Fatal(err)
		}
	}
}

// publicPackages returns those that other modules can import, as they are on Linux.
func publicPackages(t *testing.T) (packages []*types.Package) {
	list := func(args ...string) []string {
		cmd := exec.Command("go", append([]string{"list"}, args...)...)
		cmd.Env, cmd.Stderr = append(os.Environ(), "GOOS=linux"), t.Output()
		out, err := cmd.Output()
		if err != nil {
			t.Fatal(err)
		}
		return strings.Split(strings.TrimSpace(string(out)), "\n")
	}
	paths := slices.DeleteFunc(list("-f", `{{if ne .Name "main"}}{{.ImportPath}}{{end}}`, "../../..."), func(path string) bool {
		return strings.Contains(path+"/", "/internal/")
	})
	compiled := map[string]string{}
	for _, line := range list(append([]string{"-export", "-f", "{{.ImportPath}} {{.Export}}"}, paths...)...) {
		path, file, _ := strings.Cut(line, " ")
		compiled[path] = file
	}
	from := importer.ForCompiler(token.NewFileSet(), "gc", func(path string) (io.ReadCloser, error) { return os.Open(compiled[path]) })
	for _, path := range paths {
		// By this, `go test` knows not to reuse its result once a file of the package has changed.
		_, _ = os.ReadDir("../../" + strings.TrimPrefix(path, module))
		p, err := from.Import(path)
		if err != nil {
			t.Fatal(err)
		}
		packages = append(packages, p)
	}
	return packages
}

// describe returns a line for each exported name, field and method.
func describe(p *types.Package) (lines []string) {
	text := func(t types.Type) string {
		if s, ok := t.(*types.Signature); ok {
			t = types.NewSignatureType(nil, nil, nil, unnamed(s.Params()), unnamed(s.Results()), s.Variadic())
		}
		return types.TypeString(t, func(other *types.Package) string {
			if other == p {
				return ""
			}
			return strings.TrimPrefix(other.Path(), module)
		})
	}
	add := func(format string, args ...any) {
		lines = append(lines, p.Name()+"."+strings.TrimSpace(fmt.Sprintf(format, args...)))
	}
	for _, name := range slices.DeleteFunc(p.Scope().Names(), func(name string) bool { return !token.IsExported(name) }) {
		switch o := p.Scope().Lookup(name).(type) {
		case *types.Const:
			// A plain number is a default or a limit, and may be tuned.
			if _, plain := o.Type().(*types.Basic); plain && o.Val().Kind() != constant.String {
				add("%s const %s", name, text(o.Type()))
			} else {
				add("%s const %s = %s", name, text(o.Type()), o.Val().ExactString())
			}
		case *types.Var:
			add("%s var %s", name, text(o.Type()))
		case *types.Func:
			add("%s %s", name, text(o.Type()))
		case *types.TypeName:
			if s, ok := o.Type().Underlying().(*types.Struct); ok {
				add("%s type struct", name)
				for i := range s.NumFields() {
					if f := s.Field(i); f.Exported() {
						add("%s.%s %s %s", name, f.Name(), text(f.Type()), s.Tag(i))
					}
				}
			} else {
				add("%s type %s", name, text(o.Type().Underlying()))
			}
			for m := range types.NewMethodSet(types.NewPointer(o.Type())).Methods() {
				receiver := "pointer"
				if types.NewMethodSet(o.Type()).Lookup(p, m.Obj().Name()) != nil {
					receiver = "value"
				}
				if m.Obj().Exported() {
					add("%s.%s %s method %s", name, m.Obj().Name(), receiver, text(m.Type()))
				}
			}
		}
	}
	return lines
}

// unnamed drops the names of parameters, which no caller depends on.
func unnamed(t *types.Tuple) *types.Tuple {
	var list []*types.Var
	for v := range t.Variables() {
		list = append(list, types.NewParam(token.NoPos, nil, "", v.Type()))
	}
	return types.NewTuple(list...)
}
