package grade

import (
	"errors"
	"fmt"
	"os"
	"path/filepath"
	"slices"
	"strings"

	"github.com/gprof-mpi/gprof-mpi/internal/course/sheet"
	"github.com/gprof-mpi/gprof-mpi/internal/course/typed"
)

type key struct {
	id     string
	fields []Field // without the ID
	// questions are those of the sheet, by their folded fields.
	questions map[string]sheet.Question
}

// readKeys returns the keys by their folded IDs. A broken one stops everything, since it would cost a student points.
func readKeys(dir string, questions []sheet.Question) (map[string]key, error) {
	entries, err := os.ReadDir(dir)
	if err != nil {
		return nil, fmt.Errorf("cannot read the keys in %s: %w; name the folder that `gprof-mpi answer --ids` wrote", dir, errors.Unwrap(err))
	}
	byField := map[string]sheet.Question{}
	for _, q := range questions {
		byField[typed.Fold(q.Field)] = q
	}
	keys := map[string]key{}
	for _, e := range entries {
		id, isJSON := strings.CutSuffix(e.Name(), ".json")
		if !isJSON || strings.HasPrefix(id, ".") {
			continue
		}
		fields, err := ReadAnswers(filepath.Join(dir, e.Name()))
		k := key{id, slices.DeleteFunc(slices.Clone(fields), func(f Field) bool { return typed.Fold(f.Name) == typed.Fold(sheet.IDField) }), byField}
		switch {
		case err != nil:
		case idIn(fields) != typed.Fold(id) || keys[typed.Fold(id)].id != "":
			err = errors.New("its ID is not its name, or another key has it too")
		case len(k.fields) == 0 || slices.ContainsFunc(k.fields, func(f Field) bool { return f.Value == nil }):
			err = errors.New("it lacks an answer")
		case FirstUnanswered(fields, questions) != "":
			err = fmt.Errorf("it has no %s, which the sheet asks for", FirstUnanswered(fields, questions))
		}
		if err != nil {
			return nil, fmt.Errorf("the key %s: %w; mend it or move it away", filepath.Join(dir, e.Name()), err)
		}
		keys[typed.Fold(id)] = k
	}
	if len(keys) == 0 {
		return nil, fmt.Errorf("%s holds no key <ID>.json; make them with `gprof-mpi answer --ids`", dir)
	}
	return keys, nil
}

// FirstUnanswered returns the field of the first question that a file does not answer, or "".
func FirstUnanswered(fields []Field, questions []sheet.Question) string {
	for _, q := range questions {
		if fieldValue(fields, q.Field) == nil {
			return q.Field
		}
	}
	return ""
}

// SheetFile is where a folder of keys keeps their sheet, unless that is the default.
const SheetFile = ".sheet.json"

// SheetOf returns the sheet that a folder of keys keeps, or nil.
func SheetOf(keyDir string) (s *sheet.Sheet, err error) {
	path := filepath.Join(keyDir, SheetFile)
	if _, absent := os.Stat(path); absent == nil {
		s, err = sheet.Load(path, "")
	}
	return s, err
}
