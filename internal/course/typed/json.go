package typed

import (
	"errors"
	"fmt"
	"strings"
	"unicode/utf8"

	"github.com/go-json-experiment/json/jsontext"
)

// Problem is what is wrong with a file. It has a line and a column, from 1, if it is in one place.
type Problem struct {
	Line   int    `json:"line,omitempty"`
	Column int    `json:"column,omitempty"` // in characters
	Cause  string `json:"cause"`
}

func (p *Problem) Error() string {
	if p.Line == 0 {
		return p.Cause
	}
	return fmt.Sprintf("line %d, column %d: %s", p.Line, p.Column, p.Cause)
}

func errorAt(text string, offset int, format string, args ...any) *Problem {
	before := text[:offset]
	return &Problem{
		1 + strings.Count(before, "\n"), 1 + utf8.RuneCountInString(before[strings.LastIndexByte(before, '\n')+1:]), fmt.Sprintf(format, args...),
	}
}

// CheckObject returns a *Problem unless text is one JSON object in which no key is repeated, whatever its case and spaces.
func CheckObject(text string) error {
	if strings.TrimSpace(text) == "" {
		return errorAt(text, 0, "the file is empty")
	}
	// Keys are compared below, more strictly than the decoder would.
	d := jsontext.NewDecoder(strings.NewReader(text), jsontext.AllowDuplicateNames(true), jsontext.AllowInvalidUTF8(true))
	var firstRepeat error
	var keyOffsets []map[string]int // of each enclosing object or list, by folded key
	for d.InputOffset() == 0 || d.StackDepth() > 0 {
		previousEnd := int(d.InputOffset())
		token, err := d.ReadToken()
		if syntax, ok := errors.AsType[*jsontext.SyntacticError](err); ok {
			return explain(text, describe(text, d, syntax))
		}
		switch container, length := d.StackIndex(d.StackDepth()); {
		case token.Kind() == '{' || token.Kind() == '[':
			keyOffsets = append(keyOffsets[:d.StackDepth()-1], map[string]int{})
		case container == '{' && length%2 == 1:
			key, seen := token.String(), keyOffsets[d.StackDepth()-1]
			at := previousEnd + strings.IndexByte(text[previousEnd:], '"')
			if earlier, repeated := seen[Fold(key)]; repeated && firstRepeat == nil {
				firstRepeat = errorAt(text, at, "the key %.40q is repeated, from line %d; keep one", key, errorAt(text, earlier, "").Line)
			}
			seen[Fold(key)] = at
		}
	}
	if at := skipSpace(text, int(d.InputOffset())); at < len(text) {
		return explain(text, mistake{offset: at, place: afterEnd})
	}
	if start := skipSpace(text, 0); text[start] != '{' {
		return errorAt(text, start, "the file must hold one object, between { and }")
	}
	return firstRepeat
}

const jsonSpace = " \t\r\n"

func skipSpace(text string, offset int) int {
	return len(text) - len(strings.TrimLeft(text[offset:], jsonSpace))
}
