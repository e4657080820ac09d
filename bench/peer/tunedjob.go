package main

import (
	"encoding/json"

	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/runtime"
	"sigs.k8s.io/controller-runtime/pkg/conversion"
)

// A TunedJob is a v1 CronJob with more fields, some of which only its v2 has. Its v1 keeps the whole v2 object,
// less its metadata, in one annotation. Cluster API and upjet do the same.
const stashAnnotation = "example.com/conversion-data"

type TunedSpec struct {
	Schedule string `json:"schedule"`
	Common   `json:",inline"`
}

type AlertV1 struct {
	Name string `json:"name"`
}

type AlertV2 struct {
	Name   string `json:"name"`
	Weight *int64 `json:"weight,omitempty"`
}

type Knobs struct {
	A string `json:"a,omitempty"`
	B string `json:"b,omitempty"`
	C string `json:"c,omitempty"`
	D string `json:"d,omitempty"`
	E string `json:"e,omitempty"`
}

type Tuning struct {
	CPU     Knobs `json:"cpu,omitzero"`
	Memory  Knobs `json:"memory,omitzero"`
	Disk    Knobs `json:"disk,omitzero"`
	Network Knobs `json:"network,omitzero"`
}

type TunedJobV1 struct {
	metav1.TypeMeta   `json:",inline"`
	metav1.ObjectMeta `json:"metadata,omitzero"`
	Spec              struct {
		TunedSpec `json:",inline"`
		Alerts    []AlertV1 `json:"alerts,omitempty"`
	} `json:"spec"`
	Status Status `json:"status,omitzero"`
}

type TunedJobV2 struct {
	metav1.TypeMeta   `json:",inline"`
	metav1.ObjectMeta `json:"metadata,omitzero"`
	Spec              struct {
		TunedSpec `json:",inline"`
		Alerts    []AlertV2 `json:"alerts,omitempty"`
		Tuning    Tuning    `json:"tuning,omitzero"`
	} `json:"spec"`
	Status Status `json:"status,omitzero"`
}

func (*TunedJobV2) Hub() {}

func (*TunedJobV1) DeepCopyObject() runtime.Object { panic("unused") }
func (*TunedJobV2) DeepCopyObject() runtime.Object { panic("unused") }

func (job *TunedJobV1) ConvertFrom(hub conversion.Hub) error {
	rich := hub.(*TunedJobV2)
	job.ObjectMeta, job.Spec.TunedSpec, job.Status = rich.ObjectMeta, rich.Spec.TunedSpec, rich.Status
	for _, alert := range rich.Spec.Alerts {
		job.Spec.Alerts = append(job.Spec.Alerts, AlertV1{Name: alert.Name})
	}

	members, err := runtime.DefaultUnstructuredConverter.ToUnstructured(rich)
	if err != nil {
		return err
	}
	delete(members, "metadata")
	stash, err := json.Marshal(members)
	metav1.SetMetaDataAnnotation(&job.ObjectMeta, stashAnnotation, string(stash))
	return err
}

func (job *TunedJobV1) ConvertTo(hub conversion.Hub) error {
	rich := hub.(*TunedJobV2)
	rich.ObjectMeta, rich.Spec.TunedSpec, rich.Status = job.ObjectMeta, job.Spec.TunedSpec, job.Status

	var stashed TunedJobV2
	if stash, found := job.Annotations[stashAnnotation]; found {
		if err := json.Unmarshal([]byte(stash), &stashed); err != nil {
			return err
		}
		delete(rich.Annotations, stashAnnotation)
	}
	weights := map[string]*int64{}
	for _, alert := range stashed.Spec.Alerts {
		weights[alert.Name] = alert.Weight
	}
	for _, alert := range job.Spec.Alerts {
		rich.Spec.Alerts = append(rich.Spec.Alerts, AlertV2{Name: alert.Name, Weight: weights[alert.Name]})
	}
	rich.Spec.Tuning = stashed.Spec.Tuning
	return nil
}
