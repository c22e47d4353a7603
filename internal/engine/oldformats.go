package engine

// SetOldFormat says whether the log entry that is applied next is of format 1 or 2. Such an entry was
// acknowledged under the rules of its release, and must have the same outcome again.
func (r *Replica) SetOldFormat(old bool) { r.db.oldEntry.Store(old) }
