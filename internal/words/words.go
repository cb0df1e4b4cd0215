// Package words writes numbers and other people's text for a reader.
package words

import (
	"fmt"
	"math"
	"slices"
	"strconv"
	"strings"
	"unicode"
	"unicode/utf8"
)

// threeDigits writes a number with three significant digits, and never an exponent.
func threeDigits(x float64) string {
	decimals := 0
	switch {
	case x < 9.995:
		decimals = 2
	case x < 99.95:
		decimals = 1
	}
	return strconv.FormatFloat(x, 'f', decimals, 64)
}

// TwoDigits writes a number that is not negative with two significant digits, or with all before its point.
func TwoDigits(x float64) string {
	decimals := 0
	for limit := 9.95; x < limit && x > 0 && decimals < 4; limit /= 10 {
		decimals++
	}
	return strconv.FormatFloat(x, 'f', decimals, 64)
}

// Seconds writes a duration in the unit that suits it.
func Seconds(s float64) string {
	switch {
	case s == 0:
		return "0 s"
	case s < 999.5e-9:
		return fmt.Sprintf("%.0f ns", s*1e9)
	case s < 999.5e-6:
		return threeDigits(s*1e6) + " us"
	case s < 0.9995:
		return threeDigits(s*1e3) + " ms"
	}
	return threeDigits(s) + " s"
}

// Several writes durations as "0.10/0.25/1.20 s", in the unit of the largest, which is last.
func Several(seconds ...float64) string {
	largest := seconds[len(seconds)-1]
	number, unit, _ := strings.Cut(Seconds(largest), " ")
	_, fraction, _ := strings.Cut(number, ".")
	scale := map[string]float64{"s": 1, "ms": 1e3, "us": 1e6, "ns": 1e9}[unit]
	parts := make([]string, len(seconds))
	for i, s := range seconds {
		parts[i] = strconv.FormatFloat(s*scale, 'f', len(fraction), 64)
	}
	return strings.Join(parts, "/") + " " + unit
}

// Shorten fits a function's name into n characters. Template arguments go first,
// and then its middle.
func Shorten(name string, n int) string {
	runes := []rune(Plain(name))
	if len(runes) > n && strings.Count(name, "<") == strings.Count(name, ">") {
		depth := 0
		runes = slices.DeleteFunc(runes, func(r rune) bool {
			if r == '>' {
				depth--
			}
			inside := depth > 0
			if r == '<' {
				depth++
			}
			return inside
		})
	}
	if len(runes) > n {
		head := n / 3
		return string(runes[:head]) + "..." + string(runes[len(runes)-(n-head-3):])
	}
	return string(runes)
}

// Bytes writes a size in decimal units.
func Bytes(n uint64) string {
	if n < 1000 {
		return fmt.Sprint(n, " B")
	}
	x, unit := float64(n)/1000, 0
	for ; x >= 999.5; unit++ {
		x /= 1000
	}
	return threeDigits(x) + " " + "kMGTPE"[unit:unit+1] + "B"
}

// PowerOfTwo writes a size that is one, or 0, in binary units.
func PowerOfTwo(n uint64) string {
	unit := 0
	for ; n >= 1024; unit++ {
		n /= 1024
	}
	return fmt.Sprint(n, " ", []string{"B", "KiB", "MiB", "GiB", "TiB", "PiB", "EiB"}[unit])
}

// Percent writes a share of 1. Only nothing is 0%, and only everything is 100%.
func Percent(share float64) string {
	switch rounded := math.Round(share * 100); {
	case rounded == 0 && share > 0:
		return "<1%"
	case rounded == 100 && share < 1:
		return ">99%"
	default:
		return fmt.Sprintf("%.0f%%", rounded)
	}
}

// Number writes an integer with its thousands apart.
func Number[T ~int | ~uint64](n T) string {
	s := fmt.Sprint(n)
	for i := len(s) - 3; i > 0 && s[i-1] != '-'; i -= 3 {
		s = s[:i] + "," + s[i:]
	}
	return s
}

// Count writes "1 rank" or "2 ranks".
func Count[T ~int | ~uint64](n T, noun string) string {
	if n != 1 {
		noun += "s"
	}
	return Number(n) + " " + noun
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

// Plain escapes whatever a terminal would act on instead of showing.
func Plain(s string) string {
	if !strings.ContainsFunc(s, func(r rune) bool { return r < ' ' || r > '~' }) {
		return s
	}
	var b strings.Builder
	for len(s) > 0 {
		r, size := utf8.DecodeRuneInString(s)
		if r == utf8.RuneError && size == 1 || !unicode.IsGraphic(r) {
			quoted := strconv.QuoteToASCII(s[:size])
			b.WriteString(quoted[1 : len(quoted)-1])
		} else {
			b.WriteRune(r)
		}
		s = s[size:]
	}
	return b.String()
}

// Command writes arguments so that a shell would read them back.
func Command(args ...string) string {
	quoted := make([]string, len(args))
	for i, arg := range args {
		special := func(r rune) bool {
			return !unicode.IsLetter(r) && !unicode.IsDigit(r) && !strings.ContainsRune("-_./:=+,@%", r)
		}
		switch {
		case Plain(arg) != arg:
			arg = "$'" + Plain(strings.NewReplacer(`\`, `\\`, `'`, `\'`).Replace(arg)) + "'"
		case arg == "" || strings.ContainsFunc(arg, special):
			arg = "'" + strings.ReplaceAll(arg, "'", `'\''`) + "'"
		}
		quoted[i] = arg
	}
	return strings.Join(quoted, " ")
}

// Token makes a name fit for a file name.
func Token(s string) string {
	s = strings.Map(func(r rune) rune {
		if r < utf8.RuneSelf && (unicode.IsLetter(r) || unicode.IsDigit(r) || r == '-' || r == '.') {
			return r
		}
		return '_'
	}, s)
	return s[:min(len(s), 40)]
}
