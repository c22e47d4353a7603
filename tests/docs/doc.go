// Package docs tests the repository's Markdown pages: their links resolve, and their Go code is compiled.
package docs
