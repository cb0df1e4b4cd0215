package human

import (
	"fmt"
	"strconv"
	"strings"
)

// Names writes "n1", "n1, n2" or "n1, n2, n3, n4 and 96 more".
func Names(names []string) string {
	const most = 4
	if len(names) > most {
		return fmt.Sprintf("%s and %d more", strings.Join(names[:most], ", "), len(names)-most)
	}
	return strings.Join(names, ", ")
}

// Runs writes each run of consecutive numbers as "4-7".
func Runs(numbers []int) []string {
	var runs []string
	for i := 0; i < len(numbers); i++ {
		first := i
		for i+1 < len(numbers) && numbers[i+1] == numbers[i]+1 {
			i++
		}
		run := strconv.Itoa(numbers[first])
		if i > first {
			run += "-" + strconv.Itoa(numbers[i])
		}
		runs = append(runs, run)
	}
	return runs
}

// ParseRuns reads a list such as "0,4-7" as inclusive ranges. Its error speaks of ranks, which is what users type.
func ParseRuns(list string) (runs [][2]int, err error) {
	for item := range strings.SplitSeq(list, ",") {
		from, to, isRange := strings.Cut(item, "-")
		if !isRange {
			to = from
		}
		first, err1 := strconv.ParseUint(strings.TrimSpace(from), 10, 31)
		last, err2 := strconv.ParseUint(strings.TrimSpace(to), 10, 31)
		if err1 != nil || err2 != nil || first > last {
			return nil, fmt.Errorf("%q is not a rank or a rising range; write a list such as 0,4-7", item)
		}
		runs = append(runs, [2]int{int(first), int(last)})
	}
	return runs, nil
}

// List writes ranks as "0, 4-7", and ends with "..." after a few items.
func List(ranks []int) string {
	const most = 8
	runs := Runs(ranks)
	if len(runs) > most {
		runs = append(runs[:most], "...")
	}
	return strings.Join(runs, ", ")
}

// Ranks writes "rank 3" or "ranks 0, 4-7".
func Ranks(ranks []int) string {
	if len(ranks) == 1 {
		return "rank " + List(ranks)
	}
	return "ranks " + List(ranks)
}
