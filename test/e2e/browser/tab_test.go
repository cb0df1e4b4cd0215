package browser

import (
	"fmt"
	"slices"
	"strings"

	"github.com/gprof-mpi/gprof-mpi/test/browser"
	"github.com/gprof-mpi/gprof-mpi/test/mpitest"
)

// tab is a page in Chromium. At the end of its test, the console must be empty and nothing fetched but what was opened.
type tab struct {
	*mpitest.Sandbox
	page   *browser.Page
	url    string
	opened []string
}

func newTab(s *mpitest.Sandbox, chromium *browser.Browser) *tab {
	s.Helper()
	page, err := chromium.NewPage()
	if err != nil {
		s.Fatal(err)
	}
	t := &tab{Sandbox: s, page: page}
	s.Cleanup(func() {
		requests, problems := page.Seen()
		requests = slices.DeleteFunc(requests, func(url string) bool { return slices.Contains(t.opened, url) })
		if err := page.Close(); err != nil || len(requests) > 0 || len(problems) > 0 {
			s.Errorf("requests %q, console %q, closing: %v", requests, problems, err)
		}
	})
	return t
}

// browse opens the HTML that a command writes.
func browse(s *mpitest.Sandbox, chromium *browser.Browser, command ...string) *tab {
	s.Helper()
	s.Must(slices.Concat([]string{"gprof-mpi"}, command, []string{"--format", "html", "-o", "page.html"})...)
	t := newTab(s, chromium)
	t.url = "file://" + s.Path("page.html")
	t.open("")
	return t
}

func (t *tab) check(err error) {
	if t.Helper(); err != nil {
		t.Fatal(err)
	}
}

func (t *tab) load(url, ready string) {
	t.Helper()
	address, _, _ := strings.Cut(url, "#")
	t.opened = append(t.opened, address)
	t.check(t.page.Open(url))
	t.check(t.page.Await(`document.readyState == "complete" && ` + first(ready)))
}

// open loads the report anew, in the state that a fragment describes.
func (t *tab) open(fragment string) {
	t.Helper()
	t.load(t.url+"#"+fragment, "main > *")
}

func first(selector string) string { return fmt.Sprintf("document.querySelector(%q)", selector) }

// click clicks on the first element that a selector and a text fit. The text may be empty.
func (t *tab) click(selector, text string) {
	t.Helper()
	t.check(t.page.Click(fmt.Sprintf("[...document.querySelectorAll(%q)].find(e => [e.textContent, ''].includes(%q))", selector, text)))
}

func (t *tab) press(keys ...string) {
	t.Helper()
	t.check(t.page.Press(keys...))
}

// enter types into the field that has the focus.
func (t *tab) enter(text string) {
	t.Helper()
	t.press(append(strings.Split(text, ""), "Enter")...)
}

// choose picks an option of a menu, whose list is no part of the page and cannot be clicked.
func (t *tab) choose(selector, text string) {
	t.Helper()
	t.check(t.page.Eval(fmt.Sprintf(`(menu => { [...menu.options].find(o => o.textContent == %q).selected = true;
		menu.dispatchEvent(new Event("change")); })(%s)`, text, first(selector)), nil))
}

func (t *tab) value(expression string) (text string) {
	t.Helper()
	t.check(t.page.Eval("String("+expression+")", &text))
	return text
}

func (t *tab) texts(selector string) (texts []string) {
	t.Helper()
	t.check(t.page.Eval(fmt.Sprintf("[...document.querySelectorAll(%q)].map(e => e.textContent)", selector), &texts))
	return texts
}

func (t *tab) text(selector string) string {
	t.Helper()
	return strings.Join(t.texts(selector), "\n")
}

func (t *tab) column(table, column string) []string {
	t.Helper()
	return t.texts(fmt.Sprintf("[data-table=%s] [data-column=%s]", table, column))
}

// cell returns a column's text in the row with a name.
func (t *tab) cell(table, name, column string) string {
	t.Helper()
	names := t.column(table, "name")
	if !slices.Contains(names, name) {
		t.Fatalf("%s is not among %q", name, names)
	}
	return t.column(table, column)[slices.Index(names, name)]
}

func (t *tab) want(got, want string) {
	if t.Helper(); got != want {
		t.Errorf("at %s: got %q, want %q", t.value("location.hash"), got, want)
	}
}

// tour visits every view and each of its forms, and returns all their text. It is one script, so that none has to be painted.
func (t *tab) tour() (all string) {
	t.Helper()
	var stops []struct{ At, Text, Fault string }
	t.check(t.page.Eval(`[...document.querySelectorAll(".tabs a")].flatMap((view) => {
		const main = document.querySelector("main");
		const visit = (link) => {
			link.click();
			const fault = /\b(NaN|undefined|Infinity|null)\b|\[object/.exec(main.innerHTML)?.[0] ??
				(!main.querySelector(".panel") ? "no panel" : document.documentElement.scrollWidth > innerWidth ? "too much width" : "");
			return {at: location.hash, text: main.textContent, fault};
		};
		return [visit(view), ...[...main.querySelectorAll('.switcher a[data-key^="tab,"]:not([aria-current])')].map(visit)];
	})`, &stops))
	for _, stop := range stops {
		if all += stop.Text + "\n"; stop.Fault != "" {
			t.Errorf("%s has %s:\n%s", stop.At, stop.Fault, stop.Text)
		}
	}
	return all
}
