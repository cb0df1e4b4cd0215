package check

import (
	"cmp"
	"fmt"
	"math"
	"math/bits"
	"regexp"
	"strings"

	"github.com/gprof-mpi/gprof-mpi/profile"
)

// run is elements of one class.
type run struct {
	class string
	count uint64
}

// Data is what a call sends or takes: its runs, over and over, up to a length.
type Data struct {
	profile.Data
	types  []profile.Datatype
	runs   []run
	length uint64
	// known is false if the signature is not. Packed data suits any.
	known, packed bool
}

// Types of one class and size hold the same bits, whichever name a program or a language has for them.
var classes = []struct {
	names *regexp.Regexp
	class string
}{
	{regexp.MustCompile(`^MPI_(BYTE|CHAR|CHARACTER|(UN)?SIGNED_CHAR|U?INT8_T|INTEGER1)$`), "byte"},
	{regexp.MustCompile(`^MPI_(SHORT|INT|LONG|LONG_LONG(_INT)?|INT\d+_T|INTEGER\d*|AINT|OFFSET|COUNT)$`), "int"},
	{regexp.MustCompile(`^MPI_(UNSIGNED.*|UINT\d+_T)$`), "unsigned"},
	{regexp.MustCompile(`^MPI_(FLOAT|DOUBLE|REAL[48]?|DOUBLE_PRECISION)$`), "float"},
	{regexp.MustCompile(`^MPI_((C|CXX)_(FLOAT_|DOUBLE_)?|DOUBLE_)?COMPLEX(8|16)?$`), "complex"},
	{regexp.MustCompile(`^MPI_(C|CXX)_BOOL$`), "bool"},
}

var (
	twice   = regexp.MustCompile(`^MPI_2(.+)$`)
	withInt = regexp.MustCompile(`^MPI_(FLOAT|DOUBLE|LONG|SHORT|LONG_DOUBLE)_INT$`)
)

// partsOf returns the elements of a predefined type, or nil for one that the program has renamed.
func partsOf(name string, size uint64) []run {
	if m := twice.FindStringSubmatch(name); m != nil {
		return []run{{partsOf("MPI_"+m[1], size/2)[0].class, 2}}
	}
	if m := withInt.FindStringSubmatch(name); m != nil {
		return append(partsOf("MPI_"+m[1], size-4), partsOf("MPI_INT", 4)...)
	}
	for _, c := range classes {
		if c.names.MatchString(name) {
			return []run{{fmt.Sprint(c.class, size), 1}}
		}
	}
	if !strings.HasPrefix(name, "MPI_") {
		return nil
	}
	return []run{{name, 1}}
}

func product(a, b uint64) uint64 {
	if high, low := bits.Mul64(a, b); high == 0 {
		return low
	}
	return math.MaxUint64
}

// signatureOf describes one item of a type.
func signatureOf(types []profile.Datatype, index int) (d Data) {
	const mostRuns = 256
	t := types[index]
	runs := t.Runs
	if runs == nil && t.Size > 0 {
		runs = [][2]uint64{{uint64(index), 1}}
	}
	var period, expanded uint64
	for _, r := range runs {
		parts := partsOf(types[r[0]].Name, types[r[0]].Size)
		repeats, each := uint64(1), r[1]
		if len(parts) > 1 && len(runs) > 1 {
			repeats, each = r[1], 1
		} else if len(parts) > 1 {
			each = 1
		}
		if parts == nil || uint64(len(d.runs))+product(repeats, 2) > mostRuns {
			return Data{}
		}
		period += product(repeats, each)
		for range repeats {
			for _, part := range parts {
				d.runs = append(d.runs, run{part.class, product(part.count, each)})
				expanded += product(part.count, each)
				d.packed = d.packed || part.class == "MPI_PACKED"
			}
		}
	}
	d.length, d.known = product(t.Elements/max(period, 1), expanded), true
	return d
}

// agree reports whether two signatures are equal as far as both go.
func agree(a, b *Data) bool {
	// Two periodic sequences that agree for both their periods agree for ever.
	steps := 4 * (len(a.runs) + 1) * (len(b.runs) + 1)
	var i, j int
	var usedA, usedB uint64
	for left := min(a.length, b.length); left > 0 && steps > 0; steps-- {
		x, y := a.runs[i], b.runs[j]
		if x.class != y.class {
			return false
		}
		if len(a.runs) == 1 {
			x.count, usedA = left, 0
		}
		if len(b.runs) == 1 {
			y.count, usedB = left, 0
		}
		n := min(x.count-usedA, y.count-usedB, left)
		left -= n
		usedA += n
		usedB += n
		if usedA == x.count {
			i, usedA = (i+1)%len(a.runs), 0
		}
		if usedB == y.count {
			j, usedB = (j+1)%len(b.runs), 0
		}
	}
	return true
}

// differ returns how data that one rank gives does not suit what another takes, or 0. With exact, the lengths must be equal.
func differ(given, taken *Data, exact bool) Kind {
	switch {
	case !given.known || !taken.known || given.packed || taken.packed:
		return 0
	case !agree(given, taken):
		return Type
	case exact && given.length != taken.length:
		return Count
	case given.length > taken.length:
		return Truncation
	}
	return 0
}

// String writes "10 MPI_INT", or "2 x (MPI_INT, 3 MPI_DOUBLE)".
func (d *Data) String() string {
	if d.Type == profile.None && d.Count == 0 {
		return "nothing"
	}
	if d.Type == profile.None {
		return fmt.Sprint(d.Count, " items")
	}
	t := d.types[d.Type]
	if t.Runs == nil {
		return fmt.Sprint(d.Count, " ", cmp.Or(t.Name, "empty items"))
	}
	var parts []string
	var period uint64
	for _, r := range t.Runs {
		period += r[1]
		if len(t.Runs) == 1 {
			r[1], period = t.Elements, t.Elements
		}
		parts = append(parts, strings.TrimPrefix(fmt.Sprint(r[1], " ", d.types[r[0]].Name), "1 "))
	}
	return fmt.Sprintf("%d x (%s)", product(uint64(d.Count), t.Elements/max(period, 1)), strings.Join(parts, ", "))
}
