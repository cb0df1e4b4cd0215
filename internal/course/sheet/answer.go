package sheet

import (
	"errors"
	"fmt"
	"slices"

	"github.com/gprof-mpi/gprof-mpi/analyze"
	"github.com/gprof-mpi/gprof-mpi/internal/text/human"
	"github.com/gprof-mpi/gprof-mpi/internal/text/jsonout"
	"github.com/gprof-mpi/gprof-mpi/report"
)

// Answer is what a report says to one question. Value is nil if it does not say, and Problem is then why.
type Answer struct {
	Field string
	Value any
	// Text is that of the option chosen.
	Text     string
	Evidence []string
	Problem  error
}

// Answers has one for each question of a sheet.
type Answers []Answer

// Answer returns an error if the report is fit for no question at all.
func (s *Sheet) Answer(r *analyze.Report) (Answers, error) {
	switch {
	case r.Job.Status != report.Completed:
		return nil, fmt.Errorf("the job is %s, and only a completed one gives answers; `gprof-mpi report` says more", r.Job.Status)
	case len(r.Job.MissingRanks) > 0:
		return nil, fmt.Errorf("there is no record of %s, so the answers could be wrong; `gprof-mpi report` says more", human.Ranks(r.Job.MissingRanks))
	}
	answers := make(Answers, len(s.Questions))
	for i := range s.Questions {
		a := &answers[i]
		a.Field = s.Questions[i].Field
		a.Problem = s.Questions[i].answer(r, a)
		if a.Problem != nil {
			a.Value = nil
		}
	}
	return answers, nil
}

func (q *Question) answer(r *analyze.Report, a *Answer) (err error) {
	a.Value, err = kinds[q.Ask](r, q, a)
	if err != nil {
		return err
	}
	if q.Query != "" {
		a.Value, err = evaluate(q.Query, a.Value)
		if err != nil {
			return err
		}
		a.addEvidence("%s is %.200s.", q.Query, jsonout.JSON(a.Value))
	}
	if a.Value == nil {
		return fmt.Errorf("%s is null: it was not measured, or there is no such field", q.Query)
	}
	if a.Value == unknown {
		return fmt.Errorf("%s is unknown", q.Query)
	}
	if q.Options != nil {
		return q.choose(a)
	}
	if !isScalar(a.Value) {
		return fmt.Errorf("%s gives a list or an object; narrow it to one value", q.Query)
	}
	return nil
}

func (q *Question) choose(a *Answer) error {
	var matching []Option
	for _, o := range q.Options {
		fits, err := evaluate(o.When, a.Value)
		if err != nil {
			return err
		}
		if fits == true {
			matching = append(matching, o)
		}
	}
	switch len(matching) {
	case 0:
		return errors.New("none of the options fits what was measured")
	case 1:
		a.Value, a.Text = matching[0].Answer, matching[0].Text
		return nil
	}
	return fmt.Errorf("options %s and %s both fit what was measured", jsonout.JSON(matching[0].Answer), jsonout.JSON(matching[1].Answer))
}

func (a *Answer) addEvidence(format string, args ...any) {
	a.Evidence = append(a.Evidence, fmt.Sprintf(format, args...))
}

// String writes the field with its value, or with the reason that it has none.
func (a Answer) String() string {
	switch {
	case a.Problem != nil:
		return fmt.Sprintf("%s has no answer: %v.", a.Field, a.Problem)
	case a.Text != "":
		return fmt.Sprintf("%s is %s: %s.", a.Field, jsonout.JSON(a.Value), a.Text)
	}
	return fmt.Sprintf("%s is %s.", a.Field, jsonout.JSON(a.Value))
}

// Unanswered returns those that have a problem.
func (as Answers) Unanswered() Answers {
	return slices.DeleteFunc(slices.Clone(as), func(a Answer) bool { return a.Problem == nil })
}

// JSON writes the file to hand in, on one line. An ID of digits is a number, unless that would lose a leading 0.
func (as Answers) JSON(id string) string {
	if !numericID.MatchString(id) {
		id = jsonout.JSON(id)
	}
	text := fmt.Sprintf("{%q: %s", IDField, id)
	for _, a := range as {
		text += fmt.Sprintf(", %s: %s", jsonout.JSON(a.Field), jsonout.JSON(a.Value))
	}
	return text + "}\n"
}
