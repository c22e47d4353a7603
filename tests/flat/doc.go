// Package flat tests the reads and writes that are generated in place for small rows of strings and fixed-size values.
package flat
