// Follows every value that was written to one object. A value must be shown or carried until a write that could see
// it, or its parent, changes or deletes it, or until a command names it in a refusal. After that it must stay away.
import { isWithin, shapeAt } from './shapes.js';
import type { View } from './view.js';

export interface Written {
  serial: number;
  place: string;
  /** As the writer spelled it in `version`. */
  value: unknown;
  version: string;
  writer: string;
  /**
   * It was saved before its field was mapped or backported. Until `migrate` runs, a version may carry it where it could
   * show it, since reading the stored version calls no webhook.
   */
  awaitsMigration?: boolean;
  /** Another value has had its place, from a writer who could not see this one. So no version need show it. */
  isOverruled?: boolean;
}

export type Ending = 'changed' | 'deleted' | 'deleted with its parent' | 'replaced while stale' | 'named in a refusal';

export interface Fault {
  kind: 'lost' | 'not shown' | 'changed' | 'respelled' | 'resurrected' | 'moved' | 'request failed' | 'command failed';
  place: string;
  detail: string;
}

export class Ledger {
  readonly #live = new Map<number, Written>();
  readonly #ended = new Map<number, Ending>();

  get live() {
    return [...this.#live.values()];
  }

  get endings() {
    return [...this.#ended.values()];
  }

  /** `seen` is what the writer's version gave before the write. */
  write(written: Written, seen: View) {
    this.#endSeen(written.place, seen, 'changed');
    this.endStale(written.place);
    for (const other of this.#live.values()) if (other.place === written.place) other.isOverruled = true;
    this.#live.set(written.serial, written);
  }

  delete(place: string, seen: View) {
    if (shapeAt(seen.shape, place)!.kind === 'leaf') {
      this.#endSeen(place, seen, 'deleted');
      // Deleting a default changes nothing.
      if (seen.shown.has(place)) this.endStale(place);
      return;
    }
    for (const each of this.live) if (isWithin(each.place, place)) this.end(each, 'deleted with its parent');

    // The items of an unnamed list are known by their index, so those after a deleted one move up.
    const [, list, deleted] = /^(.*)\.(\d+)$/.exec(place) ?? [];
    for (const each of this.live.filter((other) => list && isWithin(other.place, list))) {
      each.place = each.place.replace(/(?<=\.)\d+(?=\.)/, (at) => `${Number(at) - Number(+at > +deleted!)}`);
    }
  }

  end({ serial }: Written, ending: Ending) {
    this.#live.delete(serial);
    this.#ended.set(serial, ending);
  }

  #endSeen(place: string, seen: View, ending: Ending) {
    const written = this.#live.get(seen.shown.get(place)?.serial ?? NaN);
    if (written) this.end(written, ending);
  }

  /** The guard drops a value that was saved before its field was mapped, once a write changes that field. */
  endStale(place: string) {
    for (const each of this.live)
      if (each.place === place && each.awaitsMigration) this.end(each, 'replaced while stale');
  }

  /** The config or the CRD now makes one field of these, under the first name. */
  joinFields(...places: [string, ...string[]]) {
    const values = this.live.filter(({ place }) => places.includes(place));
    for (const each of values) {
      Object.assign(each, { place: places[0], awaitsMigration: true });
      each.isOverruled ||= values.length > 1;
    }
  }

  noteMigration() {
    for (const each of this.#live.values()) each.awaitsMigration = false;
  }

  /** A command named these places, and was then told to drop data. A value that a version should show must stay. */
  dropNamed(places: string[], views: View[]) {
    for (const each of this.live.filter(({ place }) => places.some((named) => isWithin(place, named)))) {
      if (views.some((view) => this.#mustShow(view, each) || shows(view, each))) continue;
      this.end(each, 'named in a refusal');
    }
  }

  /** `views` has the object in every version. */
  audit(views: View[]): Fault[] {
    const faults = views.flatMap((view) => [...this.#findUnexpected(view), ...this.#findMissing(view)]);
    if (faults.length > 0) return faults;
    // With one version left nothing converts any more, so what is still carried would never be shown.
    const mayStayHidden = (each: Written) => each.isOverruled && views.length > 1;
    return this.live
      .filter((each) => !mayStayHidden(each) && !views.some((view) => shows(view, each)))
      .map((each) => faultOf('not shown', each, 'is carried, but no version shows it and no refusal named it'));
  }

  *#findUnexpected({ version, shown }: View): Generator<Fault> {
    for (const [place, { serial, value }] of shown) {
      const [written, ending] = [this.#live.get(serial), this.#ended.get(serial)];
      const detail = `${version} shows ${String(value)}`;
      if (ending) yield { kind: 'resurrected', place, detail: `${detail}, which was ${ending}` };
      else if (!written) yield { kind: 'changed', place, detail: `${detail}, which nobody wrote` };
      else if (written.place !== place) yield { kind: 'moved', place, detail: `${detail} of ${written.place}` };
      // The unit of a number may have been corrected since, but a text must come back as it was written.
      else if (written.version === version && typeof value === 'string' && value !== written.value) {
        yield faultOf('respelled', written, `is ${value} in ${version}`);
      }
    }
  }

  *#findMissing(view: View): Generator<Fault> {
    for (const each of this.#live.values()) {
      if (shows(view, each)) continue;
      // Any version may be written back, so each must hold all values.
      if (!view.carried.has(each.serial))
        yield faultOf('lost', each, `is neither shown nor carried in ${view.version}`);
      else if (this.#mustShow(view, each)) yield faultOf('not shown', each, `is only carried in ${view.version}`);
    }
  }

  #mustShow({ shape, shown }: View, { place, awaitsMigration, isOverruled }: Written) {
    if (awaitsMigration || isOverruled || !shapeAt(shape, place)) return false;
    const parent = place.slice(0, place.lastIndexOf('.'));
    const isBehindImage = place === `${parent}.url` && shown.has(`${parent}.image`);
    return !(isBehindImage && shapeAt(shape, parent)!.kind === 'union');
  }
}

export const shows = (view: View, { place, serial }: Written) => view.shown.get(place)?.serial === serial;

function faultOf(kind: Fault['kind'], { place, value, writer, version }: Written, what: string): Fault {
  return { kind, place, detail: `${String(value)}, which ${writer} wrote through ${version}, ${what}` };
}
