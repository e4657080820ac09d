import { CrdshiftError } from '../../errors.js';
import type { KubeClient } from '../../kube/client.js';
import { ApiError } from '../../kube/status.js';
import type { Crd, CrdVersion } from '../../schema/crd.js';
import { storageVersionHashOf } from '../job/crd.js';
import { forEachConcurrently } from '../job/sweep.js';

/** The kinds to search, by any name that kubectl takes. `undefined` means all. */
export type KindChoice = readonly string[] | undefined;

export interface Kinds {
  /** Built-in kinds too are described as CRDs without schemas, so that the same code lists and patches all. */
  readonly kinds: readonly Crd[];
  /** The APIs whose kinds are unknown, each with the reason. */
  readonly undiscovered: ReadonlyMap<string, string>;
}

interface ApiGroup {
  readonly name: string;
  /** The preferred one first. */
  readonly versions: readonly { readonly version: string }[];
}

interface ApiResource {
  readonly name: string;
  readonly kind: string;
  readonly verbs: readonly string[] | null;
  readonly shortNames?: readonly string[];
  readonly storageVersionHash?: string;
}

const CORE: ApiGroup = { name: '', versions: [{ version: 'v1' }] };
/** It serves the core group's events a second time. */
const EVENTS_GROUP = 'events.k8s.io';
const CONCURRENCY = 8;
const VERSION = /^v\d/;

/** Asks discovery for the kinds whose objects can be dependents. */
export async function findKinds(client: KubeClient, choice: KindChoice): Promise<Kinds> {
  const undiscovered = new Map<string, string>();
  if (choice?.length === 0) return { kinds: [], undiscovered };
  const { groups } = await client.get<{ groups: readonly ApiGroup[] }>('/apis');
  const isWanted = ({ name }: ApiGroup): boolean =>
    choice ? choice.some((text) => allowsGroup(text, name)) : name !== EVENTS_GROUP;

  const kinds: Crd[] = [];
  await forEachConcurrently([CORE, ...groups].filter(isWanted), CONCURRENCY, async (group) => {
    kinds.push(...(await kindsOf(client, group, undiscovered)));
  });
  kinds.sort((a, b) => (a.metadata.name < b.metadata.name ? -1 : 1));
  if (!choice) return { kinds, undiscovered };

  const chosen = kinds.filter((kind) => choice.some((text) => isNamed(kind, text)));
  const unknown = choice.filter((text) => !chosen.some((kind) => isNamed(kind, text)));
  if (unknown.length === 0) return { kinds: chosen, undiscovered: new Map() };
  if (undiscovered.size > 0) return { kinds: chosen, undiscovered };
  throw new CrdshiftError('bad-usage', `--dependents names no kind that can be listed: ${unknown.join(', ')}`, {
    help: 'write kinds as in configmaps,deployments.apps; `kubectl api-resources -o name` lists them',
  });
}

async function kindsOf(client: KubeClient, group: ApiGroup, undiscovered: Map<string, string>): Promise<Crd[]> {
  const found = new Map<string, { resource: ApiResource; versions: CrdVersion[] }>();
  for (const { version } of group.versions) {
    const path = group.name ? `/apis/${group.name}/${version}` : `/api/${version}`;
    const listing = await client.find<{ resources: readonly ApiResource[] | null }>(path).catch((error: unknown) => {
      if (!(error instanceof ApiError)) throw error;
      undiscovered.set(`the kinds of ${group.name}/${version}`, error.message);
    });
    for (const resource of (listing?.resources ?? []).filter(canBeDependent)) {
      const storage = resource.storageVersionHash === storageVersionHashOf(group.name, version, resource.kind);
      const versions = [...(found.get(resource.name)?.versions ?? []), { name: version, served: true, storage }];
      found.set(resource.name, { resource, versions });
    }
  }
  return [...found.values()].map(({ resource: { name: plural, kind, shortNames = [] }, versions }) => ({
    metadata: { name: group.name ? `${plural}.${group.name}` : plural },
    spec: { group: group.name, names: { plural, kind, shortNames }, versions },
  }));
}

/** The garbage collector too passes over what it cannot list or delete, such as metrics. */
function canBeDependent({ name, verbs }: ApiResource): boolean {
  return !name.includes('/') && ['list', 'delete'].every((verb) => verbs?.includes(verb));
}

/** Whether the text names this group or none. As for kubectl, a version may stand before the group. */
function allowsGroup(text: string, group: string): boolean {
  const [, ...rest] = text.toLowerCase().split('.');
  const isAfterVersion = VERSION.test(rest[0] ?? '') && rest.slice(1).join('.') === group;
  return rest.length === 0 || rest.join('.') === group || isAfterVersion;
}

function isNamed({ spec }: Crd, text: string): boolean {
  const [name = ''] = text.toLowerCase().split('.');
  const { plural, kind, shortNames = [] } = spec.names;
  return allowsGroup(text, spec.group) && [plural, kind.toLowerCase(), ...shortNames].includes(name);
}
