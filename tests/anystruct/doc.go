// Package anystruct tests tables of structs that were not written for WorkTable: rules for types, any,
// zones, store=, checks, and keys inside values that only Go code reads.
package anystruct
