package jsonout

import (
	"bytes"
	"errors"
	"math"
	"testing"
	"time"

	"pgregory.net/rapid"
)

type Embedded struct {
	Count uint64   `json:"count"`
	Value *float64 `json:"value"`
}

type sample struct {
	Embedded
	Name     string            `json:"name"`
	Optional string            `json:"optional,omitempty"`
	Zero     float64           `json:"zero,omitempty"`
	Flag     bool              `json:"flag,omitempty"`
	Numbers  []*int            `json:"numbers"`
	Counts   map[string]uint64 `json:"counts,omitempty"`
	At       time.Time         `json:"at,omitempty"`
	Bytes    []byte            `json:"bytes"`
	Untagged struct{ A int }   `json:"untagged"`
	Empty    struct{}          `json:"empty"`
	Inner    []sample          `json:"inner,omitempty"`
	Hidden   int               `json:"-"`
}

func checkAgainstEncodingJSON(t interface{ Fatalf(string, ...any) }, value any) {
	var got, want bytes.Buffer
	e := encoder(&want)
	e.SetIndent("", "  ")
	if err, wanted := WriteJSON(&got, value), e.Encode(value); (err == nil) != (wanted == nil) || err == nil && got.String() != want.String() {
		t.Fatalf("%.2000s, %v; want %.2000s, %v", &got, err, &want, wanted)
	}
}

func TestDocumentsAreThoseOfEncodingJSON(t *testing.T) {
	number := rapid.OneOf(rapid.Float64(), rapid.Map(rapid.Int64Range(0, 2e15), func(nanos int64) float64 { return float64(nanos) / 1e9 }))
	one := rapid.Custom(func(t *rapid.T) sample {
		return sample{
			Embedded: Embedded{rapid.Uint64().Draw(t, "count"), rapid.Ptr(number, true).Draw(t, "value")},
			Name:     rapid.String().Draw(t, "name"), Optional: rapid.SampledFrom([]string{"", "a<b>&", "\xff"}).Draw(t, "optional"),
			Zero: number.Draw(t, "zero"), Flag: rapid.Bool().Draw(t, "flag"), Numbers: rapid.SliceOf(rapid.Ptr(rapid.Int(), true)).Draw(t, "numbers"),
			Counts: rapid.MapOf(rapid.String(), rapid.Uint64()).Draw(t, "counts"), Bytes: rapid.SliceOf(rapid.Byte()).Draw(t, "bytes"),
		}
	})
	rapid.Check(t, func(t *rapid.T) {
		s := one.Draw(t, "outer")
		s.Inner = rapid.SliceOfN(one, 0, 3).Draw(t, "inner")
		checkAgainstEncodingJSON(t, &s)
	})
}

type fullDisk struct{ room int }

func (d *fullDisk) Write(data []byte) (int, error) {
	if d.room -= len(data); d.room < 0 {
		return 0, errors.ErrUnsupported
	}
	return len(data), nil
}

func TestALongListIsWrittenInPieces(t *testing.T) {
	long := sample{Inner: make([]sample, 8000)}
	for i := range long.Inner {
		long.Inner[i].Count = uint64(i)
	}
	checkAgainstEncodingJSON(t, long)
	if err := WriteJSON(&fullDisk{2 * pieceBytes}, long); !errors.Is(err, errors.ErrUnsupported) {
		t.Errorf("on a full disk: %v", err)
	}
	long.Inner[7000].Zero = math.NaN()
	checkAgainstEncodingJSON(t, long)
}

func FuzzNumber(f *testing.F) {
	for _, x := range []float64{0, math.Copysign(0, -1), 1e-9, 9.99e-7, 1e-6, 0.1, 999999.999999999, 1e6, 1e21, -1.5, math.Inf(1)} {
		f.Add(x)
	}
	f.Fuzz(func(t *testing.T, x float64) {
		checkAgainstEncodingJSON(t, sample{Embedded: Embedded{Value: &x}, Zero: x})
	})
}
