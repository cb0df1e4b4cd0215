package jsonout

import (
	"bytes"
	"encoding/json"
	"errors"
	"math"
	"testing"

	"pgregory.net/rapid"

	_ "github.com/gprof-mpi/gprof-mpi/test/seeded"
)

type sample struct {
	Name     string            `json:"name"`
	Value    *float64          `json:"value"`
	Zero     float64           `json:"zero,omitempty"`
	Flag     bool              `json:"flag,omitempty"`
	Optional *[]int            `json:"optional,omitempty"`
	Numbers  []*int            `json:"numbers"`
	Counts   map[string]uint64 `json:"counts"`
	Empty    struct{}          `json:"empty"`
}

func TestDocumentsAreThoseOfEncodingJSON(t *testing.T) {
	rapid.Check(t, func(t *rapid.T) {
		value := []any{rapid.Make[[]sample]().Draw(t, "samples"), sample{Name: "a<b>&\u2028"}, json.Number("1.50")}
		var got, want bytes.Buffer
		e := json.NewEncoder(&want)
		e.SetEscapeHTML(false)
		e.SetIndent("", "  ")
		if err := errors.Join(WriteJSON(&got, value), e.Encode(value)); err != nil || got.String() != want.String() {
			t.Fatalf("%.2000s, %v; want %.2000s", &got, err, &want)
		}
	})
}

func TestWhatJSONCannotHold(t *testing.T) {
	if got := JSON([]any{math.NaN(), new(math.Inf(-1)), "a\xff"}); got != "[null,null,\"a\ufffd\"]" {
		t.Error(got)
	}
}

type fullDisk struct{ offered int }

func (d *fullDisk) Write(data []byte) (int, error) {
	d.offered += len(data)
	return 0, errors.ErrUnsupported
}

func TestALongListIsStreamed(t *testing.T) {
	var disk fullDisk
	if err := WriteJSON(&disk, make([]sample, 100_000)); !errors.Is(err, errors.ErrUnsupported) || disk.offered > 1<<20 {
		t.Errorf("%v, after %d bytes", err, disk.offered)
	}
}
