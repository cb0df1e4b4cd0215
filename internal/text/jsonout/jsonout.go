// Package jsonout writes JSON. The report of a large job is gigabytes, which encoding/json would build whole
// in memory, so this uses the streaming encoder of its second version, set to write the same text.
package jsonout

import (
	stdjson "encoding/json"
	"errors"
	"io"
	"math"

	"github.com/go-json-experiment/json"
	"github.com/go-json-experiment/json/jsontext"
	jsonv1 "github.com/go-json-experiment/json/v1"
)

var options = json.JoinOptions(
	jsonv1.DefaultOptionsV1(),     // maps are sorted, nil is null, and invalid UTF-8 becomes U+FFFD
	jsontext.EscapeForHTML(false), // C++ names keep their < and >
	json.WithMarshalers(json.JoinMarshalers(
		json.MarshalToFunc(nullUnlessFinite),
		json.MarshalFunc(func(n stdjson.Number) ([]byte, error) { return []byte(n), nil }),
	)),
)

func nullUnlessFinite(e *jsontext.Encoder, x *float64) error {
	if math.IsNaN(*x) || math.IsInf(*x, 0) {
		return e.WriteToken(jsontext.Null)
	}
	return errors.ErrUnsupported // the encoder then writes it as usual
}

// WriteJSON streams a value as an indented document. NaN and the infinities are null.
func WriteJSON(w io.Writer, value any) error {
	return json.MarshalEncode(jsontext.NewEncoder(w, options, jsontext.WithIndent("  ")), value)
}

// JSON writes a value on one line. What JSON cannot hold, such as NaN, is null.
func JSON(value any) string {
	text, err := json.Marshal(value, options)
	if err != nil {
		return "null"
	}
	return string(text)
}
