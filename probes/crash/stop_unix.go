//go:build unix

package main

import "syscall"

const canStop = true

func (c *child) stop() error { return c.cmd.Process.Signal(syscall.SIGSTOP) }
