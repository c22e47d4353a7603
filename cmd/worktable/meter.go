package main

import (
	"fmt"
	"io"
	"os"
	"strings"
	"sync"
	"time"
	"unicode/utf8"

	"golang.org/x/term"

	"github.com/worktable/worktable/persist"
)

const redrawEvery = 100 * time.Millisecond

// A meter shows progress on one line that it keeps overwriting. With no output it does nothing.
type meter struct {
	out io.Writer

	mu    sync.Mutex // a store reports from its own goroutines
	width int        // of the line now showing
	drawn time.Time
}

func (m *meter) show(p persist.Progress) {
	m.mu.Lock()
	defer m.mu.Unlock()
	if m.out == nil || time.Since(m.drawn) < redrawEvery {
		return
	}
	line := strings.TrimSpace(p.Task + " " + printable(p.Table))
	if p.Total > 0 {
		line += fmt.Sprintf(": %d%%", min(100, 100*p.Done/p.Total))
	} else {
		line += fmt.Sprintf(": %d", p.Done)
	}
	fmt.Fprintf(m.out, "\r%-*s", m.width, line)
	m.width, m.drawn = max(m.width, utf8.RuneCountInString(line)), time.Now()
}

func (m *meter) clear() {
	m.mu.Lock()
	defer m.mu.Unlock()
	if m.width > 0 {
		fmt.Fprintf(m.out, "\r%*s\r", m.width, "")
		m.width = 0
	}
}

func (m *meter) silence() {
	m.clear()
	m.mu.Lock()
	defer m.mu.Unlock()
	m.out = nil
}

func isTerminal(w io.Writer) bool {
	f, ok := w.(*os.File)
	return ok && term.IsTerminal(int(f.Fd()))
}
