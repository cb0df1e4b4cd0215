package web

import (
	"fmt"
	"io/fs"
	"path"
	"regexp"
	"strings"
)

// A file cannot import from itself, and a policy of hashes allows no data: URL. So the
// modules are joined into one script, each in a function of its own. They keep to these two forms.
var (
	importForm = regexp.MustCompile(`(?m)^import (\{[\w\s,]+\}) from "\./([\w-]+\.js)";$`)
	exportForm = regexp.MustCompile(`(?m)^export ((?:async )?function|const|class) (\w+)`)
	otherForm  = regexp.MustCompile(`(?mi)^(import|export)\b.*|</script|<!--`)
)

// link joins a module and all that it imports.
func link(files fs.FS, entry string) (string, error) {
	l := &linker{files: files, done: map[string]bool{}}
	l.out.WriteString("\nconst modules = new Map();\n")
	err := l.add(entry)
	return l.out.String(), err
}

type linker struct {
	files fs.FS
	out   strings.Builder
	// done is false for a module whose imports are being added.
	done map[string]bool
}

func (l *linker) add(name string) error {
	if done, seen := l.done[name]; done {
		return nil
	} else if seen {
		return fmt.Errorf("%s imports itself through other modules; move what they share to a new one", name)
	}
	l.done[name] = false
	content, err := fs.ReadFile(l.files, name)
	if err != nil {
		return err
	}
	source := string(content)
	for _, match := range importForm.FindAllStringSubmatch(source, -1) {
		if err := l.add(path.Join(path.Dir(name), match[2])); err != nil {
			return err
		}
	}
	var exports []string
	for _, match := range exportForm.FindAllStringSubmatch(source, -1) {
		exports = append(exports, match[2])
	}
	source = exportForm.ReplaceAllString(importForm.ReplaceAllString(source, `const $1 = modules.get("$2");`), "$1 $2")
	if other := otherForm.FindString(source); other != "" {
		return fmt.Errorf(`%s: cannot link %q; write import { a } from "./b.js"; or export a function, const or class`, name, other)
	}
	fmt.Fprintf(&l.out, "modules.set(%q, (() => {\n%s\nreturn { %s };\n})());\n", path.Base(name), source, strings.Join(exports, ", "))
	l.done[name] = true
	return nil
}
