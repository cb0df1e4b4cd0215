package browser

import "testing"

func TestVariablesAreShownAsText(test *testing.T) {
	t := newTab(test)
	const markup = "</script><img src=x>"
	app := t.Build("common/endings.c")
	t.Must(t.Profiling(2, app)...)
	t.Must("mv", "result", "before")
	t.Env = append(t.Env, "OMP_PLACES="+markup+"\u202e")
	t.Must(t.Profiling(2, app)...)

	t.browse("report", "result")
	t.open("view=run")
	t.WantText(t.text("#variables"), "OMP_PLACES", markup+`\u202e`)
	t.want(t.value("String(document.images.length)"), "0")

	t.browse("diff", "before", "result")
	t.WantText(t.text("#setup"), "OMP_PLACES", "not set", markup)
	t.want(t.value("String(document.images.length)"), "0")
}
