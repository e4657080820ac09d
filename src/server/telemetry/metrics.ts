import { Counter, exponentialBuckets, Gauge, Histogram, Registry } from 'prom-client';
import type { Crd } from '../../schema/crd.js';

type Naming<Label> = { name: string; help: string; labelNames: Label[]; registers: Registry[] };

/** Two groups may each have a kind of the same name. */
const KIND = ['group', 'kind'] as const;
export type KindLabels = Readonly<Record<(typeof KIND)[number], string>>;

export function labelsOf({ spec }: Crd): KindLabels {
  return { group: spec.group, kind: spec.names.kind };
}

/** Label values come from the config and the CRDs, never from a request. */
export class Metrics {
  readonly registry: Registry;
  readonly reviews: Counter<keyof KindLabels | 'result'>;
  readonly objects: Counter<keyof KindLabels | 'from' | 'to' | 'result'>;
  readonly duration: Histogram<keyof KindLabels>;
  readonly violations: Counter<keyof KindLabels | 'version'>;
  readonly remainderBytes: Histogram<keyof KindLabels>;
  readonly droppedEntries: Counter<keyof KindLabels | 'version'>;
  readonly unroutable: Gauge<keyof KindLabels | 'version'>;
  readonly refused: Counter<'reason'>;
  readonly certificateExpiry: Gauge;
  readonly reloadErrors: Counter;
  readonly attachErrors: Counter;
  readonly mismatches: Gauge<keyof KindLabels>;
  readonly heldBack: Gauge;
  readonly refills: Counter<keyof KindLabels>;

  constructor(registry: Registry = new Registry()) {
    const named = <Label extends string>(name: string, help: string, ...labelNames: Label[]): Naming<Label> => ({
      name: `crdshift_${name}`,
      help,
      labelNames,
      registers: [registry],
    });
    this.registry = registry;
    this.reviews = new Counter(named('reviews_total', 'Reviews answered.', ...KIND, 'result'));
    this.objects = new Counter(
      named('objects_total', 'Objects converted or refused.', ...KIND, 'from', 'to', 'result'),
    );
    this.duration = new Histogram({
      ...named('review_duration_seconds', 'From the headers of a review to its answer.', ...KIND),
      buckets: [0.00025, 0.0005, 0.001, 0.0025, 0.005, 0.01, 0.025, 0.05, 0.1, 0.25, 0.5, 1, 2.5, 10, 30],
    });
    this.violations = new Counter(
      named('schema_violations_total', 'Constraints that converted objects broke.', ...KIND, 'version'),
    );
    this.remainderBytes = new Histogram({
      ...named('remainder_bytes', 'Size of the remainder, for objects that have one.', ...KIND),
      buckets: exponentialBuckets(256, 2, 11),
    });
    this.droppedEntries = new Counter(
      named('remainder_dropped_entries_total', 'Saved entries that were overruled or unusable.', ...KIND, 'version'),
    );
    this.unroutable = new Gauge(
      named('unroutable_versions', '1 for each version of a live CRD that no edge reaches.', ...KIND, 'version'),
    );
    this.refused = new Counter(named('refused_requests_total', 'Requests that were not taken up.', 'reason'));
    this.certificateExpiry = new Gauge(
      named('certificate_expiry_timestamp_seconds', 'When the serving certificate expires.'),
    );
    this.reloadErrors = new Counter(
      named('certificate_reload_errors_total', 'Unusable pairs in the certificate folder.'),
    );
    this.attachErrors = new Counter(named('attach_errors_total', 'Failed attempts to read or update the cluster.'));
    this.mismatches = new Gauge(
      named('config_mismatches', 'Paths and tables of the config that do not fit the live CRD.', ...KIND),
    );
    this.heldBack = new Gauge(named('config_held_back', '1 while this replica is held back for a misspelt move.'));
    this.refills = new Counter(
      named('cache_refills_total', "Refills of the apiserver's watch cache that this replica caused.", ...KIND),
    );
  }
}
