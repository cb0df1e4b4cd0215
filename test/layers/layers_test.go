// Package layers_test holds the project's imports to one direction.
package layers_test

import (
	"go/parser"
	"go/token"
	"io/fs"
	"os"
	"path"
	"slices"
	"strings"
	"testing"
)

const module = "github.com/gprof-mpi/gprof-mpi/"

// layers lists the folders from the top down. Code may import its own folder and those after it.
var layers = []string{
	"test", "cmd",
	"internal/launch", "internal/collect", "internal/course",
	"exporters", "web", "internal/compare", "internal/ipm",
	"analyze", "report",
	"intercept", "pmu",
	"internal/result", "internal/host", "internal/settings",
	"profile", "internal/text", "internal/parallel", "internal/version",
}

// layerOf returns -1 for a path that is in no layer.
func layerOf(file string) int {
	return slices.IndexFunc(layers, func(layer string) bool { return strings.HasPrefix(file+"/", layer+"/") })
}

// The files are parsed, and not built, so that those of other systems count too.
func TestImportsGoOneWay(t *testing.T) {
	t.Chdir("../..")
	imports := 0
	err := fs.WalkDir(os.DirFS("."), ".", func(file string, entry fs.DirEntry, err error) error {
		switch {
		case err != nil:
			return err
		case entry.IsDir() && slices.Contains([]string{".git", ".cache", "node_modules", "testdata"}, entry.Name()):
			return fs.SkipDir
		case path.Ext(file) != ".go" || strings.HasSuffix(file, "_test.go"):
			return nil
		case layerOf(file) < 0:
			t.Errorf("%s is in no layer; move it, or add its folder to the list in this test", file)
			return nil
		}
		parsed, err := parser.ParseFile(token.NewFileSet(), file, nil, parser.ImportsOnly)
		if err != nil {
			return err
		}
		for _, spec := range parsed.Imports {
			imported, ours := strings.CutPrefix(strings.Trim(spec.Path.Value, `"`), module)
			if !ours {
				continue
			}
			imports++
			if layerOf(imported) < layerOf(file) {
				t.Errorf("%s imports %s, which lies above it; move what both need into the lower folder", file, imported)
			}
		}
		return nil
	})
	if err != nil || imports == 0 {
		t.Fatalf("found %d imports within %s: %v", imports, module, err)
	}
}
