// Package sheet answers an assignment's questions from a report.
package sheet

import (
	_ "embed" // for the default sheet
	"encoding/json"
	"errors"
	"fmt"
	"maps"
	"regexp"
	"slices"
	"strings"

	"github.com/gprof-mpi/gprof-mpi/internal/course/typed"
	"github.com/gprof-mpi/gprof-mpi/internal/text/jsonout"
)

// IDField is the first field of every answer.
const IDField = "ID"

const largestSheet = 256 << 10

// Sheet is a list of questions. docs/reference/sheets.md describes its file.
type Sheet struct {
	Questions []Question `json:"questions"`
}

// Question is one field of an answer.
type Question struct {
	Field string `json:"field"`
	// Ask is a key of kinds.
	Ask      string `json:"ask"`
	Function string `json:"function"`
	Query    string `json:"query"`
	// Options, if there are any, turn what is found into one of their answers.
	Options []Option `json:"options"`
	// Points is 1 if it is nil. Tolerance is the share by which a number may differ from the key's.
	Points    *float64 `json:"points"`
	Tolerance float64  `json:"tolerance"`
}

// Option is a choice, with the jq condition under which it is right.
type Option struct {
	Answer any    `json:"answer"`
	Text   string `json:"text"`
	When   string `json:"when"`
}

//go:embed default.json
var defaultSheet string

// Load reads a sheet, or the default one if path is empty. A function, if given, is the one that its kernel questions ask about.
func Load(path, function string) (*Sheet, error) {
	text := defaultSheet
	var err error
	if path != "" {
		text, err = typed.ReadFile(path, largestSheet)
	}
	var s *Sheet
	if err == nil {
		s, err = parse(text, function)
	}
	if err != nil {
		return nil, fmt.Errorf("the sheet %s: %w", path, err)
	}
	return s, nil
}

// Text writes the sheet so that Load reads it back.
func (s *Sheet) Text() string { return jsonout.JSON(s) + "\n" }

func parse(text, function string) (*Sheet, error) {
	if err := typed.CheckObject(text); err != nil {
		return nil, err
	}
	s := new(Sheet)
	d := json.NewDecoder(strings.NewReader(text))
	d.DisallowUnknownFields()
	d.UseNumber()
	if err := d.Decode(s); err != nil {
		if wrong, ok := errors.AsType[*json.UnmarshalTypeError](err); ok {
			return nil, fmt.Errorf("%s cannot be a %s; see `gprof-mpi answer --help`", wrong.Field, wrong.Value)
		}
		return nil, fmt.Errorf("%s; see `gprof-mpi answer --help`", strings.TrimPrefix(err.Error(), "json: "))
	}
	if len(s.Questions) == 0 {
		return nil, errors.New(`it needs a list of "questions"`)
	}
	fields := map[string]bool{typed.Fold(IDField): true, "": true}
	for i := range s.Questions {
		q := &s.Questions[i]
		if q.Ask == "kernel" && function != "" {
			q.Function = strings.TrimSuffix(function, "()")
		}
		if fields[typed.Fold(q.Field)] {
			return nil, fmt.Errorf(`question %d needs a "field" of its own, other than %s`, i+1, IDField)
		}
		fields[typed.Fold(q.Field)] = true
		if err := q.check(); err != nil {
			return nil, fmt.Errorf("%s: %w", q.Field, err)
		}
	}
	if function != "" && !slices.ContainsFunc(s.Questions, func(q Question) bool { return q.Ask == "kernel" }) {
		return nil, errors.New("it has no kernel question, so leave --function out")
	}
	return s, nil
}

func (q *Question) check() error {
	switch {
	case kinds[q.Ask] == nil:
		return fmt.Errorf(`"ask" is %q; choose one of %s`, q.Ask, strings.Join(slices.Sorted(maps.Keys(kinds)), ", "))
	case (q.Ask == "kernel") != (q.Function != ""):
		return errors.New(`a kernel question needs a "function", and no other takes one`)
	case q.Ask == "value" && q.Query == "":
		return errors.New(`it needs a "query", such as ".job.ranks"`)
	case q.Ask == "kernel" && q.Query == "" && q.Options == nil:
		return errors.New(`it needs "options", or a "query" such as ".bound"`)
	case q.Points != nil && (*q.Points < 0 || *q.Points > 1e6) || q.Tolerance < 0:
		return errors.New(`"points" must be 0 to 1,000,000, and "tolerance" cannot be negative`)
	}
	queries := []string{q.Query}
	for i, o := range q.Options {
		queries = append(queries, o.When)
		if o.When == "" || !isScalar(o.Answer) {
			return fmt.Errorf(`option %d needs a "when", and an "answer" that is a number, a string, true or false`, i+1)
		}
	}
	for _, query := range queries {
		if _, err := compile(query); err != nil && query != "" {
			return fmt.Errorf("%q is not valid jq: %w", query, err)
		}
	}
	return nil
}

func isScalar(value any) bool {
	switch value.(type) {
	case nil, []any, map[string]any:
		return false
	}
	return true
}

// An ID becomes a file's name and a program's argument.
var (
	validID   = regexp.MustCompile(`^[A-Za-z0-9][A-Za-z0-9_.-]{0,63}$`)
	numericID = regexp.MustCompile(`^(0|[1-9][0-9]*)$`)
)

// CheckID says what is wrong with an ID.
func CheckID(id string) error {
	if !validID.MatchString(id) {
		return fmt.Errorf("%.70q is no ID: one has up to 64 ASCII letters, digits, dots, hyphens and underscores, and starts with a letter or digit", id)
	}
	return nil
}
