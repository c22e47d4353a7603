package main

import (
	"context"
	"errors"
	"fmt"
	"log"

	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/labels"
	"k8s.io/apimachinery/pkg/runtime"
	"k8s.io/apimachinery/pkg/watch"
	"k8s.io/client-go/tools/cache"

	wt "github.com/worktable/worktable/runtime"
)

// A podStore lets a Reflector write straight into the table, which is then the only copy of the Pods.
type podStore struct{ db *DB }

func (s podStore) Add(obj any) error { return s.Update(obj) }

func (s podStore) Update(obj any) error {
	_, err := s.db.Pod.Upsert(Pod{Pod: *obj.(*corev1.Pod)})
	return err
}

func (s podStore) Delete(obj any) error {
	pod := obj.(*corev1.Pod)
	if err := s.db.Pod.Delete(PodKey{Namespace: pod.Namespace, Name: pod.Name}); !errors.Is(err, wt.ErrNotFound) {
		return err
	}
	return nil
}

func (s podStore) Replace(list []any, _ string) error {
	_, err := s.db.Pod.All().Replace(func(yield func(Pod) bool) {
		for _, obj := range list {
			if !yield(Pod{Pod: *obj.(*corev1.Pod)}) {
				return
			}
		}
	})
	return err
}

func (podStore) Resync() error { return nil }

// fakeCluster lists two Pods, and then reports a third.
type fakeCluster struct{}

func labelled(name, app, tier string) *corev1.Pod {
	return &corev1.Pod{ObjectMeta: metav1.ObjectMeta{Namespace: "prod", Name: name, Labels: map[string]string{"app": app, "tier": tier}}}
}

func (fakeCluster) List(metav1.ListOptions) (runtime.Object, error) {
	return &corev1.PodList{Items: []corev1.Pod{*labelled("api-1", "api", "stable"), *labelled("web-1", "web", "canary")}}, nil
}

func (fakeCluster) Watch(metav1.ListOptions) (watch.Interface, error) {
	events := watch.NewFakeWithChanSize(1, false)
	events.Add(labelled("web-2", "web", "stable"))
	return events, nil
}

// IsWatchListSemanticsUnSupported makes the Reflector start with List.
func (fakeCluster) IsWatchListSemanticsUnSupported() bool { return true }

func Example_reflector() {
	ctx, cancel := context.WithCancel(context.Background())
	defer cancel()
	db, listWatcher := NewDB(), fakeCluster{}

	go cache.NewReflector(listWatcher, &corev1.Pod{}, podStore{db}, 0).RunWithContext(ctx)

	if err := db.Await(ctx, func(view *DBView) (bool, error) { return view.Pod.Len() == 3, nil }); err != nil {
		log.Fatal(err)
	}
	selector, err := labels.Parse("app=web,tier!=canary")
	if err != nil {
		log.Fatal(err)
	}

	matches := func(pod Pod) bool { return selector.Matches(labels.Set(pod.Labels)) }
	pods := db.Pod.ByLabels().Eq("app").Eq("web").Where(matches).Collect()

	fmt.Println(len(pods), pods[0].Name)
	// Output: 1 web-2
}
