// One CRD's life: a seeded series of events, with random writes after each.
import { isDeepStrictEqual } from 'node:util';
import type { Affected } from '../../../src/lifecycle/job/affected.js';
import { Random } from '../../support/random.js';
import { until, type Cluster } from '../support.js';
import type { Api } from './api.js';
import { Installation } from './installation.js';
import { Widget } from './widget.js';

const OBJECTS_AT_ONCE = 4;
const WRITES_IN_A_TURN = 4;
/** crdshift promises to refill the apiserver's cache within 30 s of a clean exit. */
const REFILL_TIME = 30_000;

export class Lifetime {
  readonly widgets: Widget[] = [];
  readonly events: string[] = [];
  /** How many writes had each outcome. */
  readonly writes: Record<string, number> = {};
  readonly random: Random;
  readonly installation: Installation;

  constructor(
    readonly cluster: Cluster,
    readonly api: Api,
    seed: number,
  ) {
    this.random = new Random(seed);
    this.installation = new Installation(cluster, api);
  }

  get sound() {
    return this.widgets.filter(({ faults }) => faults.length === 0);
  }

  /** Some objects are new and many are left alone, so that entries of every age meet the next event. */
  async writeAtRandom(count: number) {
    const turns = Math.ceil(count / WRITES_IN_A_TURN);
    const chosen = this.random.shuffle(this.sound).slice(0, Math.floor(turns * 0.75));
    while (chosen.length < turns) {
      const widget = new Widget(this.cluster, this.api, this.widgets.length, this.random.below(2 ** 31));
      widget.history.push(`${this.api.storage} is stored`);
      this.widgets.push(widget);
      chosen.push(widget);
    }
    await this.#forEach(chosen, async (widget) => {
      for (let done = 0; done < WRITES_IN_A_TURN && widget.faults.length === 0; done++) {
        const outcome = await widget.write();
        this.writes[outcome] = (this.writes[outcome] ?? 0) + 1;
      }
    });
  }

  note(event: string) {
    this.events.push(event);
    for (const { history } of this.sound) history.push(event);
  }

  /** `named` has, by object, the places that a command said it would drop. */
  audit(named = new Map<string, string[]>()) {
    return this.#forEach(this.sound, async (widget) => {
      await widget.read();
      widget.ledger.dropNamed(named.get(widget.name) ?? [], widget.views);
      widget.audit();
    });
  }

  /** Rolls out today's config. If the cache keeps old conversions the test goes on, and the ledger shows the harm. */
  async rollOut() {
    await this.installation.serve();
    await this.audit();
    const contentOf = (object: any) => [object?.spec, object?.metadata.annotations];
    const isFresh = async (version: string) => {
      const { items } = (await this.cluster.request('GET', `${this.api.path(version)}?resourceVersion=0`)).body;
      const cached = new Map<string, object>(items.map((item: any) => [item.metadata.name, item]));
      return this.sound.every(({ name, views }) =>
        isDeepStrictEqual(
          contentOf(cached.get(name)),
          contentOf(views.find((view) => view.version === version)!.object),
        ),
      );
    };
    const isRefilled = async () => (await Promise.all(this.api.versions.map(isFresh))).every(Boolean);
    await until(isRefilled, { timeout: REFILL_TIME, interval: 500 }).catch(() => this.note('the cache stays old'));
  }

  /** Runs a command. If it refuses to lose data, nothing may have changed, and it is run again with --drop-data. */
  async run(command: string[], onSuccess: () => void | Promise<void>) {
    const named = new Map<string, string[]>();
    const refusal = await this.#attempt(command);
    if (refusal) {
      for (const { widget, reason } of refusal) {
        widget.history.push(`${command[0]} refuses, and names ${reason}`);
        named.set(widget.name, [...(named.get(widget.name) ?? []), ...placesIn(reason)]);
      }
      await this.audit();
      if (await this.#attempt([...command, '--drop-data'])) throw new Error(`${command[0]} ignores --drop-data`);
    }
    await onSuccess();
    await this.audit(named);
  }

  /** Returns the objects that would lose data. Any other complaint about an object is a fault, since all are valid. */
  async #attempt(command: string[]): Promise<{ widget: Widget; reason: string }[] | undefined> {
    const { error } = await this.installation.run(command);
    if (!error) return undefined;
    if (!error.affected) throw new Error(`${command.join(' ')} failed: ${error.message}`);
    const affected = (error.affected as Affected).objects.map(({ object, reason }) => ({
      widget: this.sound.find(({ name }) => object === `default/${name}`)!,
      reason,
    }));
    if (error.code === 'data-loss') return affected;
    for (const { widget, reason } of affected) {
      widget.faults = [{ kind: 'command failed', place: placesIn(reason)[0] ?? command[0]!, detail: reason }];
      await this.#delete(widget);
    }
    return this.#attempt(command);
  }

  /** An object with a fault is deleted, so that the commands do not fail for it and the others can go on. */
  #delete({ name }: Widget) {
    return this.cluster.request('DELETE', `${this.api.path(this.api.storage)}/${name}`);
  }

  async #forEach(widgets: Widget[], visit: (widget: Widget) => Promise<void>) {
    const queue = widgets.values();
    const work = async () => {
      for (const widget of queue) {
        await visit(widget);
        if (widget.faults.length > 0) await this.#delete(widget);
      }
    };
    await Promise.all(Array.from({ length: OBJECTS_AT_ONCE }, work));
  }
}

/** The fields that a refusal names. Of those that can be dropped, only `size` has another name in the ledger. */
function placesIn(reason: string) {
  return (reason.match(/\b(spec|status)(\.[\w[\]]+)+/g) ?? []).map((field) =>
    field.replace('spec.size', 'spec.replicas'),
  );
}
