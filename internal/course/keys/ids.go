package keys

import (
	"errors"
	"fmt"
	"slices"
	"strings"

	"github.com/gprof-mpi/gprof-mpi/internal/course/sheet"
	"github.com/gprof-mpi/gprof-mpi/internal/course/typed"
)

const largestList = 1 << 20

// ReadIDs reads a file with an ID on each line, and returns each once.
func ReadIDs(path string) ([]string, error) {
	text, err := typed.ReadFile(path, largestList)
	var ids []string
	if err == nil {
		ids, err = parseIDs(text)
	}
	if err != nil {
		return nil, fmt.Errorf("the list %s: %w", path, err)
	}
	return ids, nil
}

func parseIDs(text string) (ids []string, err error) {
	seen := map[string]string{}
	lines := strings.Split(text, "\n")
	for i, line := range lines {
		line, _, _ = strings.Cut(line, "#")
		// A spreadsheet may add quotes, and separators for its empty columns.
		lines[i] = strings.Trim(strings.TrimSpace(line), "\",; \t")
	}
	// A heading is a first line that says ID, or that alone has no digit.
	lacksDigits := func(line string) bool { return line != "" && !strings.ContainsAny(line, "0123456789") }
	if first := slices.IndexFunc(lines, func(line string) bool { return line != "" }); first >= 0 && lacksDigits(lines[first]) {
		rest := lines[first+1:]
		if typed.Fold(lines[first]) == "id" || !slices.ContainsFunc(rest, lacksDigits) && strings.Join(rest, "") != "" {
			lines[first] = ""
		}
	}
	for i, id := range lines {
		folded := typed.Fold(id)
		if id == "" || seen[folded] == id {
			continue
		}
		if err := sheet.CheckID(id); err != nil {
			return nil, fmt.Errorf("line %d: %w; put one ID on each line, and nothing else, in a UTF-8 file", i+1, err)
		}
		if seen[folded] != "" {
			return nil, fmt.Errorf("line %d: %s differs from %s only in letter case, which grading ignores; keep one", i+1, id, seen[folded])
		}
		ids = append(ids, id)
		seen[folded] = id
	}
	if ids == nil {
		return nil, errors.New("it has no ID; put one on each line")
	}
	return ids, nil
}
