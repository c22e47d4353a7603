package arena

import "golang.org/x/sys/unix"

const hugePage = 2 << 20

// adviseHugePages asks for huge pages under a chunk, to spare lookups a TLB miss at each level.
// The Go heap does not align chunks, so the advice covers every huge page that the chunk touches.
// Advice changes no contents, and a refusal costs only speed.
func adviseHugePages(start, size uintptr) {
	from := start &^ (hugePage - 1)
	to := (start + size + hugePage - 1) &^ (hugePage - 1)
	_, _, _ = unix.Syscall(unix.SYS_MADVISE, from, to-from, unix.MADV_HUGEPAGE)
}
