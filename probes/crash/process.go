package main

import (
	"bytes"
	"encoding/json"
	"errors"
	"fmt"
	"os"
	"os/exec"
	"time"
)

const hangTime = time.Minute

// A child is a running child process, and what it has said.
type child struct {
	cmd      *exec.Cmd
	stderr   bytes.Buffer
	messages chan message

	said         map[string]int
	acknowledged [writers]uint32
}

func startChild(j job) (*child, error) {
	program, err := os.Executable()
	if err != nil {
		return nil, err
	}
	encoded, err := json.Marshal(j)
	if err != nil {
		return nil, err
	}
	c := &child{cmd: exec.Command(program), messages: make(chan message), said: map[string]int{}}
	c.cmd.Env, c.cmd.Stderr = append(os.Environ(), childVariable+"="+string(encoded)), &c.stderr
	if _, err = c.cmd.StdinPipe(); err != nil { // it stays open until Wait
		return nil, err
	}
	output, err := c.cmd.StdoutPipe()
	if err == nil {
		err = c.cmd.Start()
	}
	if err != nil {
		return nil, err
	}
	go func() {
		defer close(c.messages)
		for lines := json.NewDecoder(output); ; {
			var m message
			if lines.Decode(&m) != nil {
				return
			}
			c.messages <- m
		}
	}()
	return c, nil
}

// listen takes in messages until the child has said msg, or d has passed, or its output ends.
func (c *child) listen(msg string, d time.Duration) {
	for timeout := time.After(d); c.said[msg] == 0; {
		select {
		case <-timeout:
			return
		case m, ok := <-c.messages:
			if !ok {
				return
			}
			c.said[m.Msg]++
			if m.Msg == msgAcknowledged {
				c.acknowledged[m.Writer] = m.N
			}
		}
	}
}

func (c *child) sleep(d time.Duration) { c.listen("", d) }

func (c *child) await(msg string) error {
	c.listen(msg, hangTime)
	if c.said[msg] == 0 {
		return fmt.Errorf("the child never said %q", msg)
	}
	return nil
}

// kill ends the child with SIGKILL, and takes in its last messages.
func (c *child) kill() error {
	err := c.cmd.Process.Kill()
	c.sleep(hangTime)
	_ = c.cmd.Wait() // it reports the kill
	if c.stderr.Len() > 0 {
		err = errors.Join(err, fmt.Errorf("the child failed: %s", c.stderr.Bytes()))
	}
	return err
}
