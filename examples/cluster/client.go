package main

import (
	"encoding/json"
	"errors"
	"fmt"
	"io"
	"os"
	"os/exec"
	"path/filepath"
	"slices"
	"time"

	"github.com/worktable/worktable/runtime/raftstore"
)

const patience = 30 * time.Second

// A process is a node, as its parent sees it.
type process struct {
	raftstore.Member
	command *exec.Cmd // nil while it is down
	input   io.WriteCloser
	output  *json.Decoder
}

// start runs this program again as a node, and learns its address.
func (p *process) start(dir string) error {
	program, err := os.Executable()
	if err != nil {
		return err
	}
	command := exec.Command(program, "node", p.ID, filepath.Join(dir, p.ID), p.Address)
	command.Stderr = os.Stderr
	if p.input, err = command.StdinPipe(); err != nil {
		return err
	}
	output, err := command.StdoutPipe()
	if err != nil {
		return err
	}
	if err := command.Start(); err != nil {
		return err
	}
	p.command, p.output = command, json.NewDecoder(output)
	return p.output.Decode(&p.Address)
}

func (p *process) introduce(members []raftstore.Member) error {
	return json.NewEncoder(p.input).Encode(members)
}

func (p *process) ask(r request) (answer reply, err error) {
	if err = json.NewEncoder(p.input).Encode(r); err == nil {
		err = p.output.Decode(&answer)
	}
	if err == nil && answer.Err != "" {
		err = errors.New(answer.Err)
	}
	if err != nil {
		err = fmt.Errorf("node %s: %w", p.ID, err)
	}
	return answer, err
}

func (p *process) kill() error {
	if err := p.command.Process.Kill(); err != nil {
		return err
	}
	_ = p.command.Wait() // it can only report the kill
	p.command = nil
	return nil
}

func (p *process) stop() error {
	if p.command == nil {
		return nil
	}
	return errors.Join(p.input.Close(), p.command.Wait())
}

// A client sends each request to the node that it takes for the leader.
type client struct {
	nodes  []*process
	leader int
}

func (c *client) ask(r request) (answer reply, err error) {
	for deadline := time.Now().Add(patience); time.Now().Before(deadline); time.Sleep(5 * time.Millisecond) {
		if node := c.nodes[c.leader]; node.command != nil {
			if answer, err = node.ask(r); !answer.Retry {
				break
			}
		}
		named := slices.IndexFunc(c.nodes, func(p *process) bool { return p.ID == answer.Leader && p.command != nil })
		if named < 0 {
			named = (c.leader + 1) % len(c.nodes)
		}
		c.leader = named
	}
	return answer, err
}
