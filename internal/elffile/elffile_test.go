package elffile

import (
	"errors"
	"os"
	"path/filepath"
	"syscall"
	"testing"
)

func TestHeldFile(t *testing.T) {
	t.Chdir(t.TempDir())
	if err := errors.Join(os.WriteFile("a", []byte("old"), 0o644), os.WriteFile("b", []byte("new"), 0o644), os.Link("a", "alias")); err != nil {
		t.Fatal(err)
	}
	held, err := Hold("a")
	if err != nil {
		t.Fatal(err)
	}
	defer held.Close()
	content := make([]byte, 3)
	err = os.Rename("b", "a")
	if _, readErr := held.ReadAt(content, 0); err != nil || readErr != nil || string(content) != "old" {
		t.Errorf("after it was replaced: %q, %v, %v", content, err, readErr)
	}
	err = os.WriteFile("alias", []byte("rewritten"), 0o644)
	if _, readErr := held.ReadAt(content, 0); err != nil || !errors.Is(readErr, errChanged) {
		t.Errorf("after it was rewritten: %v, %v", err, readErr)
	}
}

func TestPipeIsRefusedWithoutBlocking(t *testing.T) {
	path := filepath.Join(t.TempDir(), "pipe")
	if err := syscall.Mkfifo(path, 0o644); err != nil {
		t.Fatal(err)
	}
	if _, err := Hold(path); err == nil {
		t.Error("a pipe was accepted")
	}
}
