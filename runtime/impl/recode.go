package impl

import "strings"

// recode returns the row that a write of the decoded row would store in a replicated table.
func (d *Def[R, K]) recode(row string) (recoded string, err error) {
	// Decoding panics with an error if a type no longer reads what it stored.
	defer func() {
		switch cause := recover().(type) {
		case nil:
		case error:
			err = cause
		default:
			panic(cause)
		}
	}()
	w := borrowWorkspace()
	defer w.giveBack()
	recoded, err = d.codec.encoded(w, d.codec.decoded(row), true)
	return strings.Clone(recoded), err
}
