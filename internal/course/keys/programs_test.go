package keys

import (
	"os"
	"path/filepath"
	"strings"
	"testing"

	"github.com/gprof-mpi/gprof-mpi/profile"
)

func TestChangedProgramIsNoticed(t *testing.T) {
	dir := t.TempDir()
	app, library := filepath.Join(dir, "app"), filepath.Join(dir, "libc.so")
	write := func(path, content string) {
		if err := os.WriteFile(path, []byte(content), 0o666); err != nil {
			t.Fatal(err)
		}
	}
	write(app, "one")
	write(library, "one")
	node := &profile.Node{Modules: []profile.Module{{Path: library}, {Path: app}}}
	if err := recordPrograms(dir, &profile.Job{Ranks: []*profile.Process{{Node: node, Command: []string{"./app"}}}}); err != nil {
		t.Fatal(err)
	}
	write(library, "two")
	if err := checkPrograms(dir); err != nil {
		t.Errorf("an update of the system must not matter: %v", err)
	}
	write(app, "two")
	if err := checkPrograms(dir); err == nil || !strings.Contains(err.Error(), "app has changed") {
		t.Errorf("got %v", err)
	}
}
