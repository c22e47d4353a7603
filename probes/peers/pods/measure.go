package main

import (
	"errors"
	"math/rand/v2"
	"runtime"
	"strconv"

	corev1 "k8s.io/api/core/v1"

	"github.com/worktable/worktable/probes/internal/trial"
	wt "github.com/worktable/worktable/runtime"
	"github.com/worktable/worktable/tests/jobs"
)

// batch is the updates that are prepared at once. An informer has just decoded the Pod that it stores.
const batch = 100

// readRounds makes the reads allocate more than either cache holds, so that both pay for collections.
const readRounds = 4

var errWrong = errors.New("a read gave a wrong result")

func fill(c podCache, pods int, change func(*corev1.Pod)) error {
	for i := range pods {
		pod, err := received(i, 0)
		if err != nil {
			return err
		}
		change(pod)
		if err := c.put(pod); err != nil {
			return err
		}
	}
	return nil
}

func measureCache(create func() podCache, pods, ops int) (trial.Metrics, error) {
	before := trial.Heap()
	c := create()
	if err := fill(c, pods, func(*corev1.Pod) {}); err != nil {
		return nil, err
	}
	m := trial.Metrics{"memory": (trial.Heap() - before) / float64(pods)}
	var cycles trial.Sample
	for range 3 {
		cycles = append(cycles, trial.PerOp(1, runtime.GC))
	}
	m["gc"] = cycles.Median()

	r := rand.New(rand.NewPCG(1, 2))
	keys, joined := make([]PodKey, ops), make([]string, ops)
	for i := range keys {
		keys[i] = keyOf(r.IntN(pods))
		joined[i] = keys[i].Namespace + "/" + keys[i].Name
	}
	var err error
	objects, _ := trial.Allocated()
	m["get"] = trial.PerOp(readRounds*ops, func() {
		for i := range readRounds * ops {
			if restarts, ok := c.get(keys[i%ops], joined[i%ops]); !ok || restarts != 0 {
				err = errWrong
			}
		}
	})
	after, _ := trial.Allocated()
	m["get allocations"] = (after - objects) / float64(readRounds*ops)

	batches, updates := (ops+batch-1)/batch, make([]*corev1.Pod, batch)
	versions := map[int]int{} // of each Pod that has been updated
	for version := 1; version <= batches && err == nil; version++ {
		for i := 0; i < batch && err == nil; i++ {
			n := r.IntN(pods)
			updates[i], err = received(n, version)
			versions[n] = version
		}
		m["update"] += trial.PerOp(batch*batches, func() {
			for i := 0; i < batch && err == nil; i++ {
				err = c.put(updates[i])
			}
		})
	}
	for n, version := range versions {
		key := keyOf(n)
		if restarts, _ := c.get(key, key.Namespace+"/"+key.Name); err == nil && int(restarts) != version {
			err = errWrong
		}
	}
	return m, err
}

// measureProjection scans Pods that have extra environment variables, which lie before Spec.NodeName.
func measureProjection(pods, extra int) (trial.Metrics, error) {
	t := newTable().(table)
	err := fill(t, pods, func(pod *corev1.Pod) {
		for i := range extra {
			pod.Spec.Containers[0].Env = append(pod.Spec.Containers[0].Env, corev1.EnvVar{Name: "SETTING_" + strconv.Itoa(i), Value: "on"})
		}
	})
	if err != nil {
		return nil, err
	}
	var whole, brief int
	m := trial.Metrics{"whole": trial.PerOp(pods, func() {
		for pod := range t.All().Rows() {
			whole += len(pod.Name) + len(pod.Spec.NodeName)
		}
	})}
	runtime.GC()
	objects, _ := trial.Allocated()
	m["brief"] = trial.PerOp(pods, func() {
		for b := range wt.Select[Brief](t.All()) {
			brief += len(b.Name) + len(b.Node)
		}
	})
	after, _ := trial.Allocated()
	m["allocations"] = (after - objects) / float64(pods)
	if whole != brief || whole < pods {
		return nil, errWrong
	}
	return m, nil
}

func measureJob(ops int, get func() jobs.Job) (trial.Metrics, error) {
	groups := 0
	objects, _ := trial.Allocated()
	took := trial.PerOp(ops, func() {
		for range ops {
			groups += len(get().Groups)
		}
	})
	after, _ := trial.Allocated()
	if groups != ops*len(jobs.Sample().Groups) {
		return nil, errWrong
	}
	return trial.Metrics{"get": took, "allocations": (after - objects) / float64(ops)}, nil
}
