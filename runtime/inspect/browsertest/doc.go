// Package browsertest drives the inspect page in Chromium, which must be on PATH. It is a module of its
// own, so that users of the library do not depend on the driver.
//
// To keep the screenshots, pass a folder:
//
//	go test . -screenshots /some/folder
package browsertest
