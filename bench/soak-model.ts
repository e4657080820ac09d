import { isDeepStrictEqual } from 'node:util';
import { stringifyJson } from '../src/json/text.js';
import { APPLY, type Cluster } from '../test/cluster/client.js';
import { fromV1, toV1, VERSIONS } from '../test/cluster/twin/api.js';
import { mergePatch } from '../test/cluster/twin/edits.js';
import type { Random } from '../test/support/random.js';

export const GROUP = 'soak.example.com';
export const gadgets = (version: string): string => `/apis/${GROUP}/${version}/namespaces/default/gadgets`;

/** The fields that updates change, by the first version that shows them, in v3's spelling. */
const EDITED: Record<string, string[]> = {
  v1: ['spec.title', 'spec.tls.secret', 'spec.retry.count', 'spec.ports.0.port', 'spec.steps.1.image', 'status.phase'],
  v2: ['spec.tls.ca', 'spec.ports.1.protocol'],
  v3: ['spec.tls.cipher', 'spec.retry.backoff', 'spec.ports.0.weight', 'spec.steps.1.timeout', 'status.ready'],
};
/** The fields that each version's applier owns, and removes by omission. */
const APPLIED: Record<string, string[]> = {
  v1: ['spec.size'],
  v2: ['spec.tier', 'spec.tags.a'],
  v3: ['spec.zone', 'spec.limits.cpu'],
};

const INITIAL = {
  spec: {
    mode: 'auto',
    tags: { kept: 'x' },
    limits: { memory: 1 },
    retry: { count: 1 },
    ports: [{ name: 'web' }, { name: 'admin' }],
    steps: [{ name: 'build', timeout: 1 }, { name: 'test' }],
  },
};

function withField(value: any, [key, ...rest]: string[], leaf: unknown): any {
  if (key === undefined) return leaf;
  const copy = Array.isArray(value) ? [...value] : { ...value };
  copy[key] = withField(copy[key], rest, leaf);
  if (copy[key] === undefined) delete copy[key];
  return copy;
}

/** One object, and what it must be in v3 after every acknowledged write. */
export class Tracked {
  #model: any;
  /** The other state that the object may have, if a write that got no answer succeeded. */
  #alternative: unknown;
  /** If a call fails while the apiserver records an update's owners, it stores the update and erases them all. */
  hasOwners = true;

  constructor(
    private readonly cluster: Cluster,
    private readonly random: Random,
    readonly name: string,
  ) {}

  /** Resets the object and its model. */
  async create(): Promise<void> {
    await this.cluster.request('DELETE', `${gadgets('v3')}/${this.name}`);
    await this.#send('POST', gadgets('v3'), this.#manifest('v3', INITIAL));
    [this.#model, this.hasOwners] = [INITIAL, true];
  }

  /** Throws if the request fails. */
  async write(): Promise<void> {
    const { random } = this;
    const version = random.pick(VERSIONS);
    const self = `${gadgets(version)}/${this.name}`;
    const valueFor = (field: string): unknown =>
      /(size|count|port|backoff|weight|timeout|ready|cpu)$/.test(field)
        ? 2n ** 62n + BigInt(random.below(1e9))
        : `t${random.below(1e9)}`;
    const spelled = (object: any): any =>
      version === 'v1' && object.spec ? { ...object, spec: toV1(object.spec) } : object;

    if (random.chance(0.4)) {
      const values = APPLIED[version]!.map(
        (field) => [field.split('.'), random.chance(0.7) ? valueFor(field) : undefined] as const,
      );
      const document = values.reduce(
        (parts, [path, value]) => (value === undefined ? parts : withField(parts, path, value)),
        {},
      );
      this.#alternative = values.reduce((model, [path, value]) => withField(model, path, value), this.#model);
      await this.#send('PATCH', `${self}?fieldManager=${version}`, spelled(this.#manifest(version, document)), APPLY);
    } else {
      const field = random.pick(VERSIONS.filter((each) => each <= version).flatMap((each) => EDITED[each]!));
      const [path, value] = [field.split('.'), valueFor(field)];
      const old = await this.#send('GET', self);
      const edited = spelled(withField(version === 'v1' ? { ...old, spec: fromV1(old.spec) } : old, path, value));
      const target = path[0] === 'status' ? `${self}/status` : self;
      this.#alternative = withField(this.#model, path, value);
      await (random.chance(0.5)
        ? this.#send('PUT', target, edited)
        : this.#send('PATCH', target, mergePatch(old, edited)));
    }
    [this.#model, this.#alternative] = [this.#alternative, undefined];
  }

  /** How the object differs from the model, if it does. Throws if the request fails. */
  async verify(): Promise<string | undefined> {
    const { spec, status, metadata } = await this.#send('GET', `${gadgets('v3')}/${this.name}`);
    this.hasOwners = metadata.managedFields !== undefined;
    const found = { spec, ...(status && { status }) };
    const isRight = [this.#model, this.#alternative].some((allowed) => isDeepStrictEqual(found, allowed));
    const difference = isRight
      ? undefined
      : `${this.name} is ${stringifyJson(found)}, not ${stringifyJson(this.#model)}`;
    [this.#model, this.#alternative] = [found, undefined];
    return difference;
  }

  #manifest(version: string, parts: object): object {
    return { apiVersion: `${GROUP}/${version}`, kind: 'Gadget', metadata: { name: this.name }, ...parts };
  }

  async #send(...args: Parameters<Cluster['request']>): Promise<any> {
    const { code, body, text } = await this.cluster.request(...args);
    if (code >= 300) throw new Error(`${args[0]} ${args[1]}: ${code} ${text}`);
    return body;
  }
}
