// Package seqs helps tests with iterators that yield errors.
package seqs

import "iter"

// MustCollect returns all the values, and panics at an error.
func MustCollect[T any](seq iter.Seq2[T, error]) (values []T) {
	for value, err := range seq {
		if err != nil {
			panic(err)
		}
		values = append(values, value)
	}
	return values
}
