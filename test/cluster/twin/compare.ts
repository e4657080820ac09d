/** All that the two objects must agree on: values, list order, annotations, and who owns each leaf and list item. */
export function factsOf({ spec, status, metadata }: any): string[] {
  if (!metadata?.uid) return [];
  const owned = (metadata.managedFields ?? [])
    .flatMap(({ manager, fieldsV1 }: any) => ownedPaths(fieldsV1, `${manager}:`))
    .map((path: string) =>
      path.replace('f:label', 'f:title').replace('f:number', 'f:port').replace('f:retries', 'f:retry f:count'),
    )
    .filter((path: string) => !/f:(spec|status|tls|limits|retry|tags|hosts|ports|conditions)$/.test(path));
  return [
    ...leaves(spec, 'spec'),
    ...leaves(status, 'status'),
    ...leaves(metadata.annotations, 'annotations'),
    ...owned,
  ];
}

function ownedPaths(fields: object, path: string): string[] {
  return Object.entries(fields).flatMap(([key, below]) => {
    if (key === '.') return path.endsWith('}') ? path : [];
    return Object.keys(below).length ? ownedPaths(below, `${path} ${key}`) : `${path} ${key}`;
  });
}

function leaves(value: any, path: string): string[] {
  if (typeof value !== 'object' || value === null) return value === undefined ? [] : [`${path}=${value}`];
  const members: [string, unknown][] = Array.isArray(value)
    ? value.map((item, index) => [item.name ?? item.type ?? index, item])
    : Object.entries(value);
  const order = Array.isArray(value) ? [`${path} order=${members.map(([id]) => id).join()}`] : [];
  // v1 has no `retry` of its own, so whether an empty one exists is no fact.
  const itself = path === 'spec.retry' ? [] : [path];
  return [...itself, ...order, ...members.flatMap(([id, member]) => leaves(member, `${path}.${id}`))];
}

export interface Side {
  code: number;
  message: string;
  facts: string[];
}

export interface Circumstances {
  version: string;
  storage: string;
  isApply: boolean;
  /** Facts of the status that were deleted since the last write through v3. */
  buried: Set<string>;
  /** A manager has applied the status through a poorer version than last time. */
  movedDown: boolean;
}

export const beyond = (side: Side, other: Side) => side.facts.filter((fact) => !other.facts.includes(fact));

/** The limit in docs/remainder.md that explains a difference, if there is one. */
export function knownLimit(gadget: Side, twin: Side, { version, storage, buried, movedDown, isApply }: Circumstances) {
  const nulled = ({ code, message }: Side) =>
    code === 422 ? (message.match(/[\w.]+(?=: Invalid value: "null")/g) ?? []) : [];
  const under = (path: string) => (fact: string) => fact.startsWith(`${path}.`);
  const emptied = nulled(gadget);
  if (twin.code < 300 && version !== 'v3' && emptied.length && emptied.every((path) => twin.facts.some(under(path)))) {
    return 'apply empties a struct that still holds hidden fields';
  }
  if (gadget.code < 300 && nulled(twin).length && nulled(twin).every((path) => !gadget.facts.some(under(path)))) {
    return 'apply empties a struct, and only the twin is refused';
  }
  if (gadget.code !== twin.code) return undefined;
  const [extra, missing] = [beyond(gadget, twin), beyond(twin, gadget)];
  if (missing.length) {
    const isItemsField = (fact: string) => /^(spec.ports|status.conditions)\..*\.\w+=| k:\{.*\} f:/.test(fact);
    const isUnlucky =
      isApply && !extra.length && missing.every(isItemsField) && missing.some((fact) => fact.includes(' k:'));
    return isUnlucky ? 'the apiserver adds back what others own in a random order of versions' : undefined;
  }
  if (movedDown && extra.every((fact) => /^status.*\.(ready|reason|seen)=/.test(fact))) {
    return 'a status applier moves to a poorer version';
  }
  if (storage !== 'v3' && extra.every((fact) => buried.has(fact)))
    return 'a parent in the status is deleted and created again';
  if (version === 'v3' && extra.every((fact) => /^edit-v[12]: f:spec f:steps$/.test(fact))) {
    return 'only hidden fields of an atomic list change';
  }
  return undefined;
}
