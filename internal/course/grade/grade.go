// Package grade scores students' answers against a folder of keys.
package grade

import (
	"cmp"
	_ "embed" // for the schema
	"errors"
	"fmt"
	"maps"
	"math"
	"slices"

	"github.com/gprof-mpi/gprof-mpi/internal/course/sheet"
	"github.com/gprof-mpi/gprof-mpi/internal/course/typed"
)

// Schema is the JSON Schema of a Class.
//
//go:generate go test -run TestGeneratedFilesAreFresh -update
//go:embed grade.schema.gen.json
var Schema string

// Status says whether a student's file could be scored.
type Status string

// The statuses.
const (
	Graded  Status = "graded"
	Invalid Status = "invalid" // the file could not be read
	Missing Status = "missing"
)

// Class is the scores of a class, field for field as the JSON format has them. Later releases add fields and keep these.
type Class struct {
	SchemaVersion int         `json:"schema_version" jsonschema:"enum=1"`
	Students      []Student   `json:"students"` // one for each key, in the order of their IDs
	Missing       []string    `json:"missing"`  // the IDs without a file
	Duplicates    []Duplicate `json:"duplicates"`
	Misnamed      []Remark    `json:"misnamed"`
	Unmatched     []Remark    `json:"unmatched"` // the files that belong to no key
}

// Student is one ID's score.
type Student struct {
	ID       string         `json:"id"`
	Status   Status         `json:"status"`
	File     string         `json:"file,omitempty"`
	Score    float64        `json:"score"`
	MaxScore float64        `json:"max_score"`
	Problem  *typed.Problem `json:"problem,omitempty"` // why no answer could be scored
	Answers  []Mark         `json:"answers"`
}

// Mark is the score for one field.
type Mark struct {
	Field     string  `json:"field"`
	Given     any     `json:"given"` // nil if the field is not answered
	Expected  any     `json:"expected"`
	Points    float64 `json:"points"`
	MaxPoints float64 `json:"max_points"`
	Reason    string  `json:"reason,omitempty"` // why the points are lost
}

// Duplicate is an ID with several files, of which the first counts.
type Duplicate struct {
	ID     string   `json:"id"`
	Files  []string `json:"files"`
	Differ bool     `json:"differ"` // they do not all get the same score
}

// Remark says what is amiss with a file.
type Remark struct {
	File   string `json:"file"`
	ID     string `json:"id,omitempty"` // the student for whom it was scored
	Reason string `json:"reason"`
}

// Grade scores files, and those in folders. Without a sheet, given or kept with the keys, each field of a key is worth one point.
func Grade(keyDir string, s *sheet.Sheet, paths []string) (_ *Class, err error) {
	if s == nil {
		s, err = SheetOf(keyDir)
		if err != nil {
			return nil, err
		}
	}
	keys, err := readKeys(keyDir, cmp.Or(s, new(sheet.Sheet)).Questions)
	if err != nil {
		return nil, err
	}
	files, err := readSubmissions(paths, keyDir)
	if err != nil {
		return nil, err
	}
	c := &Class{SchemaVersion: 1, Missing: []string{}, Duplicates: []Duplicate{}, Misnamed: []Remark{}, Unmatched: []Remark{}}
	byID := map[string][]*submission{}
	for _, f := range files {
		id, remark := f.identify(keys)
		if id == "" {
			c.Unmatched = append(c.Unmatched, Remark{File: f.path, Reason: remark})
			continue
		}
		byID[id] = append(byID[id], f)
		if remark != "" {
			c.Misnamed = append(c.Misnamed, Remark{f.path, keys[id].id, remark})
		}
	}
	byNumber := func(a, b string) int { return cmp.Or(cmp.Compare(len(a), len(b)), cmp.Compare(a, b)) }
	for _, id := range slices.SortedFunc(maps.Keys(keys), byNumber) {
		c.add(keys[id], byID[id])
	}
	return c, nil
}

func (c *Class) add(k key, files []*submission) {
	if files == nil {
		c.Missing = append(c.Missing, k.id)
		c.Students = append(c.Students, score(k, nil))
		return
	}
	slices.SortStableFunc(files, byPrecedence)
	student := score(k, files[0])
	duplicate := Duplicate{ID: k.id}
	for _, f := range files {
		duplicate.Files = append(duplicate.Files, f.path)
		duplicate.Differ = duplicate.Differ || score(k, f).Score != student.Score
	}
	c.Students = append(c.Students, student)
	if len(files) > 1 {
		c.Duplicates = append(c.Duplicates, duplicate)
	}
}

// score takes a nil submission for a missing one.
func score(k key, f *submission) Student {
	student := Student{ID: k.id, Status: Missing, Problem: &typed.Problem{Cause: "nothing was handed in"}}
	var given []Field
	if f != nil {
		student = Student{ID: k.id, Status: Graded, File: f.path}
		given = f.fields
		if f.problem != nil {
			located, _ := errors.AsType[*typed.Problem](f.problem)
			student.Status = Invalid
			student.Problem = cmp.Or(located, &typed.Problem{Cause: f.problem.Error()})
		}
	}
	for _, wanted := range k.fields {
		question := k.questions[typed.Fold(wanted.Name)]
		m := Mark{Field: wanted.Name, Given: fieldValue(given, wanted.Name), Expected: wanted.Value, MaxPoints: *cmp.Or(question.Points, new(1.0))}
		switch {
		case student.Problem != nil:
			m.Reason = student.Problem.Error()
		case m.Given == nil:
			m.Reason = m.Field + " is not answered" + unaskedField(given, k)
		case sameAnswer(m.Given, m.Expected, question.Tolerance):
			m.Points = m.MaxPoints
		case question.Tolerance > 0:
			m.Reason = fmt.Sprintf("%s is %s, not within %.3g%% of %s", m.Field, shortJSON(m.Given), 100*question.Tolerance, shortJSON(m.Expected))
		default:
			m.Reason = fmt.Sprintf("%s is %s, not %s", m.Field, shortJSON(m.Given), shortJSON(m.Expected))
		}
		student.Answers = append(student.Answers, m)
		student.Score = addPoints(student.Score, m.Points)
		student.MaxScore = addPoints(student.MaxScore, m.MaxPoints)
	}
	return student
}

// unaskedField names the first field of a file that is not asked for, which may be a misspelt one.
func unaskedField(given []Field, k key) string {
	for _, f := range given {
		if fieldValue(k.fields, f.Name) == nil && typed.Fold(f.Name) != typed.Fold(sheet.IDField) {
			return fmt.Sprintf(" (there is %s, which is no question)", shortJSON(f.Name))
		}
	}
	return ""
}

// addPoints keeps 0.1 + 0.2 at 0.3.
func addPoints(a, b float64) float64 { return math.Round((a+b)*1e6) / 1e6 }
