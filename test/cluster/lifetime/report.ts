import type { Lifetime } from './lifetime.js';
import type { Widget } from './widget.js';

const SHOWN_OBJECTS = 5;

function countOf(words: string[]) {
  const counts: Record<string, number> = {};
  for (const word of words.toSorted()) counts[word] = (counts[word] ?? 0) + 1;
  return counts;
}

/** Such as `lost spec.ports.*.weight`. */
const kindOf = ({ faults: [fault] }: Widget) => `${fault!.kind} ${fault!.place.replace(/\.n?\d+/g, '.*')}`;
const faultyIn = ({ widgets }: Lifetime) => widgets.filter(({ faults }) => faults.length > 0);

export function summaryOf(life: Lifetime) {
  const values = life.sound.flatMap(({ ledger }) => [...ledger.endings, ...ledger.live.map(() => 'shown')]);
  return {
    events: life.events,
    objects: life.widgets.length,
    operations: Object.values(life.writes).reduce((sum, count) => sum + count, 0),
    writes: life.writes,
    values: countOf(values),
    faultyObjects: countOf(faultyIn(life).map(kindOf)),
  };
}

/** For each kind of fault, the object with the shortest history. Empty if there is no fault. */
export function faultsOf(life: Lifetime) {
  const shortest = new Map<string, Widget>();
  for (const widget of faultyIn(life).sort((a, b) => a.history.length - b.history.length)) {
    if (!shortest.has(kindOf(widget))) shortest.set(kindOf(widget), widget);
  }
  return [...shortest.values()].slice(0, SHOWN_OBJECTS).map(storyOf).join('\n\n');
}

function storyOf({ name, faults, history }: Widget) {
  // The changes to other fields would bury those that matter.
  const field = faults[0]!.place.split('.', 2).join('.').replace('spec.replicas', 'spec.(replicas|size)');
  const lines = history.map((line) => {
    const [write, changes] = line.split('): ');
    if (changes === undefined) return `* ${line}`;
    const relevant = changes.split(', ').filter((change) => !field.includes('.') || change.match(field));
    return `  ${write}): ${relevant.join(', ').slice(0, 400)}`;
  });
  const found = faults.slice(0, 3).map(({ kind, place, detail }) => `${name}: ${kind}: ${place}: ${detail}`);
  return [...found, ...lines].join('\n');
}
