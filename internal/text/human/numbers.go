// Package human writes numbers and other people's text for a reader.
package human

import (
	"fmt"
	"math"
	"strconv"
	"strings"
)

// ThreeDigits writes a number with three significant digits, and never an exponent.
func ThreeDigits(x float64) string {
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
		return ThreeDigits(s*1e6) + " us"
	case s < 0.9995:
		return ThreeDigits(s*1e3) + " ms"
	}
	return ThreeDigits(s) + " s"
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

// Bytes writes a size in decimal units.
func Bytes(n uint64) string {
	if n < 1000 {
		return fmt.Sprint(n, " B")
	}
	x, prefix := Scaled(float64(n))
	return ThreeDigits(x) + " " + prefix + "B"
}

// Scaled brings a number from 1000 on down to three digits, and returns it with its SI prefix, which is at most E.
func Scaled(x float64) (_ float64, prefix string) {
	for _, next := range []string{"k", "M", "G", "T", "P", "E"} {
		if x >= 999.5 {
			x /= 1000
			prefix = next
		}
	}
	return x, prefix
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

// Measured formats a value, or writes "n/a" for one that was not measured.
func Measured[T any](value *T, format func(T) string) string {
	if value == nil {
		return "n/a"
	}
	return format(*value)
}
