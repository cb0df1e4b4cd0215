// Package typed reads small files that people have typed, and says where and why one is wrong.
package typed

import (
	"errors"
	"fmt"
	"io"
	"io/fs"
	"os"
	"strings"
	"syscall"
	stdunicode "unicode"

	"golang.org/x/text/encoding/unicode"
	"golang.org/x/text/transform"
	"golang.org/x/text/unicode/norm"
)

// ReadFile returns the text of a regular file of at most limit bytes. Its errors do not name the file.
func ReadFile(path string, limit int64) (string, error) {
	f, err := os.OpenFile(path, os.O_RDONLY|syscall.O_NONBLOCK, 0)
	if err != nil {
		return "", fmt.Errorf("it cannot be read: %w", errors.Unwrap(err))
	}
	defer f.Close()
	if info, err := f.Stat(); err != nil || !info.Mode().IsRegular() {
		return "", errors.New("it is not a regular file")
	}
	data, err := io.ReadAll(io.LimitReader(f, limit+1))
	if failed, ok := errors.AsType[*fs.PathError](err); ok {
		return "", fmt.Errorf("it cannot be read: %w", failed.Err)
	}
	if int64(len(data)) > limit {
		return "", fmt.Errorf("it is larger than the limit of %d KiB", limit>>10)
	}
	return decode(data), nil
}

// decode reads UTF-8, or UTF-16 with its byte-order mark, and makes every line end a newline. Other bytes become U+FFFD.
func decode(data []byte) string {
	text, _, _ := transform.Bytes(unicode.BOMOverride(unicode.UTF8.NewDecoder()), data) // these decoders do not fail
	return strings.NewReplacer("\r\n", "\n", "\r", "\n").Replace(string(text))
}

// Fold makes texts equal that differ in letter case, spaces, invisible characters, or the width of their characters.
func Fold(text string) string {
	invisible := func(r rune) bool { return stdunicode.IsSpace(r) || stdunicode.Is(stdunicode.Cf, r) }
	return strings.ToLower(strings.Join(strings.FieldsFunc(norm.NFKC.String(text), invisible), ""))
}
