import { equal, get, isList, isObject, put, type Json, type Members } from '../values/value.js';
import { byKey } from './keyed-list.js';
import type { Change, Site } from './plan.js';
import { rebuild } from './rebuild.js';
import type { Crossing } from './way.js';

/**
 * The changes that put back a field which the steps now carry by themselves. These steps would not have saved it, so
 * it was saved before an upgrade, and the source lacks it for that reason and not because a client deleted it.
 * Steps may hide a field only in some company, so it has to show both with no other field around it and in its place.
 */
export function findOutgrown(root: Site, { source, there, back }: Crossing): Change[] {
  const shownOf = (object: Json | undefined): Change[] => {
    const away = isObject(object) && back.convert({ metadata: source.metadata, ...object });
    const returned = away && there.convert(away);
    return returned ? survivors(root, returned) : [];
  };
  const alone = new Set(shownOf(isolate(root)));
  return alone.size ? shownOf(rebuild(root, alone)).filter((change) => alone.has(change)) : [];
}

/** Whether `more` is `less` with members added, and nothing else changed. */
export function onlyAdds(less: Json | undefined, more: Json | undefined): boolean {
  if (isObject(less)) return isObject(more) && Object.keys(less).every((key) => onlyAdds(less[key], get(more, key)));
  if (!isList(less)) return equal(less, more);
  return isList(more) && less.length === more.length && less.every((item, index) => onlyAdds(item, more[index]));
}

/** The change that brings a field back to where there was none when it was saved, and is none now. */
function fillOf({ current, isElement, set, create }: Site): Change | undefined {
  const change = set?.change ?? create;
  return current === undefined && !isElement && !change?.suspect ? change : undefined;
}

/** What fills bring, inside bare parents. */
function isolate(site: Site): Json | undefined {
  const { current, segment, children } = site;
  const fill = fillOf(site);
  if (fill) return rebuild(site, new Set([fill]));
  if (current === undefined || site.savedWhole) return undefined;

  const parts = new Map([...children].map(([id, child]) => [id, isolate(child)]));
  if ([...parts.values()].every((part) => part === undefined)) return undefined;
  if (isList(current)) {
    if (site.byPosition) return current.map((_, index) => parts.get(String(index)) ?? {});
    return [...parts.values()].filter((part) => part !== undefined);
  }
  const members: Members = isObject(segment) ? { ...segment } : {};
  for (const [key, part] of parts) if (part !== undefined) put(members, key, part);
  return members;
}

function survivors(site: Site, value: Json | undefined): Change[] {
  const fill = fillOf(site);
  if (fill) {
    // An empty struct is saved where a move has filled it, and always survives alone.
    const saved = rebuild(site, new Set([fill]));
    return !equal(saved, {}) && sharesLeaf(saved, value) ? [fill] : [];
  }
  if (site.current === undefined || site.savedWhole || value === undefined) return [];
  const items = isList(value) && !site.byPosition ? byKey(value, site.shape) : undefined;
  const memberAt = (id: string): Json | undefined =>
    items ? items.get(id) : isList(value) ? value[Number(id)] : get(value, id);
  return [...site.children].flatMap(([id, child]) => survivors(child, memberAt(id)));
}

function sharesLeaf(saved: Json | undefined, value: Json | undefined): boolean {
  if (saved === undefined || value === undefined) return false;
  if (equal(saved, value)) return true;
  if (isList(saved)) return isList(value) && saved.some((item, index) => sharesLeaf(item, value[index]));
  return isObject(saved) && Object.keys(saved).some((key) => sharesLeaf(saved[key], get(value, key)));
}
