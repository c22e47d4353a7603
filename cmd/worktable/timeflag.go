package main

import (
	"flag"
	"strings"
	"time"

	"github.com/worktable/worktable/persist/keyplan"
)

// timeFlag declares a flag that takes a time, or a duration before now. The time is zero if the flag is absent.
func timeFlag(flags *flag.FlagSet, name, usage string) *time.Time {
	var t time.Time
	flags.Func(name, usage+"; as 2006-01-02T15:04:05Z, in UTC if it has no zone, or as 10m for ten minutes ago", func(text string) (err error) {
		text = strings.TrimSpace(text)
		if ago, err := time.ParseDuration(strings.TrimSuffix(text, " ago")); err == nil {
			t = time.Now().Add(-ago.Abs())
			return nil
		}
		t, err = keyplan.ParseTime(text)
		return err
	})
	return &t
}
