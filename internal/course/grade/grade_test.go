package grade

import (
	"encoding/csv"
	"encoding/json"
	"fmt"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"testing"
	"time"

	"golang.org/x/text/encoding/unicode"

	"github.com/gprof-mpi/gprof-mpi/internal/course/sheet"
	"github.com/gprof-mpi/gprof-mpi/internal/text/schemagen"
)

func put(t *testing.T, path, content string) {
	if err := os.MkdirAll(filepath.Dir(path), 0o755); err != nil {
		t.Fatal(err)
	}
	if err := os.WriteFile(path, []byte(content), 0o644); err != nil {
		t.Fatal(err)
	}
}

func graded(t *testing.T, s *sheet.Sheet, paths ...string) *Class {
	c, err := Grade("keys", s, paths)
	if err != nil {
		t.Fatal(err)
	}
	return c
}

func written(t *testing.T, format string, c *Class) string {
	var b strings.Builder
	if err := Formats[format](&b, c); err != nil {
		t.Fatal(err)
	}
	return b.String()
}

const clean = "{\n\"ID\": @,\n\"Task0\": \"MPI_Barrier\",\n\"Task1\": 5,\n\"Task2\": 1\n}\n"

func TestGeneratedFilesAreFresh(t *testing.T) {
	schemagen.Generate(t, "grade.schema.gen.json", "gprof-mpi grade", Class{}, "internal/course/grade", "internal/course/typed")
}

func TestAClassOf200(t *testing.T) {
	t.Chdir(t.TempDir())
	with := func(pairs ...string) string { return strings.NewReplacer(pairs...).Replace(clean) }
	students := []struct {
		name, content string // @ is the ID
		score         float64
		status        Status
		reason        string
	}{
		{"@.json", clean, 3, Graded, ""},
		{"@.json", "\ufeff" + with("\n", "\r\n"), 3, Graded, ""},
		{"@.json", "UTF-16" + clean, 3, Graded, ""},
		{"@.JSON", with("@", `" @"`, "5", `"5"`, ": 1", ": 1.0"), 3, Graded, ""},
		{"@.json", with("Task", "task ", "MPI_Barrier", " mpi_barrier "), 3, Graded, ""},
		{"@.json", with("MPI_Barrier", "PMPI_Barrier"), 3, Graded, ""},
		{"@.json", with("MPI_Barrier", "MPI_Barrier ( )", `"ID"`, `"Name": "李", "ID"`), 3, Graded, ""},
		{"@.json", with("5", "50"), 2, Graded, "Task1 is 50, not 5"},
		{"@.json", with("5", "[5]", "Barrier", "Ibarrier"), 1, Graded, `Task0 is "MPI_Ibarrier", not "MPI_Barrier". Task1 is [5], not 5`},
		{"@.json", with(`"Task2"`, `"Task3"`, "5", "null"), 1, Graded, `Task1 is not answered (there is "Task3", which is no question). Task2 is not answered (there is "Task3", which is no question)`},
		{"@.json", with(": 1", ": true"), 2, Graded, "Task2 is true, not 1"},
		{"@.json", with(": 1", ": 1,"), 0, Invalid, "line 5, column 11: a trailing comma; remove it"},
		{"@.json", with("5,", "5，"), 0, Invalid, "line 4, column 11: ， is a full-width comma; type the plain ,"},
		{"@.json", with("Task2", "Task1"), 0, Invalid, `line 5, column 1: the key "Task1" is repeated, from line 4; keep one`},
		{"@.json", clean + strings.Repeat(" ", LargestFile), 0, Invalid, "it is larger than the limit of 64 KiB"},
		{"", "", 0, Missing, "nothing was handed in"},
		{"@/answer.json", clean, 3, Graded, ""},
		{"li_4711_@.json.txt", with("5,", "5"), 0, Invalid, "line 5, column 1: a comma is missing before this key"},
		{"@.json", with("@", "2020000000"), 3, Graded, ""},
		{"late/@.json", clean, 3, Graded, ""},
	}
	for i := range 200 {
		id, s := fmt.Sprint(2020000000+i), students[i%len(students)]
		put(t, "keys/"+id+".json", strings.ReplaceAll(clean, "@", id))
		content := strings.ReplaceAll(s.content, "@", id)
		if text, ok := strings.CutPrefix(content, "UTF-16"); ok {
			content, _ = unicode.UTF16(unicode.LittleEndian, unicode.UseBOM).NewEncoder().String(text)
		}
		if s.name != "" {
			put(t, "in/"+strings.ReplaceAll(s.name, "@", id), content)
		}
	}
	put(t, "in/2020000000 (1).json", with("@", "2020000000", "5", "4"))
	put(t, "in/notes.json", with("@", "7"))
	put(t, "in/__MACOSX/2020000015.json", "x")

	c := graded(t, nil, ".", "in/2020000001.json")
	for i, got := range c.Students {
		want := students[i%len(students)]
		if reason := strings.Join(got.reasons(), ". "); got.ID != fmt.Sprint(2020000000+i) || got.Score != want.score || got.MaxScore != 3 ||
			got.Status != want.status || reason != want.reason {
			t.Errorf("%s is %s with %v (%s), want %+v", got.ID, got.Status, got.Score, reason, want)
		}
	}
	// Each kind of student comes 10 times. The graded ones have 36 of 42 points.
	if want := "200 IDs: 140 graded (mean 86%), 50 invalid, 10 missing; 1 with duplicates, 31 misnamed, 1 unmatched"; c.Summary() != want {
		t.Errorf("%s\nwant %s", c.Summary(), want)
	}
	if d := c.Duplicates[0]; !d.Differ || !slices.Equal(d.Files, []string{"in/2020000000.json", "in/2020000000 (1).json"}) {
		t.Errorf("%+v", d)
	}
	if err := schemagen.Validator(t, Schema)(written(t, "json", c)); err != nil {
		t.Error(err)
	}
	var back Class
	if err := json.Unmarshal([]byte(written(t, "json", c)), &back); err != nil || back.Students[11].Problem.Column != 11 || back.Missing[0] != "2020000015" {
		t.Error(err, back.Students[11])
	}
	if rows, err := csv.NewReader(strings.NewReader(written(t, "csv", c))).ReadAll(); err != nil || len(rows) != 202 ||
		strings.Join(rows[8][:8], " ") != "2020000007 graded 2 3 1 0 1 in/2020000007.json" {
		t.Error(err, rows[8])
	}
}

func TestEachStudentGetsTheirOwnFile(t *testing.T) {
	t.Chdir(t.TempDir())
	answer := func(id, a int) string { return fmt.Sprintf(`{"ID": %d, "A": %d}`, id, a) }
	for id := 1001; id <= 1006; id++ {
		put(t, fmt.Sprintf("keys/%d.json", id), answer(id, 1))
	}
	for i, f := range [][2]string{ // oldest first
		{"1001_li/answer.json", answer(1001, 1)}, {"1001_li/report.json", `{"schema_version": 1}`}, {"1001_li/report.pdf", "%PDF"},
		{"1002_qian/1002.json", answer(1002, 1)}, {"1003_zhao/1002.json", answer(1002, 0)}, {"mine.json", answer(1002, 0)},
		{"1004.json", "{,}"}, {"1004 (1).json", answer(1004, 0)}, {"1004-2.json", "{\"A\": \"1\u200b\"}"},
		{"张三1005.json", `{"A": 1,}`}, {"1006_sun/hw/answer.json", answer(0, 1)},
	} {
		put(t, "in/"+f[0], f[1])
		if err := os.Chtimes("in/"+f[0], time.Time{}, time.Unix(1e9+3600*int64(i), 0)); err != nil {
			t.Fatal(err)
		}
	}
	var got []string
	for _, s := range graded(t, nil, "in").Students {
		got = append(got, fmt.Sprint(s.File, " ", s.Score))
	}
	if want := []string{
		"in/1001_li/answer.json 1", "in/1002_qian/1002.json 1", "in/1003_zhao/1002.json 0", "in/1004-2.json 1", "in/张三1005.json 0", "in/1006_sun/hw/answer.json 1",
	}; !slices.Equal(got, want) {
		t.Error(got)
	}
}

func TestStudentsTextStaysText(t *testing.T) {
	t.Chdir(t.TempDir())
	put(t, "keys/1.json", `{"ID": 1, "A": "x"}`)
	put(t, "keys/2.json", `{"ID": 2, "A": "x"}`)
	put(t, "=cmd|\x1b[2J.json", `{"ID": 1, "A": "=1+1\u001b[2J\n@SUM(1)\u202e"}`)
	put(t, "+stray\r.json", "-1")
	if err := os.Symlink("keys/2.json", "2.json"); err != nil {
		t.Fatal(err)
	}
	c := graded(t, nil, ".")
	if c.Students[1].Status != Invalid {
		t.Errorf("a link to the key: %+v", c.Students[1])
	}
	rows, err := csv.NewReader(strings.NewReader(written(t, "csv", c))).ReadAll()
	if err != nil || len(rows) != 4 {
		t.Fatal(err, rows)
	}
	for _, cell := range slices.Concat(rows...) {
		if cell != "" && strings.ContainsAny(cell[:1], "=+-@") || strings.ContainsAny(cell, "\x1b\r\n\u202e") {
			t.Errorf("%q", cell)
		}
	}
	if text := written(t, "text", c); strings.ContainsAny(text, "\x1b\r\u202e") {
		t.Errorf("%q", text)
	}
}

func TestPointsTolerancesAndTheNewestFile(t *testing.T) {
	t.Chdir(t.TempDir())
	put(t, "keys/007.json", `{"ID": "007", "Time": 10, "Bytes": 9007199254740993}`)
	put(t, "new/007.json", `{"ID": "007", "Time": "11", "Bytes": 9007199254740992}`)
	put(t, "old/007.json", `{"ID": "007", "Time": 11.1, "Bytes": 9007199254740993}`)
	if err := os.Chtimes("old/007.json", time.Time{}, time.Unix(1e9, 0)); err != nil {
		t.Fatal(err)
	}
	s := &sheet.Sheet{Questions: []sheet.Question{{Field: "Time", Points: new(2.5), Tolerance: 0.1}}}
	if got := graded(t, s, "old", "new").Students[0]; got.Score != 2.5 || got.MaxScore != 3.5 || got.File != "new/007.json" {
		t.Errorf("%+v", got)
	}
	if got := graded(t, s, "old").Students[0]; got.Score != 1 || got.Answers[0].Reason != "Time is 11.1, not within 10% of 10" {
		t.Errorf("%+v", got)
	}
}

func TestABrokenKeyStopsEverything(t *testing.T) {
	for content, want := range map[string]string{`{"ID": 1, "A": 1,}`: "trailing comma", `{"ID": 2, "A": 1}`: "not its name", `{"ID": 1, "A": null}`: "lacks an answer"} {
		t.Chdir(t.TempDir())
		put(t, "keys/1.json", content)
		if _, err := Grade("keys", nil, []string{"."}); err == nil || !strings.Contains(err.Error(), want) {
			t.Errorf("%s: %v", content, err)
		}
	}
}

func FuzzAnswers(f *testing.F) {
	f.Add(`{"ID": 1, "A": ["x", {"b": 1e400}], "B": "PMPI_X()"}`)
	f.Fuzz(func(t *testing.T, text string) {
		fields, _ := parseAnswers(text)
		for _, field := range fields {
			if !sameAnswer(field.Value, field.Value, 0) {
				t.Errorf("%s is not itself", shortJSON(field.Value))
			}
		}
	})
}
