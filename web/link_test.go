package web

import (
	"strings"
	"testing"
	"testing/fstest"
)

func TestLinking(t *testing.T) {
	const imports = "import { b } from \"./b.js\";\n"
	for want, b := range map[string]string{
		"return { b, c };\n})());\nmodules.set(\"a.js\", (() => {\nconst { b } = modules.get(\"b.js\");": "export const b = 1;\nexport function c() {}",
		"a.js imports itself":         `import { a } from "./a.js";`,
		`cannot link "export default`: "export default 1;",
		`cannot link "</SCRIPT"`:      `export const b = "</SCRIPT>";`,
		"c.js: file does not exist":   `import { c } from "./c.js";`,
	} {
		got, err := link(fstest.MapFS{"a.js": {Data: []byte(imports)}, "b.js": {Data: []byte(b)}}, "a.js")
		if err != nil {
			got = err.Error()
		}
		if !strings.Contains(got, want) {
			t.Errorf("want %q in:\n%s", want, got)
		}
	}
}
