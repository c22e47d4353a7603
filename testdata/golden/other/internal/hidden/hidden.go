// Package hidden is out of reach for the cases.
package hidden

type Level int16
