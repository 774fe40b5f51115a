package html

import (
	"bufio"
	"encoding/json"
	"fmt"
	"net/url"
	"os"
	"os/exec"
	"path/filepath"
	"strings"
	"syscall"
	"testing"
	"time"

	"github.com/twomachine/twomachine/internal/report/record"
	"github.com/twomachine/twomachine/internal/testutil/labtest"
)

// A browser is a headless Chromium, driven through the DevTools protocol on pipes.
type browser struct {
	in, out *os.File
	replies *bufio.Reader
	calls   int
}

func newBrowser(t testing.TB) *browser {
	if testing.Short() {
		t.Skip("this test drives a browser")
	}
	t.Helper()
	cmd := exec.Command(labtest.Program(t, "chromium"), "--headless", "--no-sandbox", "--disable-gpu", "--no-first-run",
		"--remote-debugging-pipe", "--disable-dev-shm-usage", "--disable-extensions", "--disable-sync", "--no-proxy-server",
		"--disable-background-networking", "--disable-component-update", "--host-resolver-rules=MAP * ~NOTFOUND",
		"--user-data-dir="+t.TempDir(), "about:blank")
	commands, in, err := os.Pipe()
	must(t, err)
	defer commands.Close()
	out, replies, err := os.Pipe()
	must(t, err)
	defer replies.Close()
	cmd.ExtraFiles, cmd.SysProcAttr = []*os.File{commands, replies}, &syscall.SysProcAttr{Setpgid: true}
	cmd.Env = append(os.Environ(), "XDG_CONFIG_HOME="+t.TempDir())
	must(t, cmd.Start())
	t.Cleanup(func() {
		// Chromium ends with its pipe, and only then removes its files in /tmp.
		in.Close()
		kill := func() { _ = syscall.Kill(-cmd.Process.Pid, syscall.SIGKILL) }
		defer time.AfterFunc(5*time.Second, kill).Stop()
		_ = cmd.Wait()
		kill()
		out.Close()
	})
	return &browser{in: in, out: out, replies: bufio.NewReader(out)}
}

// A tab keeps the URLs that it requested, and its errors, dialogs and refusals.
type tab struct {
	*browser
	t                    testing.TB
	session              string
	loaded               bool
	requests, complaints []string
}

// A reply has the fields of all the replies that the tests read.
type reply struct {
	TargetID, SessionID, Data string
	Result                    struct{ Value string }
	ExceptionDetails          json.RawMessage
}

func (b *browser) newTab(t testing.TB) *tab {
	p := &tab{browser: b, t: t}
	target := p.call("Target.createTarget", `{"url":"about:blank"}`).TargetID
	p.session = p.call("Target.attachToTarget", `{"targetId":%q,"flatten":true}`, target).SessionID
	for _, domain := range []string{"Page", "Network", "Log", "Runtime"} {
		p.call(domain+".enable", `{}`)
	}
	p.resize("1280", "900")
	t.Cleanup(func() {
		p.session = ""
		p.call("Target.closeTarget", `{"targetId":%q}`, target)
	})
	return p
}

// call waits for the reply. The values replace each %q of params, as JSON strings.
func (p *tab) call(method, params string, values ...string) reply {
	p.t.Helper()
	for _, value := range values {
		quoted, err := json.Marshal(value)
		must(p.t, err)
		params = strings.Replace(params, "%q", string(quoted), 1)
	}
	p.calls++
	_, err := fmt.Fprintf(p.in, `{"id":%d,"sessionId":%q,"method":%q,"params":%s}`+"\x00", p.calls, p.session, method, params)
	must(p.t, err)
	for {
		if id, result := p.read(); id == p.calls {
			return result
		}
	}
}

func (p *tab) read() (int, reply) {
	p.t.Helper()
	must(p.t, p.out.SetReadDeadline(time.Now().Add(time.Minute)))
	text, err := p.replies.ReadBytes(0)
	must(p.t, err)
	var message struct {
		ID                int
		Method, SessionID string
		Result            reply
		Error             json.RawMessage
		Params            struct{ Request struct{ URL string } }
	}
	must(p.t, json.Unmarshal(text[:len(text)-1], &message))
	if message.Error != nil || message.Result.ExceptionDetails != nil {
		p.t.Fatalf("the browser said %s", text)
	}
	if message.SessionID == p.session {
		switch message.Method {
		case "Page.loadEventFired":
			p.loaded = true
		case "Network.requestWillBeSent":
			p.requests = append(p.requests, message.Params.Request.URL)
		case "Log.entryAdded", "Runtime.exceptionThrown", "Page.javascriptDialogOpening":
			p.complaints = append(p.complaints, string(text))
		}
	}
	return message.ID, message.Result
}

func (p *tab) resize(width, height string) {
	p.call("Emulation.setDeviceMetricsOverride", `{"width":`+width+`,"height":`+height+`,"deviceScaleFactor":1,"mobile":false}`)
}

// open returns when the page has loaded.
func (p *tab) open(address string) {
	p.t.Helper()
	p.loaded = false
	p.call("Page.navigate", `{"url":%q}`, address)
	for !p.loaded {
		p.read()
	}
}

// eval gives the value of a script, as a string.
func (p *tab) eval(script string) string {
	p.t.Helper()
	const helpers = `const one = s => document.querySelector(s), all = s => [...document.querySelectorAll(s)];`
	return p.call("Runtime.evaluate", `{"expression":%q,"awaitPromise":true}`,
		"{"+helpers+"Promise.resolve("+script+").then(String)}").Result.Value
}

// want waits for a script to have a value, since events are handled later than they are caused.
func (p *tab) want(script, want string) {
	p.t.Helper()
	for deadline := time.Now().Add(10 * time.Second); ; time.Sleep(10 * time.Millisecond) {
		got := p.eval(script)
		if got == want {
			return
		}
		if time.Now().After(deadline) {
			p.t.Fatalf("%s\nis %q, not %q", script, got, want)
		}
	}
}

// save writes the page to a file, and returns its URL.
func save(t testing.TB, r *record.Report) string {
	t.Helper()
	path := filepath.Join(t.TempDir(), "report.html")
	must(t, os.WriteFile(path, []byte(render(t, r)), 0o600))
	return (&url.URL{Scheme: "file", Path: path}).String()
}
