package main

import (
	"fmt"
	"strconv"
	"time"

	corev1 "k8s.io/api/core/v1"
	"k8s.io/apimachinery/pkg/api/resource"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/types"
	"k8s.io/apimachinery/pkg/util/intstr"
)

const (
	replicas   = 20 // Pods of one Deployment
	nodePods   = 50
	namespaces = 100
)

// scramble gives names that are distinct and in no order.
func scramble(n int) uint32 { return uint32(n+1) * 2654435761 }

func uid(n int) types.UID {
	return types.UID(fmt.Sprintf("%08x-7d1c-4b52-9e0a-%012x", scramble(n), n))
}

func appOf(i int) string { return "service-" + strconv.Itoa(i/replicas) }

func keyOf(i int) PodKey {
	return PodKey{"team-" + strconv.Itoa(i/replicas%namespaces), fmt.Sprintf("%s-%08x-%05x", appOf(i), scramble(i/replicas), scramble(i)&0xfffff)}
}

// received returns Pod i at a version, decoded from the wire as an informer gets it, so it shares nothing.
func received(i, version int) (*corev1.Pod, error) {
	wire, err := runningPod(i, version).Marshal()
	if err != nil {
		return nil, err
	}
	pod := new(corev1.Pod)
	return pod, pod.Unmarshal(wire)
}

// runningPod is a Deployment's Pod with the API server's defaults and the kubelet's status, and
// without managedFields. Versions differ in their status.
func runningPod(i, version int) *corev1.Pod {
	key, app, node := keyOf(i), appOf(i), int(scramble(i)>>8)%(i/nodePods+1)
	hash, image := fmt.Sprintf("%08x", scramble(i/replicas)), "registry.example.com/"+app+":1.4.2"
	at := metav1.NewTime(time.Unix(1_750_000_000+int64(i), 0))
	hostIP, podIP := fmt.Sprintf("10.0.%d.%d", node>>8, node&255), fmt.Sprintf("10.%d.%d.%d", 64+i>>16, i>>8&255, i&255)
	var tolerations []corev1.Toleration
	for _, taint := range []string{corev1.TaintNodeNotReady, corev1.TaintNodeUnreachable} {
		tolerations = append(tolerations, corev1.Toleration{Key: taint, Operator: "Exists", Effect: "NoExecute", TolerationSeconds: new(int64(300))})
	}
	var conditions []corev1.PodCondition
	for _, kind := range []corev1.PodConditionType{corev1.PodInitialized, corev1.PodReady, corev1.ContainersReady, corev1.PodScheduled} {
		conditions = append(conditions, corev1.PodCondition{Type: kind, Status: "True", LastTransitionTime: at})
	}
	return &corev1.Pod{
		ObjectMeta: metav1.ObjectMeta{
			Namespace: key.Namespace, Name: key.Name, GenerateName: app + "-" + hash + "-", UID: uid(i),
			ResourceVersion: strconv.Itoa(1_000_000*(version+1) + i), CreationTimestamp: at,
			Labels:      map[string]string{"app": app, "tier": "backend", "pod-template-hash": hash},
			Annotations: map[string]string{"prometheus.io/scrape": "true"},
			OwnerReferences: []metav1.OwnerReference{{
				APIVersion: "apps/v1", Kind: "ReplicaSet", Name: app + "-" + hash, UID: uid(i / replicas), Controller: new(true), BlockOwnerDeletion: new(true),
			}},
		},
		Spec: corev1.PodSpec{
			Containers: []corev1.Container{container(image)},
			Volumes:    []corev1.Volume{{Name: "config", VolumeSource: corev1.VolumeSource{ConfigMap: &corev1.ConfigMapVolumeSource{LocalObjectReference: corev1.LocalObjectReference{Name: app}, DefaultMode: new(int32(0o644))}}}},
			NodeName:   "node-" + strconv.Itoa(node), RestartPolicy: "Always", DNSPolicy: "ClusterFirst", ServiceAccountName: "default",
			SchedulerName: "default-scheduler", TerminationGracePeriodSeconds: new(int64(30)), SecurityContext: &corev1.PodSecurityContext{},
			Priority: new(int32(0)), EnableServiceLinks: new(true), Tolerations: tolerations,
		},
		Status: corev1.PodStatus{
			Phase: "Running", Conditions: conditions, HostIP: hostIP, PodIP: podIP, PodIPs: []corev1.PodIP{{IP: podIP}}, StartTime: &at, QOSClass: "Burstable",
			ContainerStatuses: []corev1.ContainerStatus{{
				Name: "main", Ready: true, Started: new(true), RestartCount: int32(version), Image: image,
				ContainerID: fmt.Sprintf("containerd://%064x", scramble(i+version)),
				State:       corev1.ContainerState{Running: &corev1.ContainerStateRunning{StartedAt: at}},
			}},
		},
	}
}

func container(image string) corev1.Container {
	return corev1.Container{
		Name: "main", Image: image, ImagePullPolicy: "IfNotPresent", TerminationMessagePath: "/dev/termination-log", TerminationMessagePolicy: "File",
		Ports:        []corev1.ContainerPort{{Name: "http", ContainerPort: 8080, Protocol: "TCP"}},
		Env:          []corev1.EnvVar{{Name: "LOG_LEVEL", Value: "info"}, {Name: "REGION", Value: "eu-west-1"}},
		VolumeMounts: []corev1.VolumeMount{{Name: "config", MountPath: "/etc/config", ReadOnly: true}},
		Resources: corev1.ResourceRequirements{
			Requests: corev1.ResourceList{"cpu": resource.MustParse("100m"), "memory": resource.MustParse("128Mi")},
			Limits:   corev1.ResourceList{"cpu": resource.MustParse("500m"), "memory": resource.MustParse("512Mi")},
		},
		ReadinessProbe: &corev1.Probe{
			ProbeHandler:   corev1.ProbeHandler{HTTPGet: &corev1.HTTPGetAction{Path: "/healthz", Port: intstr.FromInt32(8080), Scheme: "HTTP"}},
			TimeoutSeconds: 1, PeriodSeconds: 10, SuccessThreshold: 1, FailureThreshold: 3,
		},
	}
}
