// Package browser drives headless Chromium for tests and benchmarks.
//
// It speaks the DevTools protocol over a pair of pipes, so no port is opened
// that another user of the machine could reach.
package browser

import (
	"bufio"
	"encoding/json"
	"errors"
	"fmt"
	"os"
	"os/exec"
	"path/filepath"
	"sync"
	"syscall"
	"time"
)

// patience bounds every wait. It allows for a very busy machine.
const patience = time.Minute

// Browser is one Chromium. Its methods are safe for concurrent use.
type Browser struct {
	cmd      *exec.Cmd
	dir      string
	commands *os.File
	gone     chan struct{}

	mu      sync.Mutex
	lastID  int
	replies map[int]chan message
	pages   map[string]*Page
}

type message struct {
	ID      int             `json:"id"`
	Session string          `json:"sessionId"`
	Method  string          `json:"method"`
	Params  json.RawMessage `json:"params"`
	Result  json.RawMessage `json:"result"`
	Error   *struct{ Message string }
}

type params map[string]any

// Start starts the chromium on PATH, with an empty profile.
func Start() (*Browser, error) {
	path, err := exec.LookPath("chromium")
	if err != nil {
		return nil, fmt.Errorf("%w; `make test` and `make bench` install it on Debian", err)
	}
	b := &Browser{gone: make(chan struct{}), replies: map[int]chan message{}, pages: map[string]*Page{}}
	if b.dir, err = os.MkdirTemp("", "gprof-mpi-browser-"); err != nil {
		return nil, err
	}
	if err := b.launch(path); err != nil {
		return nil, errors.Join(err, os.RemoveAll(b.dir))
	}
	if err := b.call("", "Browser.getVersion", nil, nil); err != nil {
		log, _ := os.ReadFile(filepath.Join(b.dir, "log"))
		b.Close()
		return nil, fmt.Errorf("%w\n%s", err, log)
	}
	return b, nil
}

func (b *Browser) launch(path string) error {
	b.cmd = exec.Command(path, "--headless", "--remote-debugging-pipe", "--user-data-dir="+b.dir, "--disable-gpu", "--disable-quic",
		"--no-first-run", "--disable-background-networking", "--disable-component-update", "--disable-sync", "--disable-extensions",
		"--disable-dev-shm-usage", "--no-proxy-server", "--host-resolver-rules=MAP * ~NOTFOUND, EXCLUDE 127.0.0.1, EXCLUDE localhost",
		// On a busy machine, Chromium would drop input that comes before a page's first paint.
		"--allow-pre-commit-input", "--disable-hang-monitor",
		// Starting processes is much of what a test costs, so these keep them few.
		"--no-startup-window", "--disable-site-isolation-trials",
		"--disable-features=BackForwardCache,SpareRendererForSitePerProcess,WebUIOmniboxPopup,WebUIOmniboxAimPopup")
	if os.Geteuid() == 0 {
		b.cmd.Args = append(b.cmd.Args, "--no-sandbox") // it refuses to start as root otherwise
	}
	log, err := os.Create(filepath.Join(b.dir, "log"))
	if err != nil {
		return err
	}
	defer log.Close()
	theirInput, commands, err := os.Pipe()
	if err != nil {
		return err
	}
	defer theirInput.Close()
	replies, theirOutput, err := os.Pipe()
	if err != nil {
		return errors.Join(err, commands.Close())
	}
	defer theirOutput.Close()
	b.cmd.Env = append(os.Environ(), "HOME="+b.dir, "TMPDIR="+b.dir, "XDG_CONFIG_HOME="+b.dir, "XDG_CACHE_HOME="+b.dir)
	b.cmd.Stderr, b.cmd.ExtraFiles, b.commands = log, []*os.File{theirInput, theirOutput}, commands
	b.cmd.SysProcAttr = &syscall.SysProcAttr{Setpgid: true}
	if err := b.cmd.Start(); err != nil {
		return errors.Join(err, commands.Close(), replies.Close())
	}
	go b.listen(replies)
	return nil
}

// Close ends the browser and its helpers, and removes its profile. It also ends if this process does.
func (b *Browser) Close() {
	_ = b.call("", "Browser.close", nil, nil) // it may leave before it answers
	b.commands.Close()
	select {
	case <-b.gone:
	case <-time.After(patience):
	}
	_ = syscall.Kill(-b.cmd.Process.Pid, syscall.SIGKILL)
	_ = b.cmd.Wait()
	os.RemoveAll(b.dir)
}

func (b *Browser) listen(replies *os.File) {
	defer close(b.gone)
	defer replies.Close()
	for reader := bufio.NewReader(replies); ; {
		text, err := reader.ReadBytes(0)
		var m message
		if err != nil || json.Unmarshal(text[:len(text)-1], &m) != nil {
			return
		}
		b.mu.Lock()
		reply, page := b.replies[m.ID], b.pages[m.Session]
		delete(b.replies, m.ID)
		b.mu.Unlock()
		if reply != nil {
			reply <- m
		} else if page != nil {
			page.note(m)
		}
	}
}

func (b *Browser) call(session, method string, args params, result any) error {
	reply, request := make(chan message, 1), params{"method": method}
	if args != nil {
		request["params"] = args
	}
	if session != "" {
		request["sessionId"] = session
	}
	b.mu.Lock()
	b.lastID++
	request["id"], b.replies[b.lastID] = b.lastID, reply
	text, err := json.Marshal(request)
	if err == nil {
		_, err = b.commands.Write(append(text, 0))
	}
	b.mu.Unlock()
	if err != nil {
		return fmt.Errorf("%s: %w", method, err)
	}
	select {
	case m := <-reply:
		if m.Error != nil {
			return fmt.Errorf("%s: %s", method, m.Error.Message)
		} else if result == nil {
			return nil
		}
		return json.Unmarshal(m.Result, result)
	case <-b.gone:
		return fmt.Errorf("%s: Chromium has ended", method)
	case <-time.After(patience):
		return fmt.Errorf("%s: Chromium did not answer in %s", method, patience)
	}
}
