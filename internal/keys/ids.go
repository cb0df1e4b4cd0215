package keys

import (
	"errors"
	"fmt"
	"strings"

	"github.com/gprof-mpi/gprof-mpi/internal/sheet"
	"github.com/gprof-mpi/gprof-mpi/internal/typed"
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
	for i, line := range strings.Split(text, "\n") {
		line, _, _ = strings.Cut(line, "#")
		// A spreadsheet may add quotes, and separators for its empty columns.
		id := strings.Trim(strings.TrimSpace(line), "\",; \t")
		folded := typed.Fold(id)
		heading := ids == nil && (folded == "id" || folded == "ids" || strings.HasPrefix(folded, "student") && !strings.ContainsAny(folded, "0123456789"))
		if id == "" || heading || seen[folded] == id {
			continue
		}
		if err := sheet.CheckID(id); err != nil {
			return nil, fmt.Errorf("line %d: %w; put one ID on each line, and nothing else", i+1, err)
		}
		if seen[folded] != "" {
			return nil, fmt.Errorf("line %d: %s differs from %s only in letter case, which grading ignores; keep one", i+1, id, seen[folded])
		}
		ids, seen[folded] = append(ids, id), id
	}
	if ids == nil {
		return nil, errors.New("it has no ID; put one on each line")
	}
	return ids, nil
}
