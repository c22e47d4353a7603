package main

import (
	"context"
	"errors"
	"flag"
	"io"
	"os"

	"github.com/worktable/worktable/persist"
)

var backupCommand = command{
	name: "backup", args: "DIR FILE", summary: "copy a store into one file",
	details: "Checks the store's checksums and copies it into FILE, which must not exist; - is standard\n" +
		"output. It writes nothing to the store, which may be in use. db.Backup makes the same file.",
	setup: withoutFlags(func(ctx context.Context, t *terminal, args []string) error {
		dir, file := args[0], args[1]
		if file == standardStream && isTerminal(t.out) {
			return usageError{errors.New("a backup is not text; name a file, or redirect standard output")}
		}
		return t.reading(ctx, dir, func(store *persist.Store) error {
			err := t.output(file, dir, func(w io.Writer) error { return store.Backup(ctx, w) })
			if err != nil || file == standardStream {
				return err
			}
			return t.printf("backed up %s to %s\n", dir, file)
		})
	}),
}

var restoreCommand = command{
	name: "restore", args: "SOURCE [DIR]", summary: "make a store from a backup",
	details: "Makes a store in DIR, which must not hold one, from the backup file SOURCE; - is standard\n" +
		"input. SOURCE may also be a copy at s3://bucket/prefix, read with the credentials in\n" +
		"AWS_ACCESS_KEY_ID and AWS_SECRET_ACCESS_KEY, or with -role. Every checksum, row and index is\n" +
		"checked, and a failure removes what it wrote.",
	setup: func(flags *flag.FlagSet) action {
		bucket := s3Flags(flags)
		return func(ctx context.Context, t *terminal, args []string) (err error) {
			switch {
			case !isS3(args[0]) && (bucket.list || !bucket.at.IsZero()):
				return usageError{errors.New("-at and -list are for a source at s3://bucket/prefix; a backup has one state")}
			case bucket.list && (len(args) > 1 || !bucket.at.IsZero()):
				return usageError{errors.New("-list restores nothing, and takes neither DIR nor -at")}
			case bucket.list:
				return bucket.listPoints(ctx, t, args[0])
			case len(args) == 1:
				return usageError{errors.New("DIR is missing")}
			case isS3(args[0]):
				err = bucket.restore(ctx, t, args[0], args[1])
			default:
				err = restoreFile(ctx, t, args[0], args[1])
			}
			if err != nil {
				return err
			}
			return t.printf("restored %s\n", args[1])
		}
	},
}

func restoreFile(ctx context.Context, t *terminal, name, dir string) error {
	if name == standardStream {
		return persist.RestoreWith(ctx, t.in, dir, t.options())
	}
	if info, err := os.Stat(name); err == nil && info.IsDir() {
		return usageError{errors.New(name + " is a directory; the backup comes first, then the new store")}
	}
	file, err := os.Open(name)
	if err != nil {
		return err
	}
	return errors.Join(persist.RestoreWith(ctx, file, dir, t.options()), file.Close())
}
