import { versionNameOf } from '../../convert/error.js';
import { CROSSPLANE_GROUP } from '../../crossplane/xrd.js';
import { RemainderAnnotations } from '../../remainder/annotations.js';
import { largestFields } from '../../remainder/largest.js';
import { isPacked } from '../../remainder/packing.js';
import type { Crd } from '../../schema/crd.js';
import { annotationBytes, MAX_ANNOTATION_BYTES } from '../../schema/metadata.js';
import { quote } from '../../text/shell.js';
import { counted, firstFew } from '../../text/wording.js';
import { isOlder, storageOf } from '../job/versions.js';
import { namespacedName, type Item } from '../job/objects.js';
import { AffectedObjects } from '../job/affected.js';
import { finding, type DoctorFinding } from './finding.js';

const LARGE_REMAINDER = MAX_ANNOTATION_BYTES / 2;

interface Activity {
  objects: number;
  last: string;
}

/** Collects remainder sizes and field managers from the objects' metadata, as listed through one version. */
export class MetadataStats {
  objects = 0;
  /** Whether any object has remainder annotations. */
  hasEntries = false;
  readonly #crd: Crd;
  readonly #version: string;
  readonly #annotations: RemainderAnnotations;
  readonly #large = new AffectedObjects();
  /** By version, then by manager. */
  readonly #writers = new Map<string, Map<string, Activity>>();

  constructor(crd: Crd, version: string) {
    this.#crd = crd;
    this.#version = version;
    this.#annotations = RemainderAnnotations.of(crd);
  }

  add(item: Item): void {
    const { annotations = {}, managedFields = [] } = item.metadata;
    this.objects++;
    const seen = new Set<Activity>();
    for (const entry of managedFields) {
      const { manager = '', time = '' } = entry;
      const version = versionNameOf(entry);
      const managers = this.#writers.get(version) ?? new Map<string, Activity>();
      const activity = managers.get(manager) ?? { objects: 0, last: '' };
      this.#writers.set(version, managers.set(manager, activity));
      if (!seen.has(activity)) activity.objects++;
      if (time > activity.last) activity.last = time;
      seen.add(activity);
    }

    const { own, remainder } = this.#annotations.take(annotations);
    if (remainder.size > 0) this.hasEntries = true;
    const bytes = annotationBytes(annotations) - annotationBytes(own);
    // Entries are packed only once they no longer fit as they are.
    const hasPacked = [...remainder.values()].some(isPacked);
    if (bytes > LARGE_REMAINDER || hasPacked) {
      const size = `${Math.ceil(bytes / 1024)} KiB${hasPacked ? ', packed' : ''}`;
      this.#large.add(namespacedName(item), `${size}; ${largestFields(remainder).join(', ')}`);
    }
  }

  *remainders(): Generator<DoctorFinding> {
    if (this.#large.count === 0) return;
    const message = `as ${this.#version}, the remainder of ${counted(this.#large.count, 'object')} is near the 256 KiB limit of annotations`;
    const help = `shrink these fields, add them to ${this.#version}, or retire ${this.#version}: past the limit it cannot be listed`;
    yield finding('warning', 'large-remainder', message, help, this.#large);
  }

  *managers(): Generator<DoctorFinding> {
    const { metadata, spec } = this.#crd;
    // Crossplane ends the versions of its own API, and it and crdshift write XRDs through a deprecated one.
    const isRetirable = spec.group !== CROSSPLANE_GROUP;
    for (const [name, managers] of this.#writers) {
      const list = [...managers].map(
        ([manager, { objects, last }]) =>
          `${JSON.stringify(manager)} (${counted(objects, 'object')}${last && `, last ${last}`})`,
      );
      const who = firstFew(list.sort(), 10);
      const retire = `\`crdshift retire ${metadata.name} ${quote(name)}\``;
      const version = spec.versions.find((each) => each.name === name);
      if (!version) {
        const message = `managedFields still name ${name}, which the CRD has lost, so server-side apply fails: ${who}`;
        const help = `run ${retire} soon: before Kubernetes 1.37, the next patch erases all owners`;
        yield finding('error', 'removed-version-manager', message, help);
      } else if (!version.served) {
        const message = `managedFields name ${name}, which is not served: ${who}`;
        yield finding('warning', 'old-version-manager', message, `remove it only with ${retire}`);
      } else if (isRetirable && (version.deprecated || isOlder(name, storageOf(this.#crd)))) {
        const message = `these managers wrote through ${version.deprecated ? 'the deprecated' : 'the older'} ${name}: ${who}`;
        const help = `move them${version.storage ? ' and the storage' : ''} to a newer version, then run ${retire}`;
        yield finding(version.deprecated ? 'warning' : 'note', 'old-version-manager', message, help);
      }
    }
  }
}
