package typed

import (
	"errors"
	"io"
	"strings"
	"unicode"
	"unicode/utf8"

	"github.com/go-json-experiment/json/jsontext"
)

// place is where in JSON's grammar a mistake lies.
type place int

const (
	elsewhere   place = iota
	beforeValue       // or before a key
	inString
	inLiteral // in what starts like true, false or null
	afterKey
	afterMember
	afterEnd
	endOfFile
)

// mistake is the first character that cannot be JSON.
type mistake struct {
	offset int
	place  place
}

// describe finds the place of a syntax error, from the state in which it left the decoder.
func describe(text string, d *jsontext.Decoder, syntax *jsontext.SyntacticError) mistake {
	if errors.Is(syntax, io.ErrUnexpectedEOF) {
		return mistake{len(strings.TrimRight(text, jsonSpace)), endOfFile}
	}
	container, length := d.StackIndex(d.StackDepth())
	hasKey := container == '{' && length%2 == 1
	separator := ","
	if hasKey {
		separator = ":"
	}
	start := skipSpace(text, int(d.InputOffset())) // of the token that failed
	if length > 0 {
		switch {
		case strings.HasPrefix(text[start:], separator):
			start = skipSpace(text, start+1)
		case hasKey:
			return mistake{start, afterKey}
		case container == '{':
			return mistake{start, afterMember}
		default:
			return mistake{start, elsewhere}
		}
	}
	offset := int(syntax.ByteOffset)
	switch {
	case offset > start && text[start] == '"':
		return mistake{offset, inString}
	case offset <= start || container == '{' && !hasKey:
		return mistake{start, beforeValue}
	case unicode.IsLetter(rune(text[start])):
		return mistake{offset, inLiteral}
	}
	return mistake{offset, elsewhere}
}

// lookalikes are what input methods and word processors put in the place of JSON's punctuation.
var lookalikes = map[rune]struct{ name, meant string }{
	'“': {"a curly or full-width quote", `"`}, '”': {"a curly or full-width quote", `"`}, '„': {"a low quote", `"`},
	'‘': {"a curly single quote", `"`}, '’': {"a curly single quote", `"`}, '＂': {"a full-width quote", `"`},
	'，': {"a full-width comma", ","}, '、': {"an ideographic comma", ","}, '：': {"a full-width colon", ":"},
	'｛': {"a full-width brace", "{"}, '｝': {"a full-width brace", "}"},
}

// explain says what the writer has probably done, and how to mend it.
func explain(text string, m mistake) *Problem {
	at := m.offset
	found, _ := utf8.DecodeRuneInString(text[at:])
	// A string that such a quote was meant to close runs on, and the mistake shows later in the line.
	line := strings.LastIndexByte(text[:at], '\n') + 1
	if i := strings.IndexAny(text[line:at], "“”＂"); i >= 0 && lookalikes[found].name == "" && m.place != beforeValue {
		at = line + i
		found, _ = utf8.DecodeRuneInString(text[at:])
	}
	before := strings.TrimRight(text[:at], jsonSpace)
	switch like, known := lookalikes[found]; {
	case known:
		return errorAt(text, at, "%c is %s; type the plain %s", found, like.name, like.meant)
	case m.place == endOfFile:
		return errorAt(text, at, "the file ends too soon; a closing quote or } is missing")
	case found == utf8.RuneError || found == 0 || strings.HasPrefix(text, "PK\x03") || strings.HasPrefix(text, `{\rtf`):
		return errorAt(text, at, "this is not plain text in UTF-8; save it as plain text, with the encoding UTF-8")
	case m.place == inString && found == '\\':
		return errorAt(text, at, `a lone backslash; JSON needs \\`)
	case m.place == inString:
		return errorAt(text, at, "a string has no closing quote")
	case (found == '}' || found == ']') && strings.HasSuffix(before, ","):
		return errorAt(text, len(before)-1, "a trailing comma; remove it")
	case found == '\'':
		return errorAt(text, at, `a single quote; JSON needs "`)
	case found == '`':
		return errorAt(text, at, "a Markdown fence; remove it, and the one at the end")
	case found == '/' || found == '#':
		return errorAt(text, at, "a comment; JSON has none, so remove it")
	case unicode.IsSpace(found) && found > unicode.MaxASCII || unicode.Is(unicode.Cf, found):
		return errorAt(text, at, "the invisible or full-width character %U; remove it", found)
	case unicode.IsDigit(found) && found > unicode.MaxASCII:
		return errorAt(text, at, "%c is a full-width digit; type the plain one", found)
	case unicode.IsDigit(found) && strings.HasSuffix(text[:at], "0"):
		return errorAt(text, at-1, "a number starts with 0; remove that, or put the number in quotes")
	case m.place == afterEnd:
		return errorAt(text, at, "there is more after the end; the file must hold one object, between { and }")
	case m.place == afterMember && found == '"':
		return errorAt(text, at, "a comma is missing before this key")
	case m.place == afterKey:
		return errorAt(text, at, "a colon is missing after the key")
	case unicode.IsLetter(found) && m.place == beforeValue, m.place == inLiteral:
		return errorAt(text, at, "a word without quotes; put it between \" and \"")
	}
	return errorAt(text, at, "%q does not belong here", found)
}
