// Package progress reads, analyses and writes a result, and tells the user how far that has come if it takes long.
package progress

import (
	"fmt"
	"io"
	"os"
	"sync"
	"time"

	"golang.org/x/term"
)

const (
	// Nothing is shown of work that ends this soon.
	initialDelay = time.Second
	// A terminal's line is rewritten this often. Elsewhere a line is added whenever the elapsed time has doubled.
	redrawInterval = 100 * time.Millisecond
)

// Meter shows the progress of one piece of work. Any goroutine may use it, and nil shows nothing.
type Meter struct {
	out      io.Writer
	terminal bool
	now      func() time.Time

	mutex         sync.Mutex
	started, next time.Time
	shown         string // the line on the terminal
}

// Start returns a meter that writes to stderr.
func Start() *Meter { return start(os.Stderr, term.IsTerminal(int(os.Stderr.Fd())), time.Now) }

func start(out io.Writer, terminal bool, now func() time.Time) *Meter {
	started := now()
	return &Meter{out: out, terminal: terminal, now: now, started: started, next: started.Add(initialDelay)}
}

// Step says that so much of a stage is done. The total is 0 if it is not known.
func (m *Meter) Step(stage string, done, total int) {
	// A stage without a total is reported only once, so a terminal must not miss it.
	m.show(total == 0, func() string {
		if total == 0 {
			return stage
		}
		return fmt.Sprintf("%s, %d%%", stage, 100*done/total)
	})
}

// show writes a line if one is due, or if it is urgent and replaces another.
func (m *Meter) show(urgent bool, text func() string) {
	if m == nil {
		return
	}
	m.mutex.Lock()
	defer m.mutex.Unlock()
	now := m.now()
	if now.Before(m.next) && (!urgent || m.shown == "") {
		return
	}
	line := "gprof-mpi: " + text()
	if !m.terminal {
		m.next = now.Add(now.Sub(m.started))
		fmt.Fprintln(m.out, line)
		return
	}
	fmt.Fprintf(m.out, "\r%-*s", len(m.shown), line)
	m.shown = line
	m.next = now.Add(redrawInterval)
}

// Clear takes the line off a terminal. It comes before any other output.
func (m *Meter) Clear() {
	if m == nil {
		return
	}
	m.mutex.Lock()
	defer m.mutex.Unlock()
	if m.shown != "" {
		fmt.Fprintf(m.out, "\r%*s\r", len(m.shown), "")
		m.shown = ""
	}
}
