package typed

import (
	"encoding/json"
	"errors"
	"os"
	"path/filepath"
	"strings"
	"syscall"
	"testing"
)

func TestMistakesAreLocatedAndExplained(t *testing.T) {
	for text, want := range map[string]string{
		"{“ID”: 1}":                       "line 1, column 2: “ is a curly",
		"{\"ID\": 1，\n\"a\": 2}":          "line 1, column 9: ， is a full-width comma",
		"{\"名\"： 1}":                      "line 1, column 5: ： is a full-width colon",
		"{\"a\": \"x”,\n\"b\": 1}":        "line 1, column 9: ” is a curly",
		"{\"a\": \"x”, \"b\": 1}":         "line 1, column 9: ” is a curly",
		"{\n  \"a\": 1,\n}":               "line 2, column 9: a trailing comma",
		"{\"a\": [1,]}":                   "line 1, column 9: a trailing comma",
		"```json\n{}\n```":                "line 1, column 1: a Markdown fence",
		`{"a": "“hi”",}`:                  "line 1, column 13: a trailing comma",
		`{"a": 1；}`:                       "line 1, column 8: '；' does not belong",
		"{'a': 1}":                        "line 1, column 2: a single quote",
		"{\"a\": MPI_Barrier}":            "line 1, column 7: a word without quotes",
		"{a: 1}":                          "line 1, column 2: a word without quotes",
		"{\"a\": 1\n \"b\": 2}":           "line 2, column 2: a comma is missing",
		"{\"a\" 1}":                       "line 1, column 6: a colon is missing",
		"{\"a\": 05}":                     "line 1, column 7: a number starts with 0",
		"{\"a\": ５}":                      "line 1, column 7: ５ is a full-width digit",
		"{\"a\":\u30001}":                 "line 1, column 6: the invisible or full-width character U+3000",
		"{\"a\": 1 // one\n}":             "line 1, column 9: a comment",
		"{\"a\": \"x\n}":                  "line 1, column 9: a string has no closing quote",
		"{\"a\": 1\n\n":                   "line 1, column 8: the file ends too soon",
		"{\"a\": 1}\n{}":                  "line 2, column 1: there is more after the end",
		" \n":                             "line 1, column 1: the file is empty",
		"\n [1]":                          "line 2, column 2: the file must hold one object",
		"{\"a\": \ufffd}":                 "line 1, column 7: this is not plain text",
		"{\x00}\x00":                      "line 1, column 2: this is not plain text", // UTF-16 without its mark
		`{"a": "C:\hw"}`:                  "line 1, column 10: a lone backslash",
		"{name: 1}":                       "line 1, column 2: a word without quotes",
		"{\"Task1\": 1,\n \"task1 \": 2}": `line 2, column 2: the key "task1 " is repeated, from line 1`,
		`{"a": [{"b": 1, "b": 1}]}`:       `line 1, column 17: the key "b" is repeated`,
	} {
		if err := CheckObject(text); err == nil || !strings.HasPrefix(err.Error(), want) {
			t.Errorf("%q: %v\nwant %s", text, err, want)
		}
	}
	if err := CheckObject(`{"a": {"a": "“x”"}, "b": [{"a": 1}, {"a": 1e999}]}`); err != nil {
		t.Error(err)
	}
}

func TestEncodings(t *testing.T) {
	for _, data := range []string{
		"{é\n}", "\xef\xbb\xbf{é\r\n}", "{é\r}", "\xff\xfe{\x00\xe9\x00\n\x00}\x00", "\xfe\xff\x00{\x00\xe9\x00\n\x00}",
	} {
		if got := decode([]byte(data)); got != "{é\n}" {
			t.Errorf("%q is %q", data, got)
		}
	}
}

func TestFilesThatCannotBeRead(t *testing.T) {
	dir := t.TempDir()
	if err := errors.Join(os.WriteFile(filepath.Join(dir, "large"), nil, 0o644), os.Truncate(filepath.Join(dir, "large"), 1<<36),
		syscall.Mkfifo(filepath.Join(dir, "pipe"), 0o644)); err != nil {
		t.Fatal(err)
	}
	for name, want := range map[string]string{"large": "limit of 2 KiB", "pipe": "not a regular file", ".": "not a regular file", "none": "no such file"} {
		if _, err := ReadFile(filepath.Join(dir, name), 2048); err == nil || !strings.Contains(err.Error(), want) {
			t.Errorf("%s: %v", name, err)
		}
	}
}

func FuzzObject(f *testing.F) {
	f.Add([]byte(`{"a": [1, {"b": "x”}],}`))
	f.Add([]byte("\xff\xfe{\x00}\x00"))
	f.Fuzz(func(t *testing.T, data []byte) {
		text := decode(data)
		err := CheckObject(text)
		at, located := errors.AsType[*Problem](err)
		if err == nil && !json.Valid([]byte(text)) || err != nil && (!located || at.Line < 1 || at.Line > 1+strings.Count(text, "\n") || at.Column < 1) {
			t.Errorf("%q: %v", text, err)
		}
	})
}
