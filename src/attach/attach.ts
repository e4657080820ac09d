import { setTimeout as sleep } from 'node:timers/promises';
import { CrdshiftError, messageOf } from '../errors.js';
import { connect, type KubeClient } from '../kube/client.js';
import type { ClusterOptions } from '../kube/kubeconfig.js';
import { crdPath, CRDS_PATH, DETACHED_ANNOTATION, isMarkedDetached } from '../kube/names.js';
import { hasStatus } from '../kube/status.js';
import { watchObject } from '../kube/watch.js';
import type { KeyPair } from '../pki/inspect.js';
import type { Crd } from '../schema/crd.js';
import { equal, type Json } from '../values/value.js';
import { readIdentity, type Identity, type Lifetimes } from './identity.js';
import { openSource, type CertificateChoice, type Source } from './sources.js';
import { attachingPatch, caBundleOf, hostOf, isAttached, rivalClaim, trustedBy, type Target } from './target.js';

export interface AttachOptions extends ClusterOptions {
  /** The names of the CRDs to attach. */
  readonly crds: readonly string[];
  /** Those of them that may be taken from another webhook. */
  readonly takeOver: readonly string[];
  readonly target: Target;
  readonly certificate: CertificateChoice;
  readonly lifetimes: Lifetimes;
}

/** What attaching needs of the server. */
export interface AttachHost {
  readonly log: Readonly<Record<'info' | 'warn' | 'error', (fields: object, message: string) => void>>;
  useKeyPair(pair: KeyPair): void;
  useCrd(crd: Crd): void;
  countError(): void;
  /** Called once, when the apiserver would accept this server. Nothing takes it back: an outage must not end serving. */
  markReady(): void;
}

export interface Attachment {
  /** Stops following the cluster, and leaves the CRDs and the Secret as they are. */
  stop(): Promise<void>;
}

const TICK = 250;
/** How often to act when no watch has news: to retry, and to see what time has made due. */
const IDLE_PASS = 1000;
/** How long every apiserver gets to load a caBundle, before a server is ready and before it changes certificates. */
const SETTLING = { first: 1000, later: 5000 };
/** How long a ready pod may take to be reachable through its Service. */
const HANDOVER = 10_000;
/** How long a CA stays published after it was replaced: ample for every replica to have moved on. */
const OVERLAP = 600_000;
const REPEAT_LOG = 60_000;

/** Points CRDs at this server, and keeps them so. Only an unusable kubeconfig throws: other faults are logged and retried. */
export async function attach(options: AttachOptions, host: AttachHost): Promise<Attachment> {
  return new Attacher(await connect(options), options, host);
}

/**
 * Replicas need no leader. Each adds the CAs that it needs to each caBundle, and presents a new certificate
 * only after all of them have trusted it for a while. Nobody removes a CA until things have long been quiet.
 */
class Attacher implements Attachment {
  readonly #client: KubeClient;
  readonly #options: AttachOptions;
  readonly #host: AttachHost;
  readonly #source: Source;
  readonly #stopping = new AbortController();
  readonly #tasks: Promise<void>[] = [];
  /** A name is missing until its watch has answered. */
  readonly #crds = new Map<string, Crd | undefined>();
  readonly #logged = new Map<string, number>();
  #serving: Identity | undefined;
  #newest: Identity | undefined;
  #trustedSince = Infinity;
  #readySince = Infinity;
  #quietSince = 0;
  #nextPass = 0;

  constructor(client: KubeClient, options: AttachOptions, host: AttachHost) {
    this.#client = client;
    this.#options = options;
    this.#host = host;
    const { certificate, target, lifetimes, crds } = options;
    const namespace = target.service?.namespace ?? client.namespace;
    this.#source = openSource(certificate, {
      client,
      namespace,
      host: hostOf(target),
      lifetimes,
      follow: this.#follow.bind(this),
    });
    for (const name of crds) this.#follow<Crd>(CRDS_PATH, name, (crd) => this.#seeCrd(name, crd));
    this.#tasks.push(this.#run());
  }

  async stop(): Promise<void> {
    this.#stopping.abort();
    this.#client.close();
    await Promise.all(this.#tasks);
  }

  #follow<T>(collection: string, name: string, see: (object: T | undefined) => void): void {
    const onChange = (object: T | undefined): void => {
      see(object);
      this.#nextPass = 0;
    };
    const onError = (error: unknown): void => this.#report(error);
    this.#tasks.push(watchObject(this.#client, collection, name, { onChange, onError, signal: this.#stopping.signal }));
  }

  #seeCrd(name: string, crd: Crd | undefined): void {
    const before = this.#crds.get(name);
    if (!crd && (before || !this.#crds.has(name)))
      this.#host.log.warn({ crd: name }, 'waiting for the CRD to be created');
    this.#crds.set(name, crd);
    if (!crd) return;
    if (!before || !equal(schemasOf(before), schemasOf(crd))) this.#host.useCrd(crd);
    if (!before || caBundleOf(before) !== caBundleOf(crd)) this.#quietSince = performance.now();
    if (isMarkedDetached(crd) && !(before && isMarkedDetached(before))) {
      this.#host.log.warn({ crd: name }, `leaving the CRD alone while it has the annotation ${DETACHED_ANNOTATION}`);
    }
  }

  async #run(): Promise<void> {
    const report = (error: unknown): void => this.#report(error);
    for (; !this.#stopping.signal.aborted; await sleep(TICK)) {
      if (performance.now() < this.#nextPass) continue;
      this.#nextPass = performance.now() + IDLE_PASS;
      await this.#readSource().catch(report);
      if (!this.#newest) continue;
      for (const crd of this.#crds.values()) if (crd) await this.#reconcile(crd, this.#newest).catch(report);
      await this.#present(this.#newest).catch(report);
    }
  }

  async #readSource(): Promise<void> {
    const files = await this.#source.read();
    if (!files) return;
    const identity = readIdentity(files, hostOf(this.#options.target), this.#source.name);
    const pemsOf = (each?: Identity): string => [each?.pair.cert, each?.authorities].join();
    if (pemsOf(identity) === pemsOf(this.#newest)) return;
    if (identity.authorities.join() !== this.#newest?.authorities.join()) this.#quietSince = performance.now();
    this.#newest = identity;
    this.#trustedSince = Infinity;
  }

  async #reconcile(crd: Crd, newest: Identity): Promise<void> {
    const { target, takeOver, lifetimes } = this.#options;
    const { name } = crd.metadata;
    if (isMarkedDetached(crd)) return;
    const claim = rivalClaim(crd, target);
    if (claim && !takeOver.includes(name)) throw claim;
    // The other webhook goes on converting until this one can be reached.
    if (claim && since(this.#readySince) < (target.service ? HANDOVER : 0)) return;

    const needed = [...newest.authorities, ...(this.#serving?.authorities ?? [])];
    const others = trustedBy(crd).filter((each) => !needed.some((own) => own.raw.equals(each.raw)));
    const dropsOthers = others.length > 0 && since(this.#quietSince) > Math.min(OVERLAP, lifetimes.authority / 3);
    if (!claim && !dropsOthers && isAttached(crd, target, needed)) return;

    const patch = attachingPatch(crd, target, dropsOthers ? needed : [...others, ...needed]);
    try {
      await this.#client.patch(crdPath(name), 'merge', patch, { timeout: 15_000, signal: this.#stopping.signal });
    } catch (error) {
      // Someone was faster, and the watch will tell what they did.
      if (hasStatus(error, 404, 409)) return;
      throw error;
    }
    if (crd.spec.conversion?.strategy !== 'Webhook' && crd.spec.versions.length > 1) {
      const help =
        "declare strategy Webhook in the CRD's manifest: under None, a write in another version loses fields";
      this.#host.log.warn({ crd: name, help }, 'attached a CRD whose conversion strategy was None');
    } else {
      this.#host.log.info({ crd: name }, claim ? 'took the CRD over' : "updated the CRD's conversion settings");
    }
  }

  /** Moves the server to the newest certificate, and declares it ready, each as soon as that is safe. */
  async #present(newest: Identity): Promise<void> {
    const { crds, target } = this.#options;
    const accepts = (crd: Crd | undefined): boolean =>
      !crd ||
      isMarkedDetached(crd) ||
      rivalClaim(crd, target) !== undefined ||
      isAttached(crd, target, newest.authorities);
    const trusted = crds.every((name) => this.#crds.has(name) && accepts(this.#crds.get(name)));
    this.#trustedSince = trusted ? Math.min(this.#trustedSince, performance.now()) : Infinity;

    const isReady = this.#readySince !== Infinity;
    const hasBetter = isReady && this.#serving !== undefined && this.#serving.expiry > Date.now() + SETTLING.later;
    if (this.#serving !== newest && (!hasBetter || since(this.#trustedSince) >= SETTLING.later)) {
      this.#host.useKeyPair(newest.pair);
      this.#serving = newest;
    }
    if (!isReady && since(this.#trustedSince) >= SETTLING.first) {
      this.#readySince = performance.now();
      this.#host.markReady();
    }
  }

  /** Counts every fault, and logs each kind once a minute. */
  #report(error: unknown): void {
    if (this.#stopping.signal.aborted) return;
    this.#host.countError();
    const { code, where, help } = error instanceof CrdshiftError ? error : ({} as Partial<CrdshiftError>);
    const message = `cannot attach: ${messageOf(error)}`;
    for (const [key, time] of this.#logged) if (since(time) > REPEAT_LOG) this.#logged.delete(key);
    if (this.#logged.has(`${where} ${message}`)) return;
    this.#logged.set(`${where} ${message}`, performance.now());
    this.#host.log.error({ code, where, help }, message);
  }
}

function since(time: number): number {
  return performance.now() - time;
}

/** All that conversion depends on, so that a new caBundle compiles nothing again. */
function schemasOf({ spec }: Crd): Json {
  return { ...spec, conversion: null } as unknown as Json;
}
