package raftstore

// KeepEntries sets how many entries a snapshot leaves in the log. 0 is the default.
func (c *Config) KeepEntries(n int) { c.keptEntries = n }
