package browser

import (
	"context"
	"errors"
	"fmt"
	"os/exec"
	"slices"
	"strings"
	"testing"

	"github.com/chromedp/cdproto/input"
	"github.com/chromedp/chromedp"
	"github.com/chromedp/chromedp/kb"

	"github.com/gprof-mpi/gprof-mpi/test/browser"
	"github.com/gprof-mpi/gprof-mpi/test/mpitest"
)

// tab is a page in Chromium. At the end of its test, the console must be empty and nothing fetched but what was opened.
type tab struct {
	*mpitest.Sandbox
	chromium *browser.Browser
	url      string
}

func newTab(test *testing.T) *tab {
	test.Helper()
	s := mpitest.New(test, mpitest.OpenMPI())
	chromium, err := browser.Start(s.TempDir())
	if errors.Is(err, exec.ErrNotFound) {
		s.Skip(err)
	}
	t := &tab{Sandbox: s, chromium: chromium}
	t.Check(err)
	s.Cleanup(func() { t.Check(chromium.Close()) })
	return t
}

// browse opens the HTML that a command writes.
func (t *tab) browse(command ...string) {
	t.Helper()
	t.Must(slices.Concat([]string{"gprof-mpi"}, command, []string{"--format", "html", "-o", "page.html"})...)
	t.url = "file://" + t.Path("page.html")
	t.open("")
}

func (t *tab) do(action chromedp.Action[chromedp.Void]) {
	t.Helper()
	_, err := browser.Run(t.chromium, action)
	t.Check(err)
}

func eval[T any](t *tab, expression string) T {
	t.Helper()
	value, err := browser.Eval[T](t.chromium, expression)
	t.Check(err)
	return value
}

// await waits until an expression is true.
func (t *tab) await(expression string) {
	t.Helper()
	t.do(chromedp.Poll[chromedp.Void](expression, chromedp.WithPollingTimeout(0)))
}

// open loads the report anew, in the state that a fragment describes.
func (t *tab) open(fragment string) {
	t.Helper()
	t.Check(t.chromium.Open(t.url+"#"+fragment, "main > *"))
}

func first(selector string) string { return fmt.Sprintf("document.querySelector(%q)", selector) }

// click clicks on the first element that a selector and a text fit. The text may be empty.
func (t *tab) click(selector, text string) {
	t.Helper()
	t.do(chromedp.Click(chromedp.JSPath(fmt.Sprintf("[...document.querySelectorAll(%q)].find(e => [e.textContent, ''].includes(%q))", selector, text))))
}

// press types keys. chromedp.KeyEvent would type a key's text even if the page has taken that key as a shortcut.
func (t *tab) press(keys string) {
	t.Helper()
	for _, key := range keys {
		events := kb.Encode(key) // down, the text if there is one, and up
		down, up := events[0], events[len(events)-1]
		down.Text = events[1].Text
		t.do(chromedp.Func(func(ctx context.Context, _ *chromedp.Target) error {
			_, downErr := chromedp.Call(ctx, input.DispatchKeyEvent, *down)
			_, upErr := chromedp.Call(ctx, input.DispatchKeyEvent, *up)
			return errors.Join(downErr, upErr)
		}))
	}
}

// choose picks an option of a menu, whose list is no part of the page and cannot be clicked.
func (t *tab) choose(selector, text string) {
	t.Helper()
	t.value(fmt.Sprintf(`(menu => { [...menu.options].find(o => o.textContent == %q).selected = true;
		menu.dispatchEvent(new Event("change")); })(%s)`, text, first(selector)))
}

func (t *tab) value(expression string) string {
	t.Helper()
	return eval[string](t, "String("+expression+")")
}

func (t *tab) texts(selector string) []string {
	t.Helper()
	return eval[[]string](t, fmt.Sprintf("[...document.querySelectorAll(%q)].map(e => e.textContent)", selector))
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
	t.Helper()
	if got != want {
		t.Errorf("at %s: got %q, want %q", t.value("location.hash"), got, want)
	}
}

// tour visits every view and each of its forms, and returns all their text. It is one script, so that none has to be painted.
func (t *tab) tour() (all string) {
	t.Helper()
	stops := eval[[]struct{ At, Text, Fault string }](t, `[...document.querySelectorAll(".tabs a")].flatMap((view) => {
		const main = document.querySelector("main");
		const visit = (link) => {
			link.click();
			const fault = /\b(NaN|undefined|Infinity|null)\b|\[object/.exec(main.innerHTML)?.[0] ??
				(!main.querySelector(".panel") ? "no panel" : document.documentElement.scrollWidth > innerWidth ? "too much width" : "");
			return {At: location.hash, Text: main.textContent, Fault: fault};
		};
		return [visit(view), ...[...main.querySelectorAll('.switcher a[data-key^="tab,"]:not([aria-current])')].map(visit)];
	})`)
	for _, stop := range stops {
		all += stop.Text + "\n"
		if stop.Fault != "" {
			t.Errorf("%s has %s:\n%s", stop.At, stop.Fault, stop.Text)
		}
	}
	return all
}
