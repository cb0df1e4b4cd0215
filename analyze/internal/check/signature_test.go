package check

import (
	"slices"
	"testing"

	"pgregory.net/rapid"

	"github.com/gprof-mpi/gprof-mpi/profile"
	_ "github.com/gprof-mpi/gprof-mpi/test/seeded"
)

// Each predefined type, and its elements written out by hand.
var predefined = []struct {
	profile.Datatype
	elements string
}{
	{profile.Datatype{Name: "MPI_INT", Size: 4, Elements: 1}, "i"},
	{profile.Datatype{Name: "MPI_INTEGER", Size: 4, Elements: 1}, "i"},
	{profile.Datatype{Name: "MPI_DOUBLE", Size: 8, Elements: 1}, "d"},
	{profile.Datatype{Name: "MPI_2INT", Size: 8, Elements: 1}, "ii"},
	{profile.Datatype{Name: "MPI_DOUBLE_INT", Size: 12, Elements: 1}, "di"},
}

// anyData returns data as a rank records it, and all its elements.
func anyData(t *rapid.T) (*Data, []byte) {
	check := new(profile.Check)
	for _, p := range predefined {
		check.Types = append(check.Types, p.Datatype)
	}
	made, repeats := profile.Datatype{Size: 1}, rapid.IntRange(1, 3).Draw(t, "repeats")
	var period []byte
	for range rapid.IntRange(1, 3).Draw(t, "runs") {
		kind, count := rapid.IntRange(0, len(predefined)-1).Draw(t, "type"), rapid.IntRange(1, 3).Draw(t, "count")
		made.Runs = append(made.Runs, [2]uint64{uint64(kind), uint64(count)})
		made.Elements += uint64(count * repeats)
		period = append(period, slices.Repeat([]byte(predefined[kind].elements), count)...)
	}
	check.Types = append(check.Types, made)
	count, c := rapid.IntRange(0, 4).Draw(t, "items"), comparison{types: map[*profile.Datatype]Data{}}
	return c.dataOf(&profile.Process{Check: check}, profile.Data{Count: int64(count), Type: len(predefined)}), slices.Repeat(period, repeats*count)
}

func TestSignaturesCompareAsTheirElementsDo(t *testing.T) {
	rapid.Check(t, func(t *rapid.T) {
		for range 50 {
			a, x := anyData(t)
			b, y := anyData(t)
			var message, collective Kind
			switch n := min(len(x), len(y)); {
			case !slices.Equal(x[:n], y[:n]):
				message, collective = Type, Type
			case len(x) > len(y):
				message, collective = Truncation, Count
			case len(x) < len(y):
				collective = Count
			}
			if differ(a, b, false) != message || differ(a, b, true) != collective {
				t.Fatalf("%s (%s) and %s (%s) give %d and %d", a, x, b, y, differ(a, b, false), differ(a, b, true))
			}
		}
	})
}
