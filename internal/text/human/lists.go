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
