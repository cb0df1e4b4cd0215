package human

import (
	"cmp"
	"fmt"
	"math"
	"regexp"
	"slices"
	"strconv"
	"strings"
)

// NoEnd ends the last run of a list that only leaves ranks out, such as "!3". It stands for the job's last rank.
const NoEnd = math.MaxInt

// maxRuns bounds the memory that a range with a step can take.
const maxRuns = 1 << 20

var rankListItem = regexp.MustCompile(`^(!?) ?(\d+)(?: ?- ?(\d+)(?: ?: ?([1-9]\d*))?)?$`)

// ParseRuns reads a list of ranks, and returns them as inclusive ranges in rising order. Commas separate its
// items: "5", "4-7", or "0-62:2" for every second rank. An item after "!" is left out of the others, or
// out of all ranks if there are no others. The web page reads the same grammar.
func ParseRuns(list string) ([][2]int, error) {
	var included, excluded [][2]int
	for item := range strings.SplitSeq(list, ",") {
		match := rankListItem.FindStringSubmatch(strings.Join(strings.Fields(item), " "))
		if match == nil {
			return nil, notARank(item)
		}
		first, firstErr := strconv.ParseInt(match[2], 10, 32)
		last, lastErr := strconv.ParseInt(cmp.Or(match[3], match[2]), 10, 32)
		step, stepErr := strconv.ParseInt(cmp.Or(match[4], "1"), 10, 32)
		if cmp.Or(firstErr, lastErr, stepErr) != nil || first > last {
			return nil, notARank(item)
		}
		runs := &included
		if match[1] == "!" {
			runs = &excluded
		}
		if step == 1 {
			*runs = append(*runs, [2]int{int(first), int(last)})
			continue
		}
		count := int((last-first)/step) + 1
		if len(*runs)+count > maxRuns {
			return nil, fmt.Errorf("%q names more ranks than a job has; end it at the job's last rank", item)
		}
		*runs = slices.Grow(*runs, count)
		for rank := first; rank <= last; rank += step {
			*runs = append(*runs, [2]int{int(rank), int(rank)})
		}
	}
	if included != nil {
		excluded = append(complement(included), excluded...)
	}
	return complement(excluded), nil
}

func notARank(item string) error {
	return fmt.Errorf("%q is not a rank, a rising range or one with a step above 0; write a list such as 0,4-7 or 0-62:2,!8", item)
}

// complement returns the numbers from 0 on that are in none of the runs, which it sorts. The result is never nil.
func complement(runs [][2]int) [][2]int {
	slices.SortFunc(runs, func(a, b [2]int) int { return cmp.Compare(a[0], b[0]) })
	gaps := make([][2]int, 0, len(runs)+1)
	next := 0
	for _, run := range runs {
		if run[0] > next {
			gaps = append(gaps, [2]int{next, run[0] - 1})
		}
		if run[1] == NoEnd {
			return gaps
		}
		next = max(next, run[1]+1)
	}
	return append(gaps, [2]int{next, NoEnd})
}
