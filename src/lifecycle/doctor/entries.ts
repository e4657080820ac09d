import { CrdshiftError } from '../../errors.js';
import type { KubeClient } from '../../kube/client.js';
import { ApiError } from '../../kube/status.js';
import type { Crd } from '../../schema/crd.js';
import { counted, printable } from '../../text/wording.js';
import { hasVersion, hasWebhook, servedOf, storageOf } from '../job/versions.js';
import { OutdatedFinder } from '../fix/outdated.js';
import { fieldsNotSavedIn, overridesIn } from '../fix/overrides.js';
import { listObjects, namespacedName, readObject, type Item } from '../job/objects.js';
import { describeRejection } from '../job/outage.js';
import { describeFields, fieldsAmong, SavedFields, type SavedField } from '../job/saved.js';
import { forEachConcurrently } from '../job/sweep.js';
import { AffectedObjects } from '../job/affected.js';
import { finding, type DoctorFinding } from './finding.js';

const CONCURRENCY = 8;
const DENIED = 'these credentials may not patch it';

/** Finds the saved values that need attention. Only objects that have remainder annotations cost requests. */
export class SavedValueCheck {
  readonly #client: KubeClient;
  readonly #crd: Crd;
  readonly #versions: readonly string[];
  readonly #saved: SavedFields;
  readonly #finder: OutdatedFinder;
  readonly #outdated = new AffectedObjects();
  readonly #carried = new AffectedObjects();
  readonly #overruled = new AffectedObjects();
  readonly #unreachable = new AffectedObjects();
  readonly #notChecked = new AffectedObjects();
  readonly #unserved = new AffectedObjects();
  /** The namespaces in which RBAC has denied a dry run. Their other objects are not tried. */
  readonly #denied = new Set<string | undefined>();
  /** The error that ended the check early. */
  #interruption: string | undefined;

  /** `versions` are those that can be listed, in the order of `servedOf`. */
  constructor(client: KubeClient, crd: Crd, versions: readonly string[]) {
    this.#client = client;
    this.#crd = crd;
    this.#versions = versions;
    this.#saved = new SavedFields(crd);
    this.#finder = new OutdatedFinder(client, crd, this.#saved);
  }

  async run(): Promise<void> {
    try {
      for await (const page of listObjects(this.#client, this.#crd, { versions: this.#versions, brief: true })) {
        const items = page.items.filter((item) => this.#saved.keysIn(item).length > 0);
        await forEachConcurrently(items, CONCURRENCY, (item) => this.#check(item));
      }
    } catch (error) {
      if (!(error instanceof ApiError)) throw error;
      this.#interruption = printable(error.message);
    }
  }

  *findings(): Generator<DoctorFinding> {
    const { name } = this.#crd.metadata;
    const migrate = `\`crdshift migrate ${name}\``;
    const retire = `\`crdshift retire ${name} VERSION\``;
    // The guard puts back an entry that any other field manager removes.
    const discard = `\`kubectl annotate ${name} NAME KEY- --field-manager=crdshift\``;

    yield* warning(
      'outdated-remainder',
      this.#outdated,
      (objects) => `annotations of ${objects} hold values that today's steps would turn into these fields`,
      `run ${migrate}: until then, clients of those versions do not see the values`,
    );
    yield* warning(
      'carried-value',
      this.#carried,
      (objects) => `saved values of ${objects} could not be put back into their own version`,
      `give the schema the field with its old type, or correct the steps that refuse it, and run ${migrate}; ` +
        `or discard a value with ${discard}`,
    );
    yield* warning(
      'overruled-value',
      this.#overruled,
      (objects) => `values of ${objects} were saved before their fields were mapped, and the fields now hold others`,
      `compare each field with its annotation, whose key has ".overruled." in it, set the right value, and run ${discard}`,
    );
    yield* warning(
      'unreachable-remainder',
      this.#unreachable,
      (objects) => `annotations of ${objects} hold values that no version of the CRD shows`,
      `to get them back, give the CRD their version and a webhook again; to discard them, run ${retire} with --drop-data, or ${discard}`,
    );
    yield* warning(
      'not-checked',
      this.#notChecked,
      (objects) => `the saved values of ${objects} could not be checked by a dry run of an empty patch`,
      'grant patch on the objects, or lift what refuses it, and run this again; nothing is written',
    );
    if (this.#unserved.count > 0) {
      const message = `saved values of ${counted(this.#unserved.count, 'object')} belong to a version that is not served, so they could not be checked`;
      yield finding('note', 'not-checked', message, `${retire} checks and fixes them`, this.#unserved);
    }
    if (this.#interruption !== undefined) {
      const message = `not all saved values could be checked: ${this.#interruption}`;
      yield finding('warning', 'not-checked', message, 'fix that, and run this again');
    }
  }

  async #check(item: Item): Promise<void> {
    const crd = this.#crd;
    const views = new Map<string, Item>();
    for (const version of hasWebhook(crd) ? this.#versions : this.#versions.slice(0, 1)) {
      const view = hasWebhook(crd) ? await readObject(this.#client, crd, version, item) : item;
      if (!view) return;
      views.set(version, view);
    }

    const valuesByView = [...views.values()].map((view) => this.#saved.valuesIn(view));
    const values = valuesByView.flat();
    const note = (affected: AffectedObjects, fields: readonly SavedField[]): void => {
      if (fields.length > 0) affected.add(namespacedName(item), describeFields(fields).join(', '));
    };
    const inState = (wanted: SavedField['state']): SavedField[] => values.filter(({ state }) => state === wanted);
    // A middle version also carries values for the versions beyond it. Report only those that are saved in every view.
    note(this.#carried, valuesByView.reduce(fieldsAmong, inState('carried')));
    note(this.#overruled, inState('overruled'));
    note(this.#unreachable, this.#findUnreachable(inState('ordinary'), [...views.values()]));
    if (!hasWebhook(crd)) return;

    const stored = this.#saved.valuesIn(item).filter(({ state }) => state === 'ordinary');
    const isUnserved = ({ version }: SavedField): boolean =>
      hasVersion(crd, version) && !servedOf(crd).includes(version);
    note(this.#unserved, stored.filter(isUnserved));
    note(this.#outdated, await this.#findOutdated(item, views));
  }

  /** The values that no version shows. A retired version's entries are in use if they differ between the views. */
  #findUnreachable(fields: readonly SavedField[], views: readonly Item[]): readonly SavedField[] {
    if (!hasWebhook(this.#crd)) return fields;
    // A version that was not read may be the one that shows them.
    if (views.length < this.#crd.spec.versions.length) return [];
    const foreign = fields.filter(({ version }) => !hasVersion(this.#crd, version));
    const used = new Set(views.flatMap((view) => fieldsNotSavedIn(this.#saved, foreign, view)));
    return foreign.filter((field) => !used.has(field));
  }

  async #findOutdated(item: Item, views: ReadonlyMap<string, Item>): Promise<SavedField[]> {
    const outdated: SavedField[] = [];
    const obstacles = new Set<string>();
    for (const [version, view] of views) {
      if (version === storageOf(this.#crd) || overridesIn(this.#saved, view).length === 0) continue;
      if (this.#denied.has(item.metadata.namespace)) {
        obstacles.add(DENIED);
        continue;
      }
      try {
        outdated.push(...(await this.#finder.find(item, version, view)));
      } catch (error) {
        if (error instanceof CrdshiftError && error.code === 'missing-permission') {
          this.#denied.add(item.metadata.namespace);
          obstacles.add(DENIED);
        } else {
          obstacles.add(describeRejection(error, version));
        }
      }
    }
    if (obstacles.size > 0) this.#notChecked.add(namespacedName(item), [...obstacles].join('; '));
    return outdated;
  }
}

function warning(
  code: DoctorFinding['code'],
  affected: AffectedObjects,
  claim: (objects: string) => string,
  help: string,
): DoctorFinding[] {
  return affected.count > 0 ? [finding('warning', code, claim(counted(affected.count, 'object')), help, affected)] : [];
}
