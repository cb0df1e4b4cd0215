package jsonout

import (
	"bytes"
	"encoding"
	"encoding/json"
	"io"
	"math"
	"reflect"
	"slices"
	"strconv"
	"strings"
	"sync"

	"github.com/gprof-mpi/gprof-mpi/internal/parallel"
)

// The report of a large job is gigabytes of JSON, which encoding/json would build whole, and then
// once more to indent it. This writes the same bytes as it goes, and leaves the rare types to that package.

// A list of more than longList items is written on all cores, in pieces of about pieceBytes.
const longList, pieceBytes = 256, 1 << 19

// WriteJSON writes a value as an indented document.
func WriteJSON(w io.Writer, value any) error {
	d := &document{out: w}
	if value == nil {
		d.text = append(d.text, "null"...)
	} else {
		writerOf(reflect.TypeOf(value))(d, reflect.ValueOf(value))
	}
	d.text = append(d.text, '\n')
	d.flush()
	return d.err
}

// document is one that is being written, or without out a piece of one.
type document struct {
	out   io.Writer
	text  []byte
	depth int
	err   error
}

func (d *document) flush() {
	if d.err == nil {
		_, d.err = d.out.Write(d.text)
	}
	d.text = d.text[:0]
}

// line starts one, after a comma unless it is the first of its list.
func (d *document) line(first bool) {
	const indent = ",\n                              "
	n := min(2+2*d.depth, len(indent))
	if first {
		d.text = append(d.text, indent[1:n]...)
	} else {
		d.text = append(d.text, indent[:n]...)
	}
	for ; n < 2+2*d.depth; n++ {
		d.text = append(d.text, ' ')
	}
}

func (d *document) begin(bracket byte) { d.text, d.depth = append(d.text, bracket), d.depth+1 }

func (d *document) end(bracket byte, empty bool) {
	if d.depth--; !empty {
		d.line(true)
	}
	if d.text = append(d.text, bracket); d.out != nil && len(d.text) > pieceBytes {
		d.flush()
	}
}

type writer func(*document, reflect.Value)

var writers sync.Map // by type

func writerOf(t reflect.Type) writer {
	w, known := writers.Load(t)
	if !known {
		// It is made on first use, since a type may contain itself.
		made := sync.OnceValue(func() writer { return newWriter(t) })
		w, _ = writers.LoadOrStore(t, writer(func(d *document, v reflect.Value) { made()(d, v) }))
	}
	return w.(writer)
}

func newWriter(t reflect.Type) writer {
	for _, own := range []reflect.Type{reflect.TypeFor[json.Marshaler](), reflect.TypeFor[encoding.TextMarshaler]()} {
		if t.Implements(own) || reflect.PointerTo(t).Implements(own) || t == reflect.TypeFor[json.Number]() {
			return (*document).other
		}
	}
	switch t.Kind() {
	case reflect.Bool:
		return func(d *document, v reflect.Value) { d.text = strconv.AppendBool(d.text, v.Bool()) }
	case reflect.Int, reflect.Int32, reflect.Int64:
		return func(d *document, v reflect.Value) { d.text = strconv.AppendInt(d.text, v.Int(), 10) }
	case reflect.Uint64:
		return func(d *document, v reflect.Value) { d.text = strconv.AppendUint(d.text, v.Uint(), 10) }
	case reflect.Float64:
		return func(d *document, v reflect.Value) { d.number(v.Float()) }
	case reflect.String:
		return (*document).string
	case reflect.Pointer:
		inner := writerOf(t.Elem())
		return orNull(func(d *document, v reflect.Value) { inner(d, v.Elem()) })
	case reflect.Slice:
		if t.Elem().Kind() != reflect.Uint8 {
			return orNull(listWriter(writerOf(t.Elem())))
		}
	case reflect.Struct:
		if fields, plain := fieldsOf(t, nil, map[string]bool{}); plain {
			return objectWriter(fields)
		}
	case reflect.Map:
		return orNull((*document).other)
	default:
	}
	return (*document).other
}

func orNull(write writer) writer {
	return func(d *document, v reflect.Value) {
		if v.IsNil() {
			d.text = append(d.text, "null"...)
		} else {
			write(d, v)
		}
	}
}

// other leaves a value to encoding/json.
func (d *document) other(v reflect.Value) {
	if v.CanAddr() {
		v = v.Addr()
	}
	b := bytes.NewBuffer(d.text)
	e := encoder(b)
	e.SetIndent(strings.Repeat("  ", d.depth), "  ")
	if err := e.Encode(v.Interface()); err != nil && d.err == nil {
		d.err = err
	}
	d.text = bytes.TrimSuffix(b.Bytes(), []byte("\n"))
}

func (d *document) string(v reflect.Value) {
	s := v.String()
	for i := range len(s) {
		if c := s[i]; c < ' ' || c > '~' || c == '"' || c == '\\' {
			d.other(v)
			return
		}
	}
	d.text = append(append(append(d.text, '"'), s...), '"')
}

func (d *document) number(x float64) {
	// Most are whole nanoseconds. With up to 15 digits, those are their own shortest form.
	if nanos := int64(x*1e9 + 0.5); x >= 1e-6 && x < 1e6 && float64(nanos)/1e9 == x {
		if d.text = strconv.AppendInt(d.text, nanos/1e9, 10); nanos%1e9 != 0 {
			point := len(d.text)
			d.text = strconv.AppendInt(d.text, 1e9+nanos%1e9, 10)
			for d.text[point] = '.'; d.text[len(d.text)-1] == '0'; {
				d.text = d.text[:len(d.text)-1]
			}
		}
		return
	}
	switch size := math.Abs(x); {
	case size == 0 || size >= 1e-6 && size < 1e21:
		d.text = strconv.AppendFloat(d.text, x, 'f', -1, 64)
	case size >= 1e-9 && size < 1e-6: // the exponent loses its leading 0
		d.text = strconv.AppendFloat(d.text, x, 'e', -1, 64)
		d.text = slices.Delete(d.text, len(d.text)-2, len(d.text)-1)
	default:
		d.other(reflect.ValueOf(x))
	}
}

func listWriter(item writer) writer {
	items := func(d *document, v reflect.Value, from, to int) {
		for i := from; i < to; i++ {
			d.line(i == 0)
			item(d, v.Index(i))
		}
	}
	return func(d *document, v reflect.Value) {
		n := v.Len()
		if d.begin('['); n <= longList || d.out == nil {
			items(d, v, 0, n)
			d.end(']', n == 0)
			return
		}
		// The first item tells how many make a piece.
		first := &document{depth: d.depth}
		items(first, v, 0, 1)
		each := max(pieceBytes/len(first.text), 1)
		pieces := sync.Pool{New: func() any { return new(document) }}
		if d.flush(); d.err == nil {
			d.err = parallel.InOrder((n+each-1)/each, func(_ *struct{}, i int) *document {
				piece := pieces.Get().(*document)
				piece.text, piece.depth = piece.text[:0], d.depth
				items(piece, v, i*each, min((i+1)*each, n))
				return piece
			}, func(piece *document) (err error) {
				if err = piece.err; err == nil {
					_, err = d.out.Write(piece.text)
					pieces.Put(piece)
				}
				return err
			})
		}
		d.end(']', false)
	}
}

type field struct {
	index     []int
	key       string // with its quotes and its colon
	omitEmpty bool
	write     writer
}

// fieldsOf reports false for a struct that needs the finer rules of encoding/json.
func fieldsOf(t reflect.Type, within []int, taken map[string]bool) (fields []field, plain bool) {
	for i := range t.NumField() {
		f, index := t.Field(i), append(slices.Clone(within), i)
		tag := f.Tag.Get("json")
		name, options, _ := strings.Cut(tag, ",")
		switch {
		case tag == "-" || !f.IsExported() && !f.Anonymous:
		case f.Anonymous && tag == "" && f.IsExported() && f.Type.Kind() == reflect.Struct:
			inner, plain := fieldsOf(f.Type, index, taken)
			if fields = append(fields, inner...); !plain {
				return nil, false
			}
		case f.Anonymous || name == "" || taken[name] || options != "" && options != "omitempty":
			return nil, false
		default:
			taken[name], fields = true, append(fields, field{index, JSON(name) + ": ", options != "", writerOf(f.Type)})
		}
	}
	return fields, true
}

func isEmpty(v reflect.Value) bool {
	switch v.Kind() {
	case reflect.Slice, reflect.Map, reflect.Array:
		return v.Len() == 0
	case reflect.Struct:
		return false
	default:
		return v.IsZero()
	}
}

func objectWriter(fields []field) writer {
	return func(d *document, v reflect.Value) {
		d.begin('{')
		first := true
		for i := range fields {
			f := &fields[i]
			if value := v.FieldByIndex(f.index); !f.omitEmpty || !isEmpty(value) {
				d.line(first)
				d.text, first = append(d.text, f.key...), false
				f.write(d, value)
			}
		}
		d.end('}', first)
	}
}
