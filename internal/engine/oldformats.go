package engine

// SetOldFormat says whether the log entry that is applied next is of format 1 or 2. Such an entry was
// acknowledged under the rules of its release, and must have the same outcome again.
func (r *Replica) SetOldFormat(old bool) { r.db.oldEntry.Store(old) }

// oldEntryIgnores reports whether an entry of an old format is being applied, for which no row refers to a key.
func (ref *reference) oldEntryIgnores(target string) bool {
	return ref.from.db.oldEntry.Load() && ref.plan().IsZeroTarget(target)
}

// oldEntryAccepts reports whether such an entry may write an orphan. A whole primary key was not checked either.
func (ref *reference) oldEntryAccepts(target string) bool {
	return ref.oldEntryIgnores(target) || ref.from.db.oldEntry.Load() && ref.index == 0 && ref.plan().RefFields == 0
}

// keyOfOldToken reads a page token from before format 3. Its checksum covers no order, and it may be from an
// index for which the primary one now stands in.
func (q *Query) keyOfOldToken(place []byte, sum uint32) (key string, ok bool) {
	if sum == q.tokenSum(q.Index(), "", place) {
		return string(place), true
	}
	former, key, ok := q.Index().FormerIndex(string(place))
	return key, ok && sum == q.tokenSum(former, "", place)
}
