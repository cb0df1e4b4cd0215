// Package jsonout writes JSON.
package jsonout

import (
	"encoding/json"
	"io"
	"strings"
)

// encoder leaves the < and > of C++ names as they are.
func encoder(w io.Writer) *json.Encoder {
	e := json.NewEncoder(w)
	e.SetEscapeHTML(false)
	return e
}

// JSON writes a value on one line. What JSON cannot hold, such as NaN, is null.
func JSON(value any) string {
	var b strings.Builder
	if encoder(&b).Encode(value) != nil {
		return "null"
	}
	return strings.TrimSpace(b.String())
}
