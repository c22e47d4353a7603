package engine

// A pausePoint is a place between two steps whose order matters. Tests run other work there, to force
// an interleaving that chance would take years to hit.
type pausePoint uint8

const (
	afterEntryRead      pausePoint = iota // a point read has an entry, and has yet to look at its row
	afterScan                             // a cursor has a batch of entries, and has yet to look at the rows
	beforeHoldingCommit                   // a point read has found a transaction that is being published, and has not marked it
	afterGuess                            // a short write has checked a version, and has yet to see that it is still current
	beforePublication                     // a write's entries are in and it is logged, but not visible
	afterPublication                      // a write is visible, and its old entries are still in
	afterAnnouncement                     // a transaction's tables point at it, and it is not visible yet
	afterCommitInstant                    // it is visible, and no directory has its rows yet
	beforeListening                       // Await's function has run, and its reads are not registered yet
	onListener                            // a commit has found a waiter or a feed
	atKeptVersion                         // a snapshot that has closed looks at a version that it kept
	beforeExpiring                        // a sweep has begun, and has yet to look at any row
)

// onPause is nil outside tests.
var onPause func(pausePoint)

func pause(at pausePoint) {
	if onPause != nil {
		onPause(at)
	}
}
