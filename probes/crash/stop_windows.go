package main

import "errors"

// Windows has no SIGSTOP, so the probe makes plain kills in place of those after a stop.
const canStop = false

func (c *child) stop() error { return errors.ErrUnsupported }
