package typed

import (
	"encoding/json"
	"errors"
	"fmt"
	"strings"
	"unicode"
	"unicode/utf8"
)

// Error is a mistake at a place. Lines and columns count characters, from 1.
type Error struct {
	Line, Column int
	Cause        string
}

func (e *Error) Error() string {
	return fmt.Sprintf("line %d, column %d: %s", e.Line, e.Column, e.Cause)
}

func errorAt(text string, offset int, format string, args ...any) *Error {
	before := text[:offset]
	return &Error{
		1 + strings.Count(before, "\n"), 1 + utf8.RuneCountInString(before[strings.LastIndexByte(before, '\n')+1:]), fmt.Sprintf(format, args...),
	}
}

// CheckObject returns an *Error unless text is one JSON object in which no key is repeated, whatever its case and spaces.
func CheckObject(text string) error {
	if syntax, ok := errors.AsType[*json.SyntaxError](json.Unmarshal([]byte(text), new(json.RawMessage))); ok {
		return explain(text, syntax)
	}
	if start := len(text) - len(strings.TrimSpace(text+".")) + 1; text[start] != '{' {
		return errorAt(text, start, "the file must hold one object, between { and }")
	}
	d := json.NewDecoder(strings.NewReader(text))
	d.UseNumber()
	return checkKeys(d, text)
}

// checkKeys reads one value of a text that is valid.
func checkKeys(d *json.Decoder, text string) error {
	first, _ := d.Token()
	if _, nests := first.(json.Delim); !nests {
		return nil
	}
	seen := map[string]int{}
	for d.More() {
		if first == json.Delim('{') {
			at := int(d.InputOffset())
			at += strings.IndexByte(text[at:], '"')
			token, _ := d.Token()
			key, _ := token.(string)
			if earlier, repeated := seen[Fold(key)]; repeated {
				return errorAt(text, at, "the key %.40q is repeated, from line %d; keep one", key, errorAt(text, earlier, "").Line)
			}
			seen[Fold(key)] = at
		}
		if err := checkKeys(d, text); err != nil {
			return err
		}
	}
	_, _ = d.Token()
	return nil
}

// lookalikes are what input methods and word processors put in the place of JSON's punctuation.
var lookalikes = map[rune]struct{ name, meant string }{
	'“': {"a curly or full-width quote", `"`}, '”': {"a curly or full-width quote", `"`}, '„': {"a low quote", `"`},
	'‘': {"a curly single quote", `"`}, '’': {"a curly single quote", `"`}, '＂': {"a full-width quote", `"`},
	'，': {"a full-width comma", ","}, '、': {"an ideographic comma", ","}, '：': {"a full-width colon", ":"},
	'｛': {"a full-width brace", "{"}, '｝': {"a full-width brace", "}"},
}

func explain(text string, syntax *json.SyntaxError) *Error {
	message, at := syntax.Error(), max(min(int(syntax.Offset), len(text))-1, 0)
	has := func(part string) bool { return strings.Contains(message, part) }
	if strings.TrimSpace(text) == "" {
		return errorAt(text, 0, "the file is empty")
	}
	if has("unexpected end") {
		at = len(strings.TrimRight(text, " \t\n"))
	}
	found, _ := utf8.DecodeRuneInString(text[at:])
	// A string that such a quote was meant to close runs on, and the mistake shows later in the line.
	line := strings.LastIndexByte(text[:at], '\n') + 1
	if i := strings.IndexAny(text[line:at], "“”＂"); i >= 0 && lookalikes[found].name == "" && !has("looking for beginning") {
		at = line + i
		found, _ = utf8.DecodeRuneInString(text[at:])
	}
	before := strings.TrimRight(text[:at], " \t\n")
	switch like, known := lookalikes[found]; {
	case known:
		return errorAt(text, at, "%c is %s; type the plain %s", found, like.name, like.meant)
	case has("unexpected end"):
		return errorAt(text, at, "the file ends too soon; a closing quote or } is missing")
	case found == utf8.RuneError || found == 0 || strings.HasPrefix(text, "PK\x03") || strings.HasPrefix(text, `{\rtf`):
		return errorAt(text, at, "this is not plain text in UTF-8 or UTF-16; save it as such")
	case has("in string literal"):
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
	case has("after top-level"):
		return errorAt(text, at, "there is more after the end; the file must hold one object, between { and }")
	case has("after object key:value") && found == '"':
		return errorAt(text, at, "a comma is missing before this key")
	case has("after object key") && !has("key:value"):
		return errorAt(text, at, "a colon is missing after the key")
	case unicode.IsLetter(found) && has("looking for beginning"), has("in literal"):
		return errorAt(text, at, "a word without quotes; put it between \" and \"")
	}
	return errorAt(text, at, "%q does not belong here", found)
}
