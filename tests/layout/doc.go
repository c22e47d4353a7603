// Package layout tests the rules for the repository itself.
package layout
