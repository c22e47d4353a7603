// Package terms has a type that is stored as JSON, as the next release has it.
package terms

type Terms struct{ Amount, Bonus int32 }
