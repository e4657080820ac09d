# The rules of templates/prometheusrule.yaml, which puts the release's selector in place of OWN.
- alert: CrdshiftDown
  expr: absent(up{OWN} == 1)
  for: 2m
  labels: { severity: critical }
  annotations:
    summary: No replica of the conversion webhook answers, so only stored versions can be read or written.
- alert: CrdshiftConversionsFailing
  expr: sum by (namespace, job, group, kind, from, to) (rate(crdshift_objects_total{OWN, result="failure"}[5m])) > 0
  for: 10m
  labels: { severity: critical }
  annotations:
    summary: '{{ $labels.kind }} fails to convert from {{ $labels.from }} to {{ $labels.to }}. The log names the object.'
- alert: CrdshiftVersionUnroutable
  expr: max by (namespace, job, group, kind, version) (crdshift_unroutable_versions{OWN}) > 0
  for: 2m
  labels: { severity: critical }
  annotations:
    summary: 'The CRD of {{ $labels.kind }} has version {{ $labels.version }}, and the config has no edge to it.'
- alert: CrdshiftConfigHeldBack
  expr: max by (namespace, job) (crdshift_config_held_back{OWN}) > 0
  for: 2m
  labels: { severity: warning }
  annotations:
    summary: A new config is held back, because the CRD lacks one path of a move. The log of an unready pod names it.
- alert: CrdshiftConfigMismatch
  expr: max by (namespace, job, group, kind) (crdshift_config_mismatches{OWN}) > 0
  for: 15m
  labels: { severity: warning }
  annotations:
    summary: 'The config does not fit the live CRD of {{ $labels.kind }}. The log names the step and the field.'
- alert: CrdshiftStanzaUndone
  expr: sum by (namespace, job, group, kind) (increase(crdshift_stanza_undone_total{OWN}[3h])) >= 2
  labels: { severity: warning }
  annotations:
    summary: 'Something keeps undoing the conversion stanza of {{ $labels.kind }}. The log and `crdshift doctor` name the writer.'
- alert: CrdshiftSlow
  expr: >-
    histogram_quantile(0.99,
    sum by (namespace, job, group, kind, le) (rate(crdshift_review_duration_seconds_bucket{OWN}[5m]))) > 0.25
  for: 15m
  labels: { severity: warning }
  annotations:
    summary: 'One in a hundred reviews of {{ $labels.kind }} takes over 250 ms. A list can make one for each object.'
- alert: CrdshiftRefusingRequests
  expr: sum by (namespace, job, reason) (rate(crdshift_refused_requests_total{OWN}[5m])) > 0
  for: 15m
  labels: { severity: warning }
  annotations:
    summary: 'The webhook keeps refusing requests: {{ $labels.reason }}.'
- alert: CrdshiftGuardSlow
  expr: >-
    histogram_quantile(0.99,
    sum by (namespace, job, group, kind, le) (rate(crdshift_admission_duration_seconds_bucket{OWN}[5m]))) > 1
  for: 15m
  labels: { severity: warning }
  annotations:
    summary: 'The guard takes over 1 s for one in a hundred writes of {{ $labels.kind }}. After 3 s, most are stored unchecked.'
- alert: CrdshiftGuardRefusing
  expr: sum by (namespace, job, group, kind) (rate(crdshift_admissions_total{OWN, result="refused"}[10m])) > 0
  for: 30m
  labels: { severity: warning }
  annotations:
    summary: 'The guard keeps refusing writes of {{ $labels.kind }}, so a controller may be stuck. The log names the object.'
- alert: CrdshiftSchemaViolations
  expr: sum by (namespace, job, group, kind, version) (increase(crdshift_schema_violations_total{OWN}[1h])) > 0
  labels: { severity: warning }
  annotations:
    summary: 'A converted {{ $labels.kind }} broke the schema of {{ $labels.version }}. The log names the field.'
- alert: CrdshiftRemainderLarge
  expr: >-
    histogram_quantile(1,
    sum by (namespace, job, group, kind, le) (rate(crdshift_remainder_bytes_bucket{OWN}[1h]))) > 131072
  labels: { severity: warning }
  annotations:
    summary: 'The remainder of a {{ $labels.kind }} is nearing the 256 KiB that annotations can hold.'
- alert: CrdshiftRemainderDropped
  expr: sum by (namespace, job, group, kind, version) (increase(crdshift_remainder_dropped_entries_total{OWN}[1h])) > 0
  labels: { severity: info }
  annotations:
    summary: 'Saved {{ $labels.version }} fields of a {{ $labels.kind }} were dropped: an edit replaced them, or they were unusable.'
- alert: CrdshiftCertificateExpiring
  expr: (crdshift_certificate_expiry_timestamp_seconds{OWN} > 0) - time() < 7 * 86400
  for: 15m
  labels: { severity: warning }
  annotations:
    summary: 'The certificate of {{ $labels.pod }}, or a CA that it depends on, expires within a week, and has not been renewed.'
- alert: CrdshiftAttachFailing
  expr: >-
    rate(crdshift_attach_errors_total{OWN}[5m]) > 0
    or rate(crdshift_certificate_reload_errors_total{OWN}[5m]) > 0
  for: 15m
  labels: { severity: warning }
  annotations:
    summary: '{{ $labels.pod }} cannot keep its certificate, its CRDs or the guard up to date. Its log says why.'
