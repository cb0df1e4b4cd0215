package human

import (
	"fmt"
	"slices"
	"testing"
)

func TestParseRuns(t *testing.T) {
	for list, want := range map[string][][2]int{
		"0,4-7": {{0, 0}, {4, 7}}, " 6 - 7,0,\t4-5 ": {{0, 0}, {4, 7}}, "1-6 : 2": {{1, 1}, {3, 3}, {5, 5}},
		"! 3": {{0, 2}, {4, NoEnd}}, "!0-4:4,0-5": {{1, 3}, {5, 5}}, "3,!3": {},
	} {
		if got, err := ParseRuns(list); err != nil || got == nil || !slices.Equal(got, want) {
			t.Errorf("%q gives %v, %v; want %v", list, got, err, want)
		}
	}
	for _, list := range []string{"", "1,", "1 2", "a", "-1", "+1", "1-", "3-1", "1:2", "0-4:0", "!!1", "2147483648", "0-2000000000:2"} {
		if got, err := ParseRuns(list); err == nil {
			t.Errorf("%q gives %v", list, got)
		}
	}
}

func FuzzParseRuns(f *testing.F) {
	f.Add("9, 0-6:2,!4")
	f.Fuzz(func(t *testing.T, list string) {
		runs, _ := ParseRuns(list)
		previous := -2
		for _, run := range runs {
			if run[0] <= previous+1 || run[0] > run[1] {
				t.Fatal(runs, "do not rise with gaps between them")
			}
			previous = run[1]
		}
		if len(runs) > 0 {
			if rest, err := ParseRuns(fmt.Sprint(list, ",!", runs[0][0])); err == nil && len(rest) > 0 && rest[0][0] <= runs[0][0] {
				t.Fatal(rest, "did not lose the first of", runs)
			}
		}
	})
}
