// Worktable looks into, copies and repairs a store without the program that wrote it.
//
// Usage:
//
//	worktable <command> [flags] <arguments>
//
// Run "worktable help" for the commands, and "worktable <command> -h" for one of them.
package main

import (
	"context"
	"errors"
	"flag"
	"fmt"
	"io"
	"os"
	"os/signal"
	"slices"
	"strings"

	"github.com/worktable/worktable/wal/errs"
)

const (
	exitOK      = 0
	exitFailed  = 1
	exitUsage   = 2
	exitDamaged = 3
	exitLocked  = 4
)

// A command's setup declares its flags, and returns what to run once they are parsed.
type command struct {
	name    string
	args    string // as shown in the usage line; one in brackets may be left out, and [...] stands for any more
	summary string
	details string
	setup   func(*flag.FlagSet) action
}

type action func(ctx context.Context, t *terminal, args []string) error

var commands = []command{
	infoCommand, verifyCommand, queryCommand, historyCommand, exportCommand, importCommand, compactCommand, dropCommand,
	renameCommand, backupCommand, restoreCommand, salvageCommand,
}

// A terminal is where a command reads and writes.
type terminal struct {
	in       io.Reader
	out, err io.Writer
	meter    meter
}

// A usageError is a mistake in the command line.
type usageError struct{ error }

func main() {
	ctx, stop := signal.NotifyContext(context.Background(), os.Interrupt)
	context.AfterFunc(ctx, stop) // a second interrupt ends the process at once
	t := &terminal{in: os.Stdin, out: os.Stdout, err: os.Stderr}
	if isTerminal(os.Stderr) {
		t.meter.out = os.Stderr
	}
	os.Exit(run(ctx, t, os.Args[1:]))
}

func run(ctx context.Context, t *terminal, args []string) int {
	if len(args) == 0 {
		overview(t.err)
		return exitUsage
	}
	if help := []string{"help", "-h", "-help", "--help"}; slices.Contains(help, args[0]) {
		if len(args) > 1 && !slices.Contains(help, args[1]) {
			return run(ctx, t, []string{args[1], "-h"})
		}
		overview(t.out)
		return exitOK
	}
	i := slices.IndexFunc(commands, func(c command) bool { return strings.EqualFold(c.name, args[0]) })
	if i < 0 {
		fmt.Fprintf(t.err, "worktable: there is no command %q\n\n", args[0])
		overview(t.err)
		return exitUsage
	}
	return commands[i].run(ctx, t, args[1:])
}

func overview(w io.Writer) {
	fmt.Fprint(w, "Worktable looks into, copies and repairs a store.\n\nUsage: worktable <command> [flags] <arguments>\n\n")
	for _, c := range commands {
		fmt.Fprintf(w, "  %-8s %-20s %s\n", c.name, c.args, c.summary)
	}
	fmt.Fprint(w, "\nRun \"worktable <command> -h\" for a command's flags.\n"+
		"Exit codes: 0 done, 1 failed, 2 bad usage, 3 damage found, 4 store in use.\n")
}

func (c command) run(ctx context.Context, t *terminal, args []string) int {
	flags := flag.NewFlagSet(c.name, flag.ContinueOnError)
	flags.SetOutput(io.Discard)
	act := c.setup(flags)
	args, err := c.parse(flags, args)
	if errors.Is(err, flag.ErrHelp) {
		fmt.Fprintf(t.out, "Usage: worktable %s [flags] %s\n\n%s\n", c.name, c.args, c.details)
		flags.SetOutput(t.out)
		flags.PrintDefaults()
		return exitOK
	}
	if err != nil {
		err = usageError{err}
	} else {
		err = act(ctx, t, args)
	}
	t.meter.clear()
	if err == nil {
		return exitOK
	}
	fmt.Fprintf(t.err, "worktable %s: %v\n", c.name, err)
	switch {
	case errors.As(err, new(usageError)):
		fmt.Fprintf(t.err, "Usage: worktable %s [flags] %s\n", c.name, c.args)
		return exitUsage
	case errors.Is(err, errs.ErrCorrupt):
		return exitDamaged
	case errors.Is(err, errs.ErrLocked):
		return exitLocked
	default:
		return exitFailed
	}
}

// parse takes flags from anywhere before a "--", and returns the arguments among them.
func (c command) parse(flags *flag.FlagSet, line []string) (args []string, err error) {
	var literal []string
	if i := slices.Index(line, "--"); i >= 0 {
		line, literal = line[:i], line[i+1:]
	}
	for len(line) > 0 {
		if err := flags.Parse(line); err != nil {
			return nil, err
		}
		line = flags.Args()
		if len(line) > 0 {
			args, line = append(args, line[0]), line[1:]
		}
	}
	args = append(args, literal...)
	names := strings.Fields(c.args)
	switch empty := slices.Index(args, ""); {
	case len(args) > len(names) && names[len(names)-1] != "[...]":
		return nil, fmt.Errorf("unexpected argument %q", args[len(names)])
	case len(args) < len(names) && !strings.HasPrefix(names[len(args)], "["):
		return nil, fmt.Errorf("%s is missing", names[len(args)])
	case empty >= 0:
		return nil, fmt.Errorf("%s is empty", names[min(empty, len(names)-1)])
	}
	return args, nil
}
