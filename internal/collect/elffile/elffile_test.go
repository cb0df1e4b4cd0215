package elffile

import (
	"errors"
	"os"
	"path/filepath"
	"strings"
	"syscall"
	"testing"
)

func must(t testing.TB, err error) {
	t.Helper()
	if err != nil {
		t.Fatal(err)
	}
}

// hold returns a file that is held in one of the three ways.
func hold(t *testing.T, path, way string) *Held {
	held, err := Hold(path)
	must(t, err)
	t.Cleanup(held.Close)
	if way == "mapping" {
		held.image = mapIfRoom(held.file, held.Size())
	}
	if way != "descriptor" {
		held.file.Close()
		held.file = nil
	}
	return held
}

func TestHeldFile(t *testing.T) {
	replace := func() error { return os.Rename("b", "a") }
	for _, c := range []struct {
		name   string
		change func() error
		// survivors are the ways that still read the old content. The others must fail.
		survivors string
	}{
		{"left alone", func() error { return nil }, "descriptor mapping path"},
		{"replaced", replace, "descriptor mapping"},
		{"deleted", func() error { return os.Remove("a") }, "descriptor mapping"},
		{"rewritten", func() error { return os.WriteFile("a", []byte("rewritten"), 0o644) }, ""},
		{"emptied", func() error { return os.Truncate("a", 0) }, ""},
		{"replaced and rewritten", func() error { return errors.Join(replace(), os.WriteFile("alias", []byte("rewritten"), 0o644)) }, ""},
	} {
		for _, way := range []string{"descriptor", "mapping", "path"} {
			t.Chdir(t.TempDir())
			must(t, errors.Join(os.WriteFile("a", []byte("old"), 0o644), os.WriteFile("b", []byte("new"), 0o644), os.Link("a", "alias")))
			held := hold(t, "a", way)
			must(t, c.change())
			content := make([]byte, 3)
			_, err := held.ReadAt(content, 0)
			survives := strings.Contains(c.survivors, way)
			if survives != (err == nil) || survives == held.Changed() || survives && string(content) != "old" {
				t.Errorf("%s, by %s: %q, %v", c.name, way, content, err)
			}
		}
	}
}

func TestPipeIsRefusedWithoutBlocking(t *testing.T) {
	path := filepath.Join(t.TempDir(), "pipe")
	must(t, syscall.Mkfifo(path, 0o644))
	if _, err := Hold(path); err == nil {
		t.Error("a pipe was accepted")
	}
}
