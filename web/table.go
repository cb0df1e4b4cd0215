package web

import (
	"encoding/json"
	"math"
	"strconv"
)

// column is numbers for the page. NaN stands for what was not measured, and becomes null.
type column []float64

// MarshalJSON keeps whole numbers exact, and six digits of the others, which is more than the page shows.
func (c column) MarshalJSON() ([]byte, error) {
	text := []byte{'['}
	for i, x := range c {
		if i > 0 {
			text = append(text, ',')
		}
		switch {
		case math.IsNaN(x) || math.IsInf(x, 0):
			text = append(text, "null"...)
		case x == math.Trunc(x):
			text = strconv.AppendFloat(text, x, 'f', 0, 64)
		default:
			text = strconv.AppendFloat(text, x, 'g', 6, 64)
		}
	}
	return append(text, ']'), nil
}

// columns is a table whose rows are added whole.
type columns map[string]column

func (c columns) add(name string, x float64) { c[name] = append(c[name], x) }

func orUnknown[T float64 | int | uint64](x *T) float64 {
	if x == nil {
		return math.NaN()
	}
	return float64(*x)
}

type (
	key    [5]int32
	values [10]float64
	row    struct {
		key
		values
	}
)

// table adds up rows that agree in their keys. The first keys are ranks. When the rows outgrow
// their room, neighbouring ranks are pooled: rank r is then in bin r >> shift, or in bin -1-r if it is kept apart.
type table struct {
	keys, values []string
	// rankKeys is how many of the keys are ranks.
	rankKeys int
	room     int
	pooling

	shift int
	// rows keeps the order in which they came, so that sums come out the same every time.
	rows  []row
	index map[key]int32
}

// pooling is what all tables of a page share.
type pooling struct {
	size  int // of the job
	apart map[int32]bool
}

// leastBins keeps a small job's ranks apart, however many rows each has.
const leastBins = 8

func (t *table) add(k key, v values) {
	for i := range t.rankKeys {
		if t.apart[k[i]] {
			k[i] = -1 - k[i]
		} else {
			k[i] >>= t.shift
		}
	}
	t.merge(k, &v)
	for len(t.rows) > t.room && t.size>>t.shift > leastBins {
		t.pool()
	}
}

func (t *table) merge(k key, v *values) {
	at, known := t.index[k]
	if !known {
		if t.index == nil {
			t.index = map[key]int32{}
		}
		t.index[k], t.rows = int32(len(t.rows)), append(t.rows, row{k, *v})
		return
	}
	sum := &t.rows[at].values
	for i, name := range t.values {
		switch {
		case name == "longest" || name == "shortest" && min(sum[i], v[i]) == 0: // 0 is no time at all
			sum[i] = max(sum[i], v[i])
		case name == "shortest":
			sum[i] = min(sum[i], v[i])
		default:
			sum[i] += v[i]
		}
	}
}

// pool doubles the width of the bins.
func (t *table) pool() {
	rows := t.rows
	t.shift, t.rows = t.shift+1, rows[:0] // no row is written before it is read
	clear(t.index)
	for _, r := range rows {
		for i := range t.rankKeys {
			if r.key[i] >= 0 {
				r.key[i] >>= 1
			}
		}
		t.merge(r.key, &r.values)
	}
}

// MarshalJSON writes the shift, and a column for each key and value.
func (t *table) MarshalJSON() ([]byte, error) {
	all := map[string]any{"shift": t.shift}
	fill := func(name string, of func(*row) float64) {
		c := make(column, len(t.rows))
		for i := range t.rows {
			c[i] = of(&t.rows[i])
		}
		all[name] = c
	}
	for i, name := range t.keys {
		fill(name, func(r *row) float64 { return float64(r.key[i]) })
	}
	for i, name := range t.values {
		fill(name, func(r *row) float64 { return r.values[i] })
	}
	return json.Marshal(all)
}
