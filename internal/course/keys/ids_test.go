package keys

import (
	"fmt"
	"os"
	"strings"
	"testing"

	"github.com/gprof-mpi/gprof-mpi/internal/course/sheet"
)

func TestListsOfIDs(t *testing.T) {
	for text, want := range map[string]string{
		"Student ID\n 1 \n\n\"002\",,\n1\n# nobody\nab3 # late\n": "[1 002 ab3] <nil>",
		"1\n2,Li\n":      `line 2: "2,Li" is no ID`,
		"2.02E+09\n":     "line 1:",
		"a1\nA1":         "line 2: A1 differs from a1",
		"学号\n1\n2":       "[1 2] <nil>",
		"ann\nbob\nbob2": "[ann bob bob2] <nil>",
		"ID\n":           "it has no ID",
	} {
		if got := fmt.Sprint(parseIDs(text)); !strings.Contains(got, want) {
			t.Errorf("%q: %s", text, got)
		}
	}
}

func FuzzIDs(f *testing.F) {
	f.Add("id\n1\n\"a\";\n")
	f.Fuzz(func(t *testing.T, text string) {
		ids, _ := parseIDs(text)
		for _, id := range ids {
			if sheet.CheckID(id) != nil || strings.ContainsAny(id, "/ ") {
				t.Errorf("%q", id)
			}
		}
	})
}

func TestAKeyWithoutAnAnswerIsNotTakenForDone(t *testing.T) {
	b := Batch{Dir: t.TempDir(), Sheet: &sheet.Sheet{Questions: []sheet.Question{{Field: "A"}}}}
	if err := os.WriteFile(b.path("1"), []byte(`{"ID": 1, "A": null}`), 0o666); err != nil {
		t.Fatal(err)
	}
	if _, err := b.idsWithoutKey([]string{"1"}); err == nil || !strings.Contains(err.Error(), "it has no A") {
		t.Errorf("got %v", err)
	}
}
