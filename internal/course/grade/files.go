package grade

import (
	"cmp"
	"errors"
	"fmt"
	"io/fs"
	"os"
	"path/filepath"
	"regexp"
	"slices"
	"strings"
	"time"

	"github.com/gprof-mpi/gprof-mpi/internal/course/sheet"
	"github.com/gprof-mpi/gprof-mpi/internal/course/typed"
)

// submission is a file that was handed in.
type submission struct {
	path     string
	modified time.Time
	fields   []Field
	problem  error
	// folders lead to it from the one that was named, that one included.
	folders   []string
	rightName bool
	// idOnlyInside says that nothing but its content ties it to its ID.
	idOnlyInside bool
}

// readSubmissions reads the files that paths name, and those below any that are folders, each once.
func readSubmissions(paths []string, keyDir string) (files []*submission, err error) {
	keys, _ := os.Stat(keyDir)
	seen := map[string]bool{}
	for _, root := range paths {
		info, err := os.Stat(root)
		if err != nil {
			return nil, fmt.Errorf("cannot read %s: %w; name the files or folders that were handed in", root, errors.Unwrap(err))
		}
		if info.IsDir() { // so that a link to a folder is followed
			root = strings.TrimSuffix(root, "/") + "/"
		}
		_ = filepath.WalkDir(root, func(path string, entry fs.DirEntry, problem error) error {
			f := &submission{path: filepath.Clean(path), problem: problem}
			inner := path != root
			info, _ := os.Stat(path)
			hidden := inner && (strings.HasPrefix(entry.Name(), ".") || entry.Name() == "__MACOSX")
			switch absolute, _ := filepath.Abs(path); {
			case problem == nil && entry.IsDir() && (hidden || inner && os.SameFile(info, keys)):
				return fs.SkipDir
			case problem == nil && entry.IsDir(), hidden, seen[absolute]:
				return nil
			default:
				seen[absolute] = true
			}
			if entry != nil && entry.Type()&fs.ModeSymlink != 0 { // it could lead to the key
				f.problem = errors.New("it is a link; hand in the file itself")
			} else if f.problem == nil && info != nil {
				f.modified = info.ModTime()
				f.fields, f.problem = ReadAnswers(path)
			}
			below, _ := filepath.Rel(filepath.Dir(filepath.Clean(root)), filepath.Dir(f.path))
			if !inner {
				below = filepath.Base(filepath.Dir(f.path))
			}
			f.folders = strings.Split(below, "/")
			files = append(files, f)
			return nil
		})
	}
	return files, nil
}

// A name is cut into words at other characters, and also where digits begin and end.
var nameParts = []*regexp.Regexp{regexp.MustCompile(`^.*$`), regexp.MustCompile(`[a-z0-9]+`), regexp.MustCompile(`[0-9]+`)}

const shortestInName = 4

// idsIn returns the IDs with a key that stand in the name of a file or folder. Course systems add to such names.
func idsIn(name string, keys map[string]key) (ids []string) {
	for i, part := range nameParts {
		for _, word := range part.FindAllString(strings.ToLower(name), -1) {
			// A short number in a longer name is more likely that of an exercise.
			if keys[word].id != "" && (i == 0 || len(word) >= shortestInName) && !slices.Contains(ids, word) {
				ids = append(ids, word)
			}
		}
		if ids != nil {
			break
		}
	}
	return ids
}

// identify returns the folded ID of the key that a file belongs to, or "", and what is amiss. The folder decides,
// then the name, and only then the content, so that a copy of a classmate's file is not scored for the classmate.
func (f *submission) identify(keys map[string]key) (id, remark string) {
	name := filepath.Base(f.path)
	inside := idIn(f.fields)
	stem, isJSON := strings.CutSuffix(typed.Fold(name), ".json")
	inName := idsIn(name, keys)
	if isJSON && keys[stem].id != "" {
		inName = []string{stem}
	}
	places := [][]string{inName}
	for _, folder := range slices.Backward(f.folders) {
		places = slices.Insert(places, 0, idsIn(folder, keys))
	}
	for _, ids := range places {
		if id == "" && len(ids) == 1 {
			id = ids[0]
		} else if id == "" && slices.Contains(ids, inside) {
			id = inside
		}
	}
	f.idOnlyInside = id == "" && keys[inside].id != ""
	if f.idOnlyInside {
		id = inside
	}
	f.rightName = isJSON && stem == id
	hasAnswers := slices.ContainsFunc(f.fields, func(field Field) bool { return fieldValue(keys[id].fields, field.Name) != nil })
	switch {
	case id == "" && f.problem != nil:
		return "", fmt.Sprintf("its name has no ID that has a key, and it cannot be scored: %v", f.problem)
	case id == "":
		return "", "neither its name nor its ID field gives an ID that has a key"
	case !f.rightName && !hasAnswers && (f.problem == nil || !strings.Contains(strings.ToLower(name), ".json")):
		return "", fmt.Sprintf("it is from %s, but holds no answers that can be read", keys[id].id)
	}
	var faults []string
	if !f.rightName {
		faults = append(faults, fmt.Sprintf("its name should be %s.json", keys[id].id))
	}
	if f.problem == nil && inside == "" {
		faults = append(faults, "it has no ID field")
	} else if f.problem == nil && inside != id {
		faults = append(faults, "its ID field is "+shortJSON(fieldValue(f.fields, sheet.IDField)))
	}
	return id, strings.Join(faults, ", and ")
}

// byPrecedence orders the files of one ID: the student's own first, then one that can be read, then the newest.
// Files from within a minute were probably unpacked together, and then the right name counts.
func byPrecedence(a, b *submission) int {
	newer := cmp.Compare(b.modified.Sub(a.modified).Truncate(time.Minute), 0)
	return cmp.Or(trueLast(a.idOnlyInside, b.idOnlyInside), trueLast(a.problem != nil, b.problem != nil), newer, trueLast(!a.rightName, !b.rightName),
		b.modified.Compare(a.modified))
}

func trueLast(a, b bool) int {
	switch {
	case a == b:
		return 0
	case a:
		return 1
	}
	return -1
}
