package page

import (
	"encoding/json"
	"math"
	"reflect"
	"strconv"
	"strings"
)

// numbers is one column. NaN stands for what was not measured, and becomes null.
type numbers []float64

// MarshalJSON keeps whole numbers exact, and six digits of the others, which is more than the page shows.
func (c numbers) MarshalJSON() ([]byte, error) {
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

// Columns is rows of numbers, which are written as a list for each field, because that takes far less room.
// A list has its field's name in lower case.
type Columns[Row any] []Row

// RowType lets the generator of the page's types see the columns.
func (Columns[Row]) RowType() reflect.Type { return reflect.TypeFor[Row]() }

// MarshalJSON writes the columns.
func (rows Columns[Row]) MarshalJSON() ([]byte, error) {
	return json.Marshal(columnsOf[Row](len(rows), func(row, field int) float64 {
		value := reflect.Indirect(reflect.ValueOf(&rows[row]).Elem().Field(field))
		if !value.IsValid() {
			return math.NaN()
		}
		return value.Convert(reflect.TypeFor[float64]()).Float()
	}))
}

func columnsOf[Row any](rows int, cell func(row, field int) float64) map[string]any {
	columns := map[string]any{}
	for field := range reflect.TypeFor[Row]().Fields() {
		column := make(numbers, rows)
		for row := range column {
			column[row] = cell(row, field.Index[0])
		}
		columns[strings.ToLower(field.Name)] = column
	}
	return columns
}
