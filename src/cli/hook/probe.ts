// Has the apiserver call the webhook, with dry runs. Only that shows that it can reach the pods and trusts them.
import { ObjectMaker } from '../../authoring/check/generate.js';
import { SeededRandom } from '../../authoring/check/random.js';
import { realCrdsOf, type HeldCrd } from '../../crossplane/xrd.js';
import { strictWebhookNameOf } from '../../guard/webhooks.js';
import type { JsonObject } from '../../json/value.js';
import type { KubeClient } from '../../kube/client.js';
import { ApiError, hasStatus } from '../../kube/status.js';
import { apiVersionOf, pathOf } from '../../lifecycle/job/crd.js';
import { isOutage, isWebhookDown } from '../../lifecycle/job/outage.js';
import { servedOf, storageOf } from '../../lifecycle/job/versions.js';
import { RemainderAnnotations } from '../../remainder/annotations.js';
import { compileSchema } from '../../schema/compile.js';
import type { Crd } from '../../schema/crd.js';
import { shapesOf } from '../../schema/shape.js';
import { versionOf } from '../../steps/version.js';

/** In milliseconds. The apiserver would wait 30 s for a conversion. It gives up on the guard after 10 s. */
const TIMEOUT = { conversion: 10_000, guard: 15_000 };
const CANDIDATES = 20;
/** The guard is not called for a field manager that starts with `crdshift`. */
const DRY_RUN = { dryRun: 'All', fieldManager: 'helm-hook' };
const NAME = 'crdshift-dry-run';

export interface Outcome {
  /** `untried` means that no object got as far as the webhook. */
  readonly result: 'passed' | 'failed' | 'untried';
  readonly text: string;
  /** Set on a failure of the guard, which is called only after no conversion has failed. */
  readonly isOfGuard?: boolean;
}

interface ObjectName {
  readonly name: string;
  readonly namespace?: string;
}

/** The fault of a request that the webhook did not let through, or that got no answer in time. */
class WebhookFault extends Error {}

/** Probes a CRD or, under an XRD, the composite's and the claims'. Made-up objects go to `namespace`. */
export async function probeAll(
  client: KubeClient,
  held: HeldCrd,
  namespace: string,
  hasGuard: boolean,
): Promise<Outcome[]> {
  const outcomes: Outcome[] = [];
  for (const crd of realCrdsOf(held)) {
    for (const outcome of await new Probe(client, crd, namespace).run(hasGuard)) {
      outcomes.push(held.generated ? { ...outcome, text: `${crd.spec.names.kind}: ${outcome.text}` } : outcome);
    }
  }
  return outcomes;
}

class Probe {
  readonly #client: KubeClient;
  readonly #crd: Crd;
  readonly #namespace: string | undefined;

  constructor(client: KubeClient, crd: Crd, namespace: string) {
    this.#client = client;
    this.#crd = crd;
    this.#namespace = crd.spec.scope === 'Cluster' ? undefined : namespace;
  }

  /** Stops at the first failure. Throws for a fault that is not the webhook's, such as a missing permission. */
  async run(hasGuard: boolean): Promise<Outcome[]> {
    const outcomes: Outcome[] = [];
    let isOfGuard = false;
    try {
      const versions = servedOf(this.#crd).filter((version) => version !== storageOf(this.#crd));
      const existing = versions.length > 0 ? await this.#findObject() : undefined;
      for (const version of versions) {
        outcomes.push(await (existing ? this.#convertExisting(existing, version) : this.#convertMadeUp(version)));
      }
      if (versions.length === 0) outcomes.push({ result: 'passed', text: 'only the stored version is served' });
      isOfGuard = true;
      if (hasGuard && servedOf(this.#crd).length > 0) outcomes.push(await this.#callGuard());
    } catch (error) {
      if (!(error instanceof WebhookFault)) throw error;
      outcomes.push({ result: 'failed', text: error.message, isOfGuard });
    }
    return outcomes;
  }

  async #findObject(): Promise<ObjectName | undefined> {
    const path = pathOf(this.#crd, servedOf(this.#crd)[0]!);
    let found: ObjectName | undefined;
    const refusal = await this.#attempt(TIMEOUT.conversion, async (signal) => {
      const objects = this.#client.list<{ metadata: ObjectName }>(path, { query: { limit: 1 }, signal });
      for await (const { metadata } of objects) return void (found = metadata);
    });
    if (refusal) throw isConversionFailure(refusal) ? new WebhookFault(refusal.message) : refusal;
    return found;
  }

  /** A patch starts from the object in etcd, so it is converted before validation or admission can refuse it. */
  async #convertExisting(object: ObjectName, version: string): Promise<Outcome> {
    const path = pathOf(this.#crd, version, object);
    const refusal = await this.#attempt(TIMEOUT.conversion, (signal) =>
      this.#client.patch(path, 'merge', {}, { query: DRY_RUN, signal }),
    );
    if (!refusal) return this.#converted(version);
    if (isConversionFailure(refusal)) throw new WebhookFault(refusal.message);
    if (hasStatus(refusal, 404)) return this.#convertMadeUp(version);
    return { result: 'passed', text: `converted ${storageOf(this.#crd)} -> ${version}` };
  }

  /** A create is converted last, so an object that a step or someone's admission refuses shows nothing. */
  async #convertMadeUp(version: string): Promise<Outcome> {
    let reason = 'its schema accepts none';
    for (const object of makeObjects(this.#crd, version, this.#blank(version))) {
      const refusal = await this.#create(version, object, TIMEOUT.conversion);
      if (!refusal) return this.#converted(version);
      if (isWebhookDown(refusal)) throw new WebhookFault(refusal.message);
      reason = refusal.message;
    }
    return {
      result: 'untried',
      text: `there is no object to convert to ${version}, and none could be made up: ${reason}`,
    };
  }

  /**
   * For a write with an entry, the apiserver must call a strict webhook. If the caller may set the status, that is
   * only the validating one, so the object has to be valid.
   */
  async #callGuard(): Promise<Outcome> {
    const { metadata } = this.#crd;
    const version = servedOf(this.#crd)[0]!;
    const key = `${RemainderAnnotations.of(this.#crd).prefix(version)}dry-run`;
    const [valid = this.#blank(version)] = makeObjects(this.#crd, version, this.#blank(version));
    const object = { ...valid, metadata: { ...(valid.metadata as JsonObject), annotations: { [key]: '{}' } } };
    const message = (await this.#create(version, object, TIMEOUT.guard))?.message ?? '';
    const [, verb, webhook] = /(failed calling|admission) webhook "([^"]*)"/.exec(message) ?? [];
    const isOurs = webhook === strictWebhookNameOf(metadata.name);
    if (isOurs && verb === 'failed calling') throw new WebhookFault(message);
    if (webhook && !isOurs)
      return { result: 'passed', text: `the guard was not shown to fail: ${webhook} refused first` };
    return { result: 'passed', text: 'the guard answered' };
  }

  #converted(version: string): Outcome {
    const storage = storageOf(this.#crd);
    return { result: 'passed', text: `converted ${storage} -> ${version} and ${version} -> ${storage}` };
  }

  #blank(version: string): JsonObject {
    const metadata = { name: NAME, ...(this.#namespace && { namespace: this.#namespace }) };
    return { apiVersion: apiVersionOf(this.#crd, version), kind: this.#crd.spec.names.kind, metadata };
  }

  #create(version: string, object: JsonObject, timeout: number): Promise<ApiError | undefined> {
    const path = pathOf(this.#crd, version, { name: '', namespace: this.#namespace });
    return this.#attempt(timeout, (signal) => this.#client.create(path, object, { query: DRY_RUN, signal }));
  }

  /** Returns the apiserver's refusal of this one request, if any. */
  async #attempt(timeout: number, request: (signal: AbortSignal) => Promise<unknown>): Promise<ApiError | undefined> {
    const signal = AbortSignal.timeout(timeout);
    try {
      await request(signal);
      return undefined;
    } catch (error) {
      if (signal.aborted) {
        throw new WebhookFault(
          `a dry run got no answer in ${timeout / 1000} s, as when a firewall drops the apiserver's calls`,
        );
      }
      // An apiserver that is busy or starting never got as far as the webhook, so its refusal must not pass for an answer.
      if (error instanceof ApiError && (isConversionFailure(error) || !isOutage(error))) return error;
      throw error;
    }
  }
}

function isConversionFailure({ message }: ApiError): boolean {
  return message.includes('conversion webhook for ');
}

/** Objects that the version's schema accepts, starting with the empty one if it does. */
function* makeObjects(crd: Crd, name: string, blank: JsonObject): Generator<JsonObject> {
  const given = crd.spec.versions.find((version) => version.name === name)?.schema?.openAPIV3Schema;
  const schema = compileSchema(given ?? { type: 'object' });
  const version = {
    ...versionOf(crd.spec.group, name, shapesOf(crd)),
    ...schema,
    blank,
    stored: (object: JsonObject) => object,
  };
  const maker = new ObjectMaker(version, new SeededRandom(1), { samples: [], hints: [], lengths: [], words: [] });
  if (schema.validate(blank).length === 0) yield blank;
  for (let count = 0; count < CANDIDATES; count++) {
    const object = maker.object([['spec']]);
    if (object) yield object;
  }
}
