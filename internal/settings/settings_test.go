package settings

import (
	"io/fs"
	"os"
	"regexp"
	"slices"
	"strings"
	"testing"
)

func TestRowsAreConsistent(t *testing.T) {
	seen := map[string]bool{}
	for _, v := range All {
		value, err := v.Value(func(string) string { return "" })
		if seen[v.Name] || !strings.HasPrefix(v.Name, Prefix) || err != nil || value != v.Default {
			t.Errorf("%+v: %q, %v", v, value, err)
		}
		seen[v.Name] = true
	}
}

// eachProductFile reads the manual, and the Go and C that is neither generated, nor for tests, nor in this package.
func eachProductFile(t *testing.T, visit func(path, text string)) {
	skipped := regexp.MustCompile(`(^|/)\.[^/]|^(node_modules|test|testdata|internal/settings)$|_test\.|\.gen\.`)
	wanted := regexp.MustCompile(`\.(go|c|h)$|^(docs/.*|README)\.md$`)
	root := os.DirFS("../..")
	err := fs.WalkDir(root, ".", func(path string, entry fs.DirEntry, err error) error {
		if err == nil && entry.IsDir() && skipped.MatchString(path) {
			return fs.SkipDir
		}
		if err != nil || skipped.MatchString(path) || !wanted.MatchString(path) {
			return err
		}
		text, err := fs.ReadFile(root, path)
		visit(path, string(text))
		return err
	})
	if err != nil {
		t.Fatal(err)
	}
}

func TestEveryVariableThatIsMentionedIsInTheTable(t *testing.T) {
	mention := regexp.MustCompile(`\b` + Prefix + `[A-Z0-9_]+`)
	eachProductFile(t, func(path, text string) {
		for _, name := range mention.FindAllString(text, -1) {
			if !strings.HasPrefix(name, Prefix+"TEST_") && !slices.ContainsFunc(All, func(v Variable) bool { return v.Name == name }) {
				t.Errorf("%s mentions %s, which is not in the table", path, name)
			}
		}
	})
}

func TestCodeTakesNamesFromTheTable(t *testing.T) {
	literal := regexp.MustCompile(`"` + Prefix + `[A-Z0-9_]*=?"`)
	eachProductFile(t, func(path, text string) {
		if found := literal.FindAllString(text, -1); found != nil && !strings.HasSuffix(path, ".md") {
			t.Errorf("%s spells out %s; take the name from package settings, or in C from its generated header", path, found)
		}
	})
}
