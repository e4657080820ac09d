// One object: sends it random writes, enters them in its ledger, and audits it after each.
import { Random } from '../../support/random.js';
import { APPLY, type Cluster } from '../support.js';
import { mergePatch } from '../twin/edits.js';
import { NEWEST, type Api } from './api.js';
import { Applies, type Manifest } from './applies.js';
import { Editor, type Change } from './edits.js';
import { Ledger, shows, type Fault } from './ledger.js';
import { shapeAt, valueAt, type Struct } from './shapes.js';
import { View } from './view.js';

/** Each applies through this version, and through the next one once that is retired. */
const APPLIERS = { ann: 'v1', bob: 'v1', cat: 'v2', dan: 'v3', eve: 'v3' };

interface Write {
  verb: 'create' | 'put' | 'patch' | 'apply';
  part: 'spec' | 'status';
  manager: string;
  seen: View;
  /** The tree of `seen`, after the changes. */
  edited: any;
  changes: Change[];
  manifest?: Manifest;
}

export class Widget {
  readonly name: string;
  readonly ledger = new Ledger();
  readonly history: string[] = [];
  /** The faults of the first audit that found any. The object then gets no more writes. */
  faults: Fault[] = [];
  views: View[] = [];
  readonly #random: Random;
  readonly #applies: Applies;
  readonly #hasManyPorts: boolean;
  #serial: number;
  /** Deletions in the status that stored entries do not reflect yet. */
  readonly #unconverted = new Set<string>();

  constructor(
    readonly cluster: Cluster,
    readonly api: Api,
    index: number,
    seed: number,
  ) {
    this.name = `w${index}`;
    this.#random = new Random(seed);
    this.#applies = new Applies(this.ledger, this.#random);
    this.#hasManyPorts = index % 12 === 3;
    this.#serial = (index + 1) * 10_000;
  }

  /** Returns what was done, or why it was refused, for the counts. */
  async write() {
    const write = this.#plan();
    const { verb, part, manager, seen, changes, manifest } = write;
    const { code, body } = await this.#send(write);
    const omitted = manifest ? [...manifest.omittedParents, ...manifest.omittedValues.map(({ place }) => place)] : [];
    const details = [...changes.map(describe), ...omitted.map((place) => `omit ${place}`)];
    this.history.push(`${verb} ${part} through ${seen.version} by ${manager} (${code}): ${details.join(', ')}`);

    const refusal = code >= 300 && verb === 'apply' && refusalOf(code, body.message);
    if (code >= 300 && !refusal) this.faults = [{ kind: 'request failed', place: verb, detail: body.message }];
    else await this.read();
    if (this.faults.length > 0) return 'failed';
    if (!refusal) this.#enter(write);
    this.audit();
    return refusal || `${verb} ${part}`;
  }

  async read() {
    const views = this.api.versions.map(async (version) => {
      const { code, body } = await this.cluster.request('GET', `${this.api.path(version)}/${this.name}`);
      if (code !== 200) this.faults = [{ kind: 'request failed', place: 'get', detail: body.message }];
      return new View(version, this.api.shapeOf(version), code === 200 ? body : {});
    });
    this.views = await Promise.all(views);
  }

  audit() {
    if (this.faults.length === 0) this.faults = this.ledger.audit(this.views);
  }

  #plan(): Write {
    const { api } = this;
    const random = this.#random;
    const isNew = this.views.length === 0;
    const verb = random.pick<Write['verb']>(isNew ? ['create', 'create', 'apply'] : ['put', 'patch', 'apply']);
    const part = !isNew && random.chance(0.2) ? 'status' : 'spec';
    const appliers = Object.entries(APPLIERS).filter(([, home]) => [...api.versions, ...api.retired].includes(home));
    const [applier, home] = random.pick(appliers);
    const version = verb === 'apply' ? api.versions.find((each) => each >= home)! : random.pick(api.versions);
    const manager = verb === 'apply' ? applier : `editor-${version}`;
    const seen = this.views.find((view) => view.version === version) ?? new View(version, api.shapeOf(version), {});

    const editor = new Editor({
      random,
      nextSerial: () => ++this.#serial,
      isApply: verb === 'apply',
      hasManyPorts: this.#hasManyPorts,
      isUnconverted: (place) => this.#unconverted.has(place) && version !== NEWEST,
    });
    const edited = structuredClone(seen.tree);
    editor.editPart(edited, part, seen.shape.fields[part] as Struct);
    const write = { verb, part, manager, seen, edited, changes: editor.changes } as const;
    if (verb !== 'apply') return write;
    return { ...write, manifest: this.#applies.nextManifest(manager, part, seen, edited, editor.changes) };
  }

  /** Half of the updates drop all annotations. */
  #send({ verb, part, manager, seen, edited, manifest }: Write) {
    const { request } = this.cluster;
    const collection = this.api.path(seen.version);
    const url = `${collection}/${this.name}${part === 'status' ? '/status' : ''}?fieldManager=${manager}`;
    const head = { apiVersion: `${this.api.group}/${seen.version}`, kind: 'Widget', metadata: { name: this.name } };
    const content = { [part]: seen.shape.fromTree(manifest?.tree ?? edited)[part] };
    const dropsAnnotations = this.api.remainder && this.#random.chance(0.5);
    const metadata = { ...seen.object.metadata, ...(dropsAnnotations && { annotations: undefined }) };
    switch (verb) {
      case 'create':
        return request('POST', `${collection}?fieldManager=${manager}`, { ...head, ...content });
      case 'put':
        return request('PUT', url, { ...seen.object, metadata, ...content });
      case 'patch':
        return request(
          'PATCH',
          url,
          mergePatch({ metadata: seen.object.metadata, [part]: seen.object[part] }, { metadata, ...content }),
        );
      case 'apply':
        return request('PATCH', `${url}&force=${this.#random.chance(0.9)}`, { ...head, ...content }, APPLY);
    }
  }

  #enter({ part, manager, seen, changes, manifest }: Write) {
    const { version } = seen;
    // Whether an omission deletes depends on the other owners, so the ledger takes only those that did.
    const after = this.views.find((view) => view.version === version)!;
    const gone = manifest?.omittedParents.filter((place) => valueAt(after.tree, place) == null) ?? [];
    const all = [...changes, ...gone.map((place): Change => ({ kind: 'delete', place }))];
    for (const change of all) {
      if (change.kind === 'set') this.ledger.write({ ...change, version, writer: manager }, seen);
      if (change.kind === 'delete') this.ledger.delete(change.place, seen);
      if (change.kind === 'add item' && !manifest) this.#applies.noteHolder(manager, change.place);
    }
    for (const each of manifest?.omittedValues ?? []) {
      const isGone = !shows(after, each) && (shows(seen, each) || !after.carried.has(each.serial));
      if (!isGone || !this.ledger.live.includes(each)) continue;
      this.ledger.end(each, 'deleted');
      if (shows(seen, each)) this.ledger.endStale(each.place);
    }
    if (manifest) this.#applies.noteApply(manager, part, manifest);
    this.#noteUnconverted(all, seen);
  }

  /** The guard brings entries up to date with a write, but a write to `/status` cannot change annotations. */
  #noteUnconverted(changes: Change[], { version, shape }: View) {
    for (const { kind, place } of changes) {
      const isParent = shapeAt(shape, place)!.kind !== 'leaf';
      if (kind === 'delete' && isParent && place.startsWith('status.')) this.#unconverted.add(place);
    }
    if (version === NEWEST || this.api.storage === NEWEST) this.#unconverted.clear();
  }
}

/** The two refusals that an apply may meet. Both name the field, and the audit shows that they changed nothing. */
function refusalOf(code: number, message: string) {
  if (code === 409 && message.startsWith('Apply failed with')) return 'apply refused for a conflict';
  return code === 422 && message.includes('Invalid value: "null"') && 'apply refused for emptying a parent';
}

const describe = (change: Change) =>
  change.kind === 'set' ? `${change.place}=${String(change.value)}` : `${change.kind} ${change.place}`;
