// Package terms has a type that is stored as JSON, as one release has it.
package terms

type Terms struct{ Amount int32 }
