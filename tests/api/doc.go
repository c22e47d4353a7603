// Package api tests what the manual promises, through generated tables.
package api
