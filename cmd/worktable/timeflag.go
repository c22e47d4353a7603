package main

import (
	"flag"
	"time"

	"github.com/worktable/worktable/internal/browse"
)

// timeFlag declares a flag that takes a time, or a duration before now. The time is zero if the flag is absent.
func timeFlag(flags *flag.FlagSet, name, usage string) *time.Time {
	t := new(time.Time)
	timeVar(flags, t, name, usage)
	return t
}

func timeVar(flags *flag.FlagSet, t *time.Time, name, usage string) {
	flags.Func(name, usage+"; as 2006-01-02T15:04:05Z, in UTC if it has no zone, or as 10m for ten minutes ago", func(text string) (err error) {
		*t, err = browse.ParseTime(text)
		return err
	})
}
