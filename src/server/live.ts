import type { Conversion } from '../convert/define.js';
import { CompiledConversion } from '../convert/compiled.js';
import type { Registry } from '../convert/registry.js';
import { findMismatches, findUnroutable } from '../convert/wiring.js';
import { CrdshiftError, messageOf } from '../errors.js';
import type { Crd } from '../schema/crd.js';
import type { Log } from './telemetry/log.js';
import { labelsOf, type KindLabels, type Metrics } from './telemetry/metrics.js';

/** Serves a conversion with its CRD as the cluster has it now. A mismatch fails only the routes that it affects. */
export function useLiveCrd(conversion: Conversion, crd: Crd, registry: Registry, log: Log, metrics: Metrics): void {
  const { name } = crd.metadata;
  try {
    const compiled = new CompiledConversion(conversion, crd, { live: true });
    const versions = [...compiled.shapes.keys()];
    const labelled = (version: string): KindLabels & { version: string } => ({ ...labelsOf(crd), version });

    const before = registry.find(crd.spec.group, crd.spec.names.kind);
    for (const version of before?.shapes.keys() ?? []) metrics.unroutable.remove(labelled(version));
    const unroutable = findUnroutable(conversion.edges, versions);
    for (const version of versions) metrics.unroutable.set(labelled(version), unroutable.includes(version) ? 1 : 0);
    registry.set(compiled);

    log.info({ crd: name, versions }, 'using the schemas of the live CRD');
    const { mistakes, warnings } = findMismatches(conversion, compiled.authoredShapes);
    // A version with no edge has a metric and an alert of its own.
    metrics.mismatches.set(labelsOf(crd), mistakes.length - unroutable.length);
    for (const { code, where, help, message } of mistakes) log.error({ crd: name, code, where, help }, message);
    for (const { message } of warnings) log.info({ crd: name }, message);
  } catch (error) {
    metrics.attachErrors.inc();
    const code = error instanceof CrdshiftError ? 'invalid-schema' : 'internal';
    log.error({ crd: name, code }, `cannot use the live CRD's schemas: ${messageOf(error)}`);
  }
}
