package entry

import (
	"encoding/json"
	"fmt"

	"github.com/worktable/worktable/runtime/raftstore/internal/disk"
	"github.com/worktable/worktable/wal/errs"
)

// SealIdentity returns the entry that proposes an identity for the cluster. The first one in the log counts.
func SealIdentity(cluster disk.Cluster) []byte {
	body, _ := json.Marshal(cluster) // it has only integers
	return wrap(identityEncoding, body)
}

// IsIdentity tells such an entry from a command.
func IsIdentity(data []byte) bool { return len(data) >= headerSize && data[5] == identityEncoding }

// OpenIdentity undoes SealIdentity. The error is an ErrCorrupt or an ErrSchema.
func OpenIdentity(data []byte) (cluster disk.Cluster, err error) {
	if err := check(data); err != nil {
		return cluster, err
	}
	if cluster, err = decodeJSON[disk.Cluster](data[headerSize:]); err != nil {
		err = fmt.Errorf("%w: the cluster's identity: %w", errs.ErrSchema, err)
	}
	return cluster, err
}
