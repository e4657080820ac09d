import { Counter, exponentialBuckets, Gauge, Histogram, Registry } from 'prom-client';

type Naming<Label> = { name: string; help: string; labelNames: Label[]; registers: Registry[] };

/** Label values come from the config and the CRDs, never from a request. */
export class Metrics {
  readonly registry: Registry;
  readonly reviews: Counter<'kind' | 'result'>;
  readonly objects: Counter<'kind' | 'from' | 'to' | 'result'>;
  readonly duration: Histogram<'kind'>;
  readonly violations: Counter<'kind' | 'version'>;
  readonly remainderBytes: Histogram<'kind'>;
  readonly droppedEntries: Counter<'kind' | 'version'>;
  readonly unroutable: Gauge<'kind' | 'version'>;
  readonly refused: Counter<'reason'>;
  readonly certificateExpiry: Gauge;
  readonly reloadErrors: Counter;
  readonly attachErrors: Counter;

  constructor(registry: Registry = new Registry()) {
    const named = <Label extends string>(name: string, help: string, ...labelNames: Label[]): Naming<Label> => ({
      name: `crdshift_${name}`,
      help,
      labelNames,
      registers: [registry],
    });
    this.registry = registry;
    this.reviews = new Counter(named('reviews_total', 'Reviews answered.', 'kind', 'result'));
    this.objects = new Counter(named('objects_total', 'Objects converted or refused.', 'kind', 'from', 'to', 'result'));
    this.duration = new Histogram({
      ...named('review_duration_seconds', 'From the headers of a review to its answer.', 'kind'),
      buckets: [0.00025, 0.0005, 0.001, 0.0025, 0.005, 0.01, 0.025, 0.05, 0.1, 0.25, 0.5, 1, 2.5, 10, 30],
    });
    this.violations = new Counter(
      named('schema_violations_total', 'Constraints that converted objects broke.', 'kind', 'version'),
    );
    this.remainderBytes = new Histogram({
      ...named('remainder_bytes', 'Size of the remainder, for objects that have one.', 'kind'),
      buckets: exponentialBuckets(256, 2, 11),
    });
    this.droppedEntries = new Counter(
      named('remainder_dropped_entries_total', 'Saved entries that were overruled or unusable.', 'kind', 'version'),
    );
    this.unroutable = new Gauge(
      named('unroutable_versions', '1 for each version of a live CRD that no edge reaches.', 'kind', 'version'),
    );
    this.refused = new Counter(named('refused_requests_total', 'Requests that were not taken up.', 'reason'));
    this.certificateExpiry = new Gauge(
      named('certificate_expiry_timestamp_seconds', 'When the serving certificate expires.'),
    );
    this.reloadErrors = new Counter(
      named('certificate_reload_errors_total', 'Unusable pairs in the certificate folder.'),
    );
    this.attachErrors = new Counter(named('attach_errors_total', 'Failed attempts to read or update the cluster.'));
  }
}
