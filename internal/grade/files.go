package grade

import (
	"cmp"
	"errors"
	"fmt"
	"io/fs"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"time"
	"unicode"

	"github.com/gprof-mpi/gprof-mpi/internal/typed"
)

// submission is a file that was handed in.
type submission struct {
	path     string
	modified time.Time
	fields   []Field
	problem  error
	misnamed bool
}

// gather reads the files that paths name, and those below any that are folders, each once.
func gather(paths []string, keyDir string) (files []*submission, err error) {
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
			f, inner := &submission{path: filepath.Clean(path), problem: problem}, path != root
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
			files = append(files, f)
			return nil
		})
	}
	return files, nil
}

// identify returns the folded ID of the key that a file belongs to, or "", and what is amiss.
// A right name decides, so that a copy of a classmate's file is not scored for the classmate.
func (f *submission) identify(keys map[string]key) (id, remark string) {
	name, inside := typed.Fold(filepath.Base(f.path)), idIn(f.fields)
	stem, isJSON := strings.CutSuffix(name, ".json")
	if f.misnamed = !isJSON || keys[stem].id == ""; !f.misnamed {
		if inside == "" && f.problem == nil {
			remark = "it has no ID field; it is scored by its name"
		} else if inside != stem && f.problem == nil {
			remark = fmt.Sprintf("its ID field is %s; it is scored by its name", show(find(f.fields, "id")))
		}
		return stem, remark
	}
	// Course systems add to a file's name, or put it in a folder for each student.
	var inName []string
	for _, part := range []string{filepath.Base(f.path), filepath.Base(filepath.Dir(f.path))} {
		for word := range strings.FieldsFuncSeq(part, func(r rune) bool { return !unicode.IsLetter(r) && !unicode.IsDigit(r) }) {
			if word = typed.Fold(word); keys[word].id != "" && !slices.Contains(inName, word) {
				inName = append(inName, word)
			}
		}
	}
	switch {
	case keys[inside].id != "" && (inName == nil || slices.Contains(inName, inside)):
		id = inside
	case len(inName) == 1:
		if id = inName[0]; inside != "" {
			remark = fmt.Sprintf(", and its ID field is %s", show(find(f.fields, "id")))
		}
	case f.problem != nil:
		return "", fmt.Sprintf("its name has no ID that has a key, and it cannot be scored: %v", f.problem)
	default:
		return "", "neither its name nor its ID field gives an ID that has a key"
	}
	return id, fmt.Sprintf("its name should be %s.json%s", keys[id].id, remark)
}

// counting orders the files of one ID: the one with the right name first, then one that can be read, then the newest.
func counting(a, b *submission) int {
	rank := func(f *submission) (n int) {
		if f.misnamed {
			n += 2
		}
		if f.problem != nil {
			n++
		}
		return n
	}
	return cmp.Or(cmp.Compare(rank(a), rank(b)), b.modified.Compare(a.modified))
}
