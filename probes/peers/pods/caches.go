package main

import (
	corev1 "k8s.io/api/core/v1"
	"k8s.io/client-go/tools/cache"
)

// A podCache is what an informer keeps. get returns a Pod that the caller may change.
type podCache interface {
	put(*corev1.Pod) error
	get(key PodKey, joined string) (restarts int32, ok bool)
}

type table struct{ DBPodTable }

func newTable() podCache { return table{NewDB().Pod} }

func (t table) put(pod *corev1.Pod) error {
	_, err := t.Upsert(Pod{Pod: *pod})
	return err
}

func (t table) get(key PodKey, _ string) (int32, bool) {
	pod, ok := t.Get(key)
	if !ok {
		return 0, false
	}
	return pod.Status.ContainerStatuses[0].RestartCount, true
}

type indexer struct{ cache.Indexer }

func newIndexer() podCache {
	by := func(keys func(*corev1.Pod) []string) cache.IndexFunc {
		return func(pod any) ([]string, error) { return keys(pod.(*corev1.Pod)), nil }
	}
	return indexer{cache.NewIndexer(cache.MetaNamespaceKeyFunc, cache.Indexers{
		cache.NamespaceIndex: cache.MetaNamespaceIndexFunc,
		"node":               by(func(pod *corev1.Pod) []string { return []string{pod.Spec.NodeName} }),
		"labels": by(func(pod *corev1.Pod) []string {
			keys := make([]string, 0, len(pod.Labels))
			for name, value := range pod.Labels {
				keys = append(keys, name+"="+value)
			}
			return keys
		}),
		"image": by(func(pod *corev1.Pod) (keys []string) {
			for i := range pod.Spec.Containers {
				keys = append(keys, pod.Spec.Containers[i].Image)
			}
			return keys
		}),
	})}
}

func (x indexer) put(pod *corev1.Pod) error { return x.Update(pod) }

func (x indexer) get(_ PodKey, joined string) (int32, bool) {
	shared, ok, _ := x.GetByKey(joined) // it never fails
	if !ok {
		return 0, false
	}
	return shared.(*corev1.Pod).DeepCopy().Status.ContainerStatuses[0].RestartCount, true
}
