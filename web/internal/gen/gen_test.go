package main

import (
	"bytes"
	"fmt"
	"os"
	"path/filepath"
	"strings"
	"testing"
)

func TestGeneratedFilesAreFresh(t *testing.T) {
	t.Chdir("../..")
	files, err := generate()
	if err != nil {
		t.Fatal(err)
	}
	for name, want := range files {
		if got, _ := os.ReadFile(name); !bytes.Equal(got, want) {
			t.Errorf("web/%s is stale; run go generate ./web", name)
		}
	}
}

func TestBundleCannotEndItsElement(t *testing.T) {
	for source, want := range map[string]string{
		`alert("</SCRIPT>")`: `<\/SCRIPT>`, `alert("<!--<script>")`: "would break its element", `import "./gone.js"`: "Could not resolve",
	} {
		entry := filepath.Join(t.TempDir(), "main.js")
		if err := os.WriteFile(entry, []byte(source), 0o600); err != nil {
			t.Fatal(err)
		}
		if script, err := bundle(entry); !strings.Contains(fmt.Sprint(string(script), err), want) {
			t.Errorf("%s gives %s, %v; want %q", source, script, err, want)
		}
	}
}
