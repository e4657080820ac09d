// Finds a new field whose values name the fields beside it.
import { formatPath } from '../../json/path.js';
import type { DraftStep } from './draft-step.js';
import { pathKeyOf, prefixesOf, type Field } from './fields.js';
import type { Link } from './required.js';

export interface Union {
  readonly field: Field;
  readonly step: DraftStep;
  /** The discriminator is set whenever one of its members is. */
  readonly links: readonly Link[];
}

/** `added` are the new fields that no move fills, and `links` say what fills the others. */
export function findUnions(added: readonly Field[], links: readonly Link[]): Union[] {
  const membersByParent = new Map<string, Map<string, Link[]>>();
  for (const link of links) {
    for (const path of prefixesOf(link.to).slice(1)) {
      const parent = pathKeyOf(path.slice(0, -1));
      const members = membersByParent.get(parent) ?? new Map<string, Link[]>();
      if (!members.has(path.at(-1)!)) members.set(path.at(-1)!, []);
      members.get(path.at(-1)!)!.push(link);
      membersByParent.set(parent, members);
    }
  }
  return added.flatMap((field) => {
    const siblings = membersByParent.get(pathKeyOf(field.path.slice(0, -1)));
    const names = field.schema.enum?.filter((value) => typeof value === 'string');
    if (!siblings || !names) return [];
    const rows = names.flatMap((name) =>
      memberNamed(name, [...siblings.keys()]).map((member) => [name, member] as const),
    );
    if (rows.length < 2 || new Set(rows.map(([, member]) => member)).size < rows.length) return [];
    const step: DraftStep = {
      rule: 'union',
      args: [formatPath(field.path), Object.fromEntries(rows)],
      note: 'a new field whose values name the fields beside it. Where several of them are set, the first listed wins',
    };
    const setting = rows.flatMap(([, member]) => siblings.get(member)!);
    return { field, step, links: setting.map((link) => ({ ...link, to: field.path, isParent: false })) };
  });
}

/** The field that is spelt as the name, or else the only one that starts with it. */
function memberNamed(name: string, fields: readonly string[]): string[] {
  const bare = (text: string): string => text.toLowerCase().replace(/[-_ ]/g, '');
  const same = fields.filter((field) => bare(field) === bare(name));
  const found = same.length ? same : fields.filter((field) => name.length > 1 && bare(field).startsWith(bare(name)));
  return found.length === 1 ? found : [];
}
