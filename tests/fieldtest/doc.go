// Package fieldtest tests how fields are stored and read: layouts, codecs, arenas and projections.
package fieldtest
