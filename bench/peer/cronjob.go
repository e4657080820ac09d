package main

import (
	"fmt"
	"strings"

	batchv1 "k8s.io/api/batch/v1"
	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/runtime"
	"sigs.k8s.io/controller-runtime/pkg/conversion"
)

// Common is all of the spec but the schedule.
type Common struct {
	StartingDeadlineSeconds    *int64                  `json:"startingDeadlineSeconds,omitempty"`
	ConcurrencyPolicy          string                  `json:"concurrencyPolicy,omitempty"`
	Suspend                    *bool                   `json:"suspend,omitempty"`
	JobTemplate                batchv1.JobTemplateSpec `json:"jobTemplate"`
	SuccessfulJobsHistoryLimit *int32                  `json:"successfulJobsHistoryLimit,omitempty"`
	FailedJobsHistoryLimit     *int32                  `json:"failedJobsHistoryLimit,omitempty"`
}

type Status struct {
	Active           []corev1.ObjectReference `json:"active,omitempty"`
	LastScheduleTime *metav1.Time             `json:"lastScheduleTime,omitempty"`
	Conditions       []metav1.Condition       `json:"conditions,omitempty"`
}

type Schedule struct {
	Minute     *string `json:"minute,omitempty"`
	Hour       *string `json:"hour,omitempty"`
	DayOfMonth *string `json:"dayOfMonth,omitempty"`
	Month      *string `json:"month,omitempty"`
	DayOfWeek  *string `json:"dayOfWeek,omitempty"`
}

func (s *Schedule) fields() [5]**string {
	return [5]**string{&s.Minute, &s.Hour, &s.DayOfMonth, &s.Month, &s.DayOfWeek}
}

type CronJobV1 struct {
	metav1.TypeMeta   `json:",inline"`
	metav1.ObjectMeta `json:"metadata,omitzero"`
	Spec              struct {
		Schedule string `json:"schedule"`
		Common   `json:",inline"`
	} `json:"spec"`
	Status Status `json:"status,omitzero"`
}

type CronJobV2 struct {
	metav1.TypeMeta   `json:",inline"`
	metav1.ObjectMeta `json:"metadata,omitzero"`
	Spec              struct {
		Schedule Schedule `json:"schedule"`
		Common   `json:",inline"`
	} `json:"spec"`
	Status Status `json:"status,omitzero"`
}

func (*CronJobV1) Hub() {}

// The handler never copies an object.
func (*CronJobV1) DeepCopyObject() runtime.Object { panic("unused") }
func (*CronJobV2) DeepCopyObject() runtime.Object { panic("unused") }

func (job *CronJobV2) ConvertTo(hub conversion.Hub) error {
	var parts [5]string
	for index, field := range job.Spec.Schedule.fields() {
		if parts[index] = "*"; *field != nil {
			parts[index] = **field
		}
	}
	v1 := hub.(*CronJobV1)
	v1.ObjectMeta, v1.Spec.Common, v1.Status = job.ObjectMeta, job.Spec.Common, job.Status
	v1.Spec.Schedule = strings.Join(parts[:], " ")
	return nil
}

func (job *CronJobV2) ConvertFrom(hub conversion.Hub) error {
	v1 := hub.(*CronJobV1)
	parts := strings.Split(v1.Spec.Schedule, " ")
	if len(parts) != 5 {
		return fmt.Errorf("a schedule has five fields, not %d", len(parts))
	}
	for index, field := range job.Spec.Schedule.fields() {
		if parts[index] != "*" {
			*field = &parts[index]
		}
	}
	job.ObjectMeta, job.Spec.Common, job.Status = v1.ObjectMeta, v1.Spec.Common, v1.Status
	return nil
}
