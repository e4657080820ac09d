import { Counter, exponentialBuckets, Gauge, Histogram, Registry } from 'prom-client';
import type { Crd } from '../../schema/crd.js';

type Naming<Label> = { name: string; help: string; labelNames: Label[]; registers: Registry[] };

const SECONDS = [0.00025, 0.0005, 0.001, 0.0025, 0.005, 0.01, 0.025, 0.05, 0.1, 0.25, 0.5, 1, 2.5, 10, 30];

/** Two groups may each have a kind of the same name. */
const KIND = ['group', 'kind'] as const;
export type KindLabels = Readonly<Record<(typeof KIND)[number], string>>;

export function labelsOf({ spec }: Crd): KindLabels {
  return { group: spec.group, kind: spec.names.kind };
}

/** Label values come from the config and the CRDs, never from a request. */
export class Metrics {
  readonly registry = new Registry();
  readonly reviews = new Counter(this.#named('reviews_total', 'Reviews answered.', ...KIND, 'result'));
  readonly objects = new Counter(
    this.#named('objects_total', 'Objects converted or refused.', ...KIND, 'from', 'to', 'result'),
  );
  readonly duration = new Histogram({
    ...this.#named('review_duration_seconds', 'From the headers of a review to its answer.', ...KIND),
    buckets: SECONDS,
  });
  readonly admissions = new Counter(
    this.#named('admissions_total', 'Writes that the guard judged.', ...KIND, 'phase', 'result'),
  );
  readonly admissionDuration = new Histogram({
    ...this.#named('admission_duration_seconds', 'From the headers of an admission review to its answer.', ...KIND),
    buckets: SECONDS,
  });
  readonly violations = new Counter(
    this.#named('schema_violations_total', 'Constraints that converted objects broke.', ...KIND, 'version'),
  );
  readonly remainderBytes = new Histogram({
    ...this.#named('remainder_bytes', 'Size of the remainder, for objects that have one.', ...KIND),
    buckets: exponentialBuckets(256, 2, 11),
  });
  readonly droppedEntries = new Counter(
    this.#named(
      'remainder_dropped_entries_total',
      'Saved entries that were dropped, because the field was edited or the entry was unusable.',
      ...KIND,
      'version',
    ),
  );
  readonly unroutable = new Gauge(
    this.#named('unroutable_versions', '1 for each version of a live CRD that no edge reaches.', ...KIND, 'version'),
  );
  readonly refused = new Counter(
    this.#named(
      'refused_requests_total',
      'Requests that were refused with an HTTP error, and connections that were closed.',
      'reason',
    ),
  );
  readonly certificateExpiry = new Gauge(
    this.#named('certificate_expiry_timestamp_seconds', 'When the serving certificate expires.'),
  );
  readonly reloadErrors = new Counter(
    this.#named('certificate_reload_errors_total', 'Unusable pairs in the certificate folder.'),
  );
  readonly attachErrors = new Counter(
    this.#named('attach_errors_total', 'Failed attempts to read or update the cluster.'),
  );
  readonly mismatches = new Gauge(
    this.#named('config_mismatches', 'Paths and tables of the config that do not fit the live CRD.', ...KIND),
  );
  readonly heldBack = new Gauge(
    this.#named('config_held_back', '1 while this replica is held back for a misspelt move.'),
  );
  readonly refills = new Counter(
    this.#named('cache_refills_total', "Refills of the apiserver's watch cache that this replica caused.", ...KIND),
  );
  readonly undone = new Counter(
    this.#named('stanza_undone_total', 'Times that this replica put back a stanza that someone had undone.', ...KIND),
  );

  #named<Label extends string>(name: string, help: string, ...labelNames: Label[]): Naming<Label> {
    return { name: `crdshift_${name}`, help, labelNames, registers: [this.registry] };
  }
}
