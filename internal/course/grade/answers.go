package grade

import (
	"encoding/json"
	"fmt"
	"math"
	"regexp"
	"slices"
	"strconv"
	"strings"

	"github.com/gprof-mpi/gprof-mpi/internal/course/sheet"
	"github.com/gprof-mpi/gprof-mpi/internal/course/typed"
	"github.com/gprof-mpi/gprof-mpi/internal/text/jsonout"
)

// LargestFile is the most bytes that a submission or a key may have.
const LargestFile = 64 << 10

// Field is one answer in a file. Its Value is as encoding/json gives it, with numbers as json.Number.
type Field struct {
	Name  string
	Value any
}

// ReadAnswers returns the fields of a file in their order. Its errors do not name the file.
func ReadAnswers(path string) ([]Field, error) {
	text, err := typed.ReadFile(path, LargestFile)
	if err != nil {
		return nil, err
	}
	return parseAnswers(text)
}

func parseAnswers(text string) (fields []Field, err error) {
	if err := typed.CheckObject(text); err != nil {
		return nil, err
	}
	d := json.NewDecoder(strings.NewReader(text))
	d.UseNumber()
	_, err = d.Token() // the opening brace
	for err == nil && d.More() {
		var f Field
		name, _ := d.Token()
		f.Name, _ = name.(string)
		err = d.Decode(&f.Value)
		fields = append(fields, f)
	}
	return fields, err
}

// fieldValue returns the value of a field, or nil.
func fieldValue(fields []Field, name string) any {
	if i := slices.IndexFunc(fields, func(f Field) bool { return typed.Fold(f.Name) == typed.Fold(name) }); i >= 0 {
		return fields[i].Value
	}
	return nil
}

// shortJSON writes a value as JSON, cut short if it is long.
func shortJSON(value any) string {
	const longest = 60
	text := jsonout.JSON(value)
	if runes := []rune(text); len(runes) > longest {
		return string(runes[:longest]) + "..."
	}
	return text
}

// normalized reduces a value to what matters when it is compared.
func normalized(value any) string {
	text := strings.TrimSuffix(typed.Fold(fmt.Sprint(value)), "()")
	if strings.HasPrefix(text, "pmpi_") {
		return text[1:]
	}
	return text
}

var decimal = regexp.MustCompile(`^[+-]?(\d+\.?\d*|\.\d+)(e[+-]?\d+)?$`)

// sameAnswer reports whether an answer is the key's, or for a number within a share of it.
func sameAnswer(given, wanted any, tolerance float64) bool {
	a, b := normalized(given), normalized(wanted)
	if _, isNumber := wanted.(json.Number); isNumber {
		// Spaces around a number do not matter, but "1 2" is not 12.
		if len(strings.Fields(fmt.Sprint(given))) != 1 || !decimal.MatchString(a) {
			return false
		}
		x, _ := strconv.ParseFloat(a, 64)
		y, _ := strconv.ParseFloat(b, 64)
		return a == b || math.Abs(x-y) <= tolerance*math.Abs(y)*(1+1e-9) && (tolerance > 0 || math.Abs(y) < 1<<53)
	}
	_, givenList := given.([]any)
	_, wantedList := wanted.([]any)
	return a == b && givenList == wantedList
}

// idIn returns the folded ID that a file gives, or "". A spreadsheet may have made a number of 2020000000.0.
func idIn(fields []Field) string {
	switch id := fieldValue(fields, sheet.IDField).(type) {
	case json.Number:
		return strings.TrimSuffix(id.String(), ".0")
	case string:
		return typed.Fold(id)
	}
	return ""
}
