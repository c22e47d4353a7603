package inspect

import (
	"net/http"
	"time"

	"github.com/worktable/worktable/internal/browse"
)

// A lineStream is an answer that has one JSON value to a line.
type lineStream struct {
	call    *call
	started bool
	failed  bool // the client has gone, or does not read
}

func (c *call) lines() *lineStream {
	c.w.Header().Set("Content-Type", "application/jsonl")
	c.w.Header().Set("X-Accel-Buffering", "no") // asks nginx to pass each line on at once
	return &lineStream{call: c}
}

// send reports whether there is a point in sending more. The answer to HEAD is complete with its status.
func (s *lineStream) send(line any, flush bool) bool {
	controller := http.NewResponseController(s.call.w)
	s.call.limitSending()
	s.started = true
	s.failed = s.failed || s.call.isHead || encode(s.call.w, line) != nil || flush && controller.Flush() != nil
	// HTTP/2 ends an answer at its deadline even if nothing is being sent.
	_ = controller.SetWriteDeadline(time.Time{}) // not every writer has deadlines
	return !s.failed
}

// finish sends the last line. It returns the error instead if the answer can still have a status for it.
func (s *lineStream) finish(end browse.End, err error) error {
	switch {
	case err != nil && !s.started:
		return err
	case err != nil:
		s.send(browse.Failure{Error: err.Error()}, false)
	default:
		s.send(end, false)
	}
	s.call.limitSending() // for what the server has yet to flush
	return nil
}
