package fieldtest

import (
	"reflect"
	"runtime"
	"strconv"
	"sync"
	"testing"
	"weak"

	"github.com/worktable/worktable/tests/jobs"
)

func sampleJob() Job { return Job(jobs.Sample()) }

// visit calls each for v and everything inside it, the parts first.
func visit(v reflect.Value, each func(reflect.Value)) {
	switch v.Kind() {
	case reflect.Pointer:
		if !v.IsNil() {
			visit(v.Elem(), each)
		}
	case reflect.Slice:
		for _, element := range v.Seq2() {
			visit(element, each)
		}
	case reflect.Struct:
		for field, value := range v.Fields() {
			if field.IsExported() {
				visit(value, each)
			}
		}
	}
	each(v)
}

func TestGetTakesHalfTheAllocationsOfADeepCopy(t *testing.T) {
	db, job := NewDB(), sampleJob()
	must(t, errorOf(db.Job.Insert(job)))
	var copied jobs.Job
	deepCopy := testing.AllocsPerRun(100, func() { copied = jobs.Job(job).DeepCopy() })
	wantEqual(t, copied, jobs.Sample())
	got := testing.AllocsPerRun(100, func() { job, _ = db.Job.Get("web") })
	if 2*got > deepCopy {
		t.Errorf("%v allocations, against %v", got, deepCopy)
	}
}

func TestResultsShareNothing(t *testing.T) {
	db := NewDB()
	must(t, errorOf(db.Job.Insert(sampleJob())))
	get := func() Job {
		job, _ := db.Job.Get("web")
		job.Rev = 0
		return job
	}
	before, spoilt, after := get(), get(), get()
	visit(reflect.ValueOf(&spoilt).Elem(), func(v reflect.Value) {
		if v.Kind() == reflect.Slice {
			reflect.Append(v, reflect.Zero(v.Type().Elem()))
		}
	})
	wantEqual(t, spoilt, sampleJob())
	visit(reflect.ValueOf(&spoilt).Elem(), func(v reflect.Value) {
		if v.Kind() == reflect.Map {
			v.Clear()
		}
		v.SetZero()
	})
	wantEqual(t, []Job{before, after, get()}, []Job{sampleJob(), sampleJob(), sampleJob()})
}

// cgo panics if it is given memory from an allocation that has Go pointers in it.
func TestBytesLieApartFromPointers(t *testing.T) {
	db, job := NewDB(), sampleJob()
	job.Payload = make([]byte, 100)
	must(t, errorOf(db.Job.Insert(job)))
	read := func() ([]byte, weak.Pointer[*jobs.Group]) {
		got, _ := db.Job.Get("web")
		return got.Payload, weak.Make(&got.Groups[0])
	}
	payload, groups := read()
	runtime.GC()
	if groups.Value() != nil {
		t.Error("a byte slice keeps a slice of pointers alive")
	}
	wantEqual(t, payload, job.Payload)
}

// The rows have more shapes than a table keeps block types for.
func TestCollectorSeesPointersInArenas(t *testing.T) {
	db, read := NewDB(), make([]Job, 3000)
	job := func(i int) Job {
		job := random[Job](i)
		job.Name, job.Owner, job.Rev = strconv.Itoa(i), "", 0
		return job
	}
	for i := range read {
		must(t, errorOf(db.Job.Insert(job(i))))
	}
	var readers sync.WaitGroup
	for first := range 2 {
		readers.Go(func() {
			for i := first; i < len(read); i += 2 {
				read[i], _ = db.Job.Get(strconv.Itoa(i))
				read[i].Rev = 0
			}
		})
	}
	readers.Wait()
	must(t, errorOf(db.Job.All().Delete()))
	runtime.GC()
	for i := range read {
		wantEqual(t, read[i], job(i))
	}
}
