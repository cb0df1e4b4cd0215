package browser

import (
	"encoding/json"
	"errors"
	"fmt"
	"slices"
	"strings"
	"sync"
	"time"
)

// Page is a tab. It notes every request, and whatever the console shows.
type Page struct {
	browser         *Browser
	target, session string

	mu                 sync.Mutex
	requests, problems []string
}

// NewPage opens an empty tab of 1280 by 900 pixels.
func (b *Browser) NewPage() (*Page, error) {
	var reply struct{ TargetID, SessionID string }
	if err := b.call("", "Target.createTarget", params{"url": "about:blank"}, &reply); err != nil {
		return nil, err
	}
	if err := b.call("", "Target.attachToTarget", params{"targetId": reply.TargetID, "flatten": true}, &reply); err != nil {
		return nil, err
	}
	p := &Page{browser: b, target: reply.TargetID, session: reply.SessionID}
	b.mu.Lock()
	b.pages[p.session] = p
	b.mu.Unlock()
	return p, errors.Join(p.call("Runtime.enable", nil), p.call("Log.enable", nil), p.call("Network.enable", nil), p.call("Page.enable", nil),
		p.call("Emulation.setFocusEmulationEnabled", params{"enabled": true}), p.Emulate(1280, 900, "light"))
}

func (p *Page) call(method string, args params) error {
	return p.browser.call(p.session, method, args, nil)
}

// Close closes the tab.
func (p *Page) Close() error {
	return p.browser.call("", "Target.closeTarget", params{"targetId": p.target}, nil)
}

func (p *Page) note(m message) {
	p.mu.Lock()
	defer p.mu.Unlock()
	switch m.Method {
	case "Network.requestWillBeSent":
		var event struct{ Request struct{ URL string } }
		if json.Unmarshal(m.Params, &event) != nil || !strings.HasPrefix(event.Request.URL, "data:") {
			p.requests = append(p.requests, event.Request.URL)
		}
	case "Runtime.exceptionThrown", "Runtime.consoleAPICalled", "Log.entryAdded", "Page.javascriptDialogOpening":
		p.problems = append(p.problems, m.Method+" "+string(m.Params[:min(len(m.Params), 1000)]))
	}
}

// Seen returns the URLs that were asked for, and the exceptions, dialogs and console messages.
func (p *Page) Seen() (requests, problems []string) {
	p.mu.Lock()
	defer p.mu.Unlock()
	return slices.Clone(p.requests), slices.Clone(p.problems)
}

// Emulate sets the window's size, and the system's colour scheme: "light" or "dark".
func (p *Page) Emulate(width, height int, scheme string) error {
	return errors.Join(
		p.call("Emulation.setDeviceMetricsOverride", params{"width": width, "height": height, "deviceScaleFactor": 1, "mobile": false}),
		p.call("Emulation.setEmulatedMedia", params{"features": []params{{"name": "prefers-color-scheme", "value": scheme}}}))
}

// Open starts to load a URL anew, even if the tab shows it already.
func (p *Page) Open(url string) error {
	for _, url := range []string{"about:blank", url} {
		var reply struct{ ErrorText string }
		if err := p.browser.call(p.session, "Page.navigate", params{"url": url}, &reply); err != nil {
			return err
		} else if reply.ErrorText != "" {
			return fmt.Errorf("%s: %s", url, reply.ErrorText)
		}
	}
	return nil
}

// Eval stores the value of a JavaScript expression, or of its promise, in result unless that is nil.
func (p *Page) Eval(expression string, result any) error {
	var reply struct {
		Result           struct{ Value json.RawMessage }
		ExceptionDetails json.RawMessage
	}
	err := p.browser.call(p.session, "Runtime.evaluate", params{"expression": expression, "returnByValue": true, "awaitPromise": true}, &reply)
	switch {
	case err != nil:
		return err
	case reply.ExceptionDetails != nil:
		return fmt.Errorf("%s: %s", expression, reply.ExceptionDetails)
	case result == nil:
		return nil
	}
	return json.Unmarshal(reply.Result.Value, result)
}

// Await waits until an expression is truthy.
func (p *Page) Await(expression string) error {
	for deadline := time.Now().Add(patience / 2); ; time.Sleep(10 * time.Millisecond) {
		var holds bool
		err := p.Eval("Boolean("+expression+")", &holds) // it can fail while a page loads
		if holds {
			return nil
		} else if time.Now().After(deadline) {
			_, problems := p.Seen()
			return errors.Join(fmt.Errorf("this never came true: %s\n%s", expression, strings.Join(problems, "\n")), err)
		}
	}
}

// Click clicks with the mouse on the middle of the element that an expression gives, once there is one.
func (p *Page) Click(element string) error {
	var at struct{ X, Y float64 }
	err := p.Await(element)
	if err == nil {
		err = p.Eval(`(e => { e.scrollIntoView({block: "center", inline: "nearest"}); const r = e.getClientRects()[0];
			return {x: r.x + r.width / 2, y: r.y + r.height / 2}; })(`+element+")", &at)
	}
	for _, kind := range []string{"mouseMoved", "mousePressed", "mouseReleased"} {
		if err == nil {
			err = p.call("Input.dispatchMouseEvent", params{"type": kind, "x": at.X, "y": at.Y, "button": "left", "clickCount": 1})
		}
	}
	return err
}

// Press presses keys, each a character or a name such as "Enter".
func (p *Page) Press(keys ...string) error {
	codes := map[string]int{"Backspace": 8, "Tab": 9, "Enter": 13, "Escape": 27, "ArrowLeft": 37, "ArrowUp": 38, "ArrowRight": 39, "ArrowDown": 40}
	for _, key := range keys {
		event := params{"type": "keyDown", "key": key, "windowsVirtualKeyCode": codes[key]}
		if key == "Enter" {
			event["text"] = "\r"
		} else if codes[key] == 0 {
			event["text"] = key
		}
		if err := errors.Join(p.call("Input.dispatchKeyEvent", event), p.call("Input.dispatchKeyEvent", params{"type": "keyUp", "key": key})); err != nil {
			return err
		}
	}
	return nil
}
