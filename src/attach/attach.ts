import { setMaxListeners } from 'node:events';
import { setTimeout as sleep } from 'node:timers/promises';
import { realCrdsOf, xrdOf, type HeldCrd } from '../crossplane/xrd.js';
import type { CrdshiftError } from '../errors.js';
import type { Decision, Write } from '../guard/write.js';
import { connect, type KubeClient } from '../kube/client.js';
import type { ClusterOptions } from '../kube/kubeconfig.js';
import { DETACHED_ANNOTATION } from '../kube/names.js';
import { isUndone } from '../kube/take-over.js';
import { watchObject } from '../kube/watch.js';
import type { Crd } from '../schema/crd.js';
import { equal, type Json } from '../json/value.js';
import { bundleOf, bundleTrusting, caBundleOf, trustedBy } from './ca-bundle.js';
import { CrdWriter } from './crd-writer.js';
import { judgeGeneratedCrd, keepStanza } from './definition-writes.js';
import { followCrd } from './follow.js';
import type { GuardContext, GuardKeeper, Trust } from './guard/configuration.js';
import { InstalledGuard } from './guard/installed.js';
import { RegisteredGuard } from './guard/registered.js';
import type { AttachHost } from './host.js';
import { readIdentity, type TlsIdentity, type Lifetimes } from './identity.js';
import { Propagation } from './propagation.js';
import type { ReplicaView } from './refill.js';
import { Rollout, type RunningConfig } from './rollout.js';
import { Rotation } from './rotation.js';
import { openSource, type CertificateChoice, type CertificateSource } from './sources.js';
import {
  hostOf,
  isAttached,
  isGuardedBy,
  namesTarget,
  ownershipConflict,
  staysDetached,
  type CrdChange,
  type Target,
} from './target.js';

export interface AttachOptions extends ClusterOptions {
  /** The names of the CRDs to attach. */
  readonly crds: readonly string[];
  /** Those of them that may be taken from another webhook. */
  readonly takeOver: readonly string[];
  readonly target: Target;
  readonly certificate: CertificateChoice;
  readonly lifetimes: Lifetimes;
  /** The name of the guard's configurations, if it is not the chart's. */
  readonly guardName?: string | undefined;
}

export interface AttachSettings extends AttachOptions {
  readonly config: RunningConfig;
  /** Whether the server answers admission. */
  readonly guard: boolean;
}

export interface Attachment {
  /** The server runs another config now. As after a rollout, the apiserver's cache is then refilled. */
  useConfig(config: RunningConfig): Promise<void>;
  /** Stops following the cluster and leaves the Lease. Call it only when no more reviews are answered. */
  stop(): Promise<void>;
  /** Answers the admission of a write to a CRD or a Crossplane XRD. */
  admitDefinition(write: Write): Decision;
}

/** How often the loop checks whether a pass is due. All these times are in milliseconds. */
const TICK = 250;
/** How often to make a pass when no watch reports a change: to retry, renew and reread the certificate folder. */
const IDLE_PASS = 1000;
/** How long a ready pod may take to be reachable through its Service. */
const HANDOVER = 10_000;

/** Keeps the CRDs pointing at this server. Only an unusable kubeconfig throws: other faults are logged and retried. */
export async function attach(options: AttachSettings, host: AttachHost): Promise<Attachment> {
  return new Attacher(await connect(options), options, host);
}

/** Watches the CRDs, the guard's configurations and the certificate's source, and acts on them in one loop. */
class Attacher implements Attachment {
  readonly #client: KubeClient;
  readonly #options: AttachOptions;
  readonly #host: AttachHost;
  readonly #source: CertificateSource;
  readonly #rotation: Rotation;
  #rollout: Rollout;
  readonly #writer: CrdWriter;
  readonly #propagation: Propagation;
  readonly #guard: GuardKeeper | undefined;
  /** The guard reads this in every pass, so it follows a reloaded config. */
  readonly #stashKeys = new Map<string, string | undefined>();
  readonly #stopping = new AbortController();
  readonly #tasks: Promise<void>[] = [];
  /** By name. A key is missing until its watch has answered, and its value is undefined if the CRD does not exist. */
  readonly #crds = new Map<string, HeldCrd | undefined>();
  /** The last state of each real CRD, those of claims included. */
  readonly #lastSeen = new Map<string, Crd>();
  /** The CRDs that have been seen to name this webhook. */
  readonly #wereOurs = new Set<string>();
  /** The CRDs in whose record this replica has written its config, or has tried to and failed. */
  readonly #registered = new Set<string>();
  /** By CRD, why the config is held back. Reasons are kept when a CRD is deleted, since it may be recreated. */
  readonly #holdBackReasons = new Map<string, readonly CrdshiftError[]>();
  /** True once the config has a CRD to serve and was not held back. It is never held back after that. */
  #isAdmitted = false;
  #readySince = Infinity;
  #nextPass = 0;

  constructor(client: KubeClient, options: AttachSettings, host: AttachHost) {
    const { certificate, target, lifetimes, crds, config } = options;
    this.#client = client;
    this.#options = options;
    this.#host = host;
    this.#rotation = new Rotation(lifetimes, ({ pair, authorities }) => host.useKeyPair(pair, authorities));
    this.#rollout = new Rollout(client, config, crds, target, host.log);
    this.#writer = new CrdWriter(client, target, host);
    this.#propagation = new Propagation(target, this.#report.bind(this));
    // Every watch listens to this signal, and Node warns of more than ten listeners.
    setMaxListeners(0, this.#stopping.signal);
    this.#source = openSource(certificate, {
      client,
      namespace: target.service?.namespace ?? client.namespace,
      host: hostOf(target),
      lifetimes,
      follow: this.#follow.bind(this),
    });
    this.#noteStashKeys(config);
    this.#guard = guardKeeperFor(options, {
      client,
      stashKeys: this.#stashKeys,
      rotation: this.#rotation,
      log: host.log,
      signal: this.#stopping.signal,
      report: this.#report.bind(this),
      follow: this.#follow.bind(this),
    });
    for (const name of crds) {
      followCrd(name, {
        follow: this.#follow.bind(this),
        onCrd: (crd) => this.#seeRealCrd(name, crd),
        onChange: (held) => this.#seeCrd(name, held),
        onError: this.#report.bind(this),
      });
    }
    this.#tasks.push(this.#run());
  }

  async useConfig(config: RunningConfig): Promise<void> {
    this.#noteStashKeys(config);
    const previous = this.#rollout;
    this.#rollout = new Rollout(this.#client, config, this.#options.crds, this.#options.target, this.#host.log);
    for (const crd of this.#crds.values()) if (crd) this.#rollout.see(crd);
    await previous.leave();
  }

  async stop(): Promise<void> {
    this.#stopping.abort();
    const planLastChange = await this.#rollout.leave();
    if (planLastChange) {
      const planIfOurs = (crd: Crd): CrdChange | undefined => (this.#isOurs(crd) ? planLastChange(crd) : undefined);
      const registered = [...this.#registered].flatMap((name) => this.#crds.get(name) ?? []);
      await Promise.all(registered.map((crd) => this.#writer.writeBeforeExit(crd, planIfOurs)));
    }
    this.#client.close();
    await Promise.all(this.#tasks);
  }

  admitDefinition(write: Write): Decision {
    const { crds, target } = this.#options;
    const definition = write.object as unknown as Crd;
    const xrd = xrdOf(definition);
    if (xrd) {
      const held = this.#crds.get(xrd.name);
      return held ? judgeGeneratedCrd(held, target) : {};
    }
    const { name } = definition.metadata;
    if (write.isStatus || !crds.includes(name)) return {};
    const { authorities } = this.#rotation.authoritiesFor([]);
    const caBundle = authorities.length > 0 ? bundleOf(authorities) : undefined;
    return keepStanza(write, target, caBundle, this.#wereOurs.has(name));
  }

  get #isReady(): boolean {
    return this.#readySince !== Infinity;
  }

  #follow<T>(
    collection: string,
    name: string,
    see: (object: T | undefined) => void,
    onError = (error: unknown): void => this.#report(error),
  ): void {
    const onChange = (object: T | undefined): void => {
      see(object);
      this.#nextPass = 0;
    };
    this.#tasks.push(watchObject(this.#client, collection, name, { onChange, onError, signal: this.#stopping.signal }));
  }

  #seeRealCrd(name: string, crd: Crd): void {
    const before = this.#lastSeen.get(crd.metadata.name);
    this.#lastSeen.set(crd.metadata.name, crd);
    if (!before || !equal(schemasOf(before), schemasOf(crd))) this.#host.useCrd(name, crd);
  }

  #seeCrd(name: string, crd: HeldCrd | undefined): void {
    const before = this.#crds.get(name);
    const wasKnownMissing = this.#crds.has(name) && !before;
    if (!crd && !wasKnownMissing) this.#host.log.warn({ crd: name }, 'waiting for the CRD to be created');
    this.#crds.set(name, crd);
    if (!crd) return;
    this.#rollout.see(crd);
    const { target } = this.#options;
    if (namesTarget(crd, target)) this.#wereOurs.add(name);
    for (const { metadata } of realCrdsOf(crd)) this.#host.setGuarded(metadata.name, isGuardedBy(crd, target));
    this.#rotation.noteBundles(before ? [caBundleOf(before)] : [], [caBundleOf(crd)]);
    if (this.#staysDetached(crd) && !(before && this.#staysDetached(before))) {
      this.#host.log.warn({ crd: name }, `leaving the CRD alone while it has the annotation ${DETACHED_ANNOTATION}`);
    }
  }

  async #run(): Promise<void> {
    for (; !this.#stopping.signal.aborted; await sleep(TICK)) {
      if (performance.now() < this.#nextPass) continue;
      this.#nextPass = performance.now() + IDLE_PASS;
      await this.#pass().catch((error: unknown) => this.#report(error));
    }
  }

  async #pass(): Promise<void> {
    const report = (error: unknown): void => this.#report(error);
    await this.#readSource().catch(report);
    const { newest } = this.#rotation;
    if (!newest || this.#stopping.signal.aborted) return;
    // A copy, so that a CRD which arrives during this pass is not attached before it is judged.
    const byName = new Map(this.#crds);
    const crds = [...byName.values()].filter((crd) => crd !== undefined);
    if (!this.#isAdmitted && !this.#judgeConfig(crds)) return;

    if (this.#isAdmitted) await this.#rollout.announce();
    for (const crd of crds) await this.#reconcile(crd).catch(report);
    this.#present(newest, (await this.#guard?.reconcile(byName)) ?? []);
  }

  async #readSource(): Promise<void> {
    const files = await this.#source.read();
    if (files) this.#rotation.offer(readIdentity(files, hostOf(this.#options.target), this.#source.name));
  }

  /** Whether this replica may write to the CRDs. If one CRD holds the config back, it writes to none. */
  #judgeConfig(existing: readonly Crd[]): boolean {
    const { crds, takeOver, target } = this.#options;
    if (!crds.every((name) => this.#crds.has(name))) return false;

    // Only CRDs that we attach can hold a config back. The others get no record, so every restart would look new.
    const toAttach = existing.filter(
      (crd) => this.#isOurs(crd) || (takeOver.includes(crd.metadata.name) && !this.#staysDetached(crd)),
    );
    for (const crd of existing) {
      this.#holdBackReasons.set(crd.metadata.name, toAttach.includes(crd) ? this.#rollout.reasonsToHoldBack(crd) : []);
    }
    const reasons = [...this.#holdBackReasons.values()].flat();
    if (reasons.length === 0) {
      this.#isAdmitted = toAttach.length > 0 || existing.some((crd) => namesTarget(crd, target));
      return true;
    }

    for (const reason of reasons) this.#host.logFault(reason);
    this.#host.holdBack(reasons[0]);
    // If the apiserver calls anyway, its client then reads the reason, and not a TLS error.
    this.#rotation.present({ isTrusted: false, isReady: false });
    return false;
  }

  #noteStashKeys({ conversions }: RunningConfig): void {
    for (const name of this.#options.crds) this.#stashKeys.set(name, conversions.get(name)?.options.adopt?.annotation);
  }

  #staysDetached(crd: Crd): boolean {
    return staysDetached(crd, this.#options.target);
  }

  #isOurs(crd: Crd): boolean {
    return !this.#staysDetached(crd) && this.#conflictOver(crd) === undefined;
  }

  #conflictOver(crd: Crd): CrdshiftError | undefined {
    return ownershipConflict(crd, this.#options.target, this.#wereOurs.has(crd.metadata.name));
  }

  async #reconcile(crd: Crd): Promise<void> {
    const { target, takeOver } = this.#options;
    const { name } = crd.metadata;
    if (this.#staysDetached(crd)) return;
    const conflict = this.#conflictOver(crd);
    if (conflict && (!takeOver.includes(name) || isUndone(crd))) throw conflict;
    // The other webhook goes on converting until this one can be reached.
    if (conflict && performance.now() - this.#readySince < (target.service ? HANDOVER : 0)) return;

    const { authorities, dropsOthers } = this.#rotation.authoritiesFor(trustedBy(crd));
    const isUpToDate = !conflict && !dropsOthers && isAttached(crd, target, authorities);
    const caBundle = isUpToDate ? undefined : bundleTrusting(crd, authorities);
    const change = await this.#rollout.plan(crd, this.#phaseFor(name), caBundle);
    try {
      const outcome = await this.#writer.write(crd, change, this.#stopping.signal);
      if (outcome !== 'outdated') this.#registered.add(name);
    } catch (error) {
      // A record that cannot be written must not keep a restarted replica from serving. It is tried again.
      this.#registered.add(name);
      throw error;
    }
  }

  #phaseFor(name: string): ReplicaView['phase'] {
    if (!this.#registered.has(name)) return 'starting';
    return this.#isReady && !this.#host.isDraining() ? 'ready' : 'unready';
  }

  /** Lets the server answer, and declares it ready, each as soon as that is safe. */
  #present(newest: TlsIdentity, guard: readonly Trust[]): void {
    const { crds } = this.#options;
    const ours = [...this.#crds.values()].filter((crd) => crd !== undefined).filter((crd) => this.#isOurs(crd));
    // Serve only once the config is on record, or other replicas would not know to refill the cache when it has gone.
    if (!this.#isReady && !ours.every((crd) => this.#registered.has(crd.metadata.name))) return;
    this.#host.holdBack(undefined);

    const isTrusted =
      crds.every((name) => this.#crds.has(name)) &&
      ours.every((crd) => this.#propagation.isComplete(crd, newest.authorities)) &&
      guard.every((trust) => trust === 'trusted' || (trust === 'unwritable' && !this.#isReady));
    this.#rotation.present({ isTrusted, isReady: this.#isReady });
    if (!this.#isReady && this.#rotation.isSettled) {
      this.#readySince = performance.now();
      this.#host.markReady();
    }
  }

  #report(error: unknown): void {
    if (this.#stopping.signal.aborted) return;
    this.#host.countError();
    this.#host.logFault(error);
  }
}

function guardKeeperFor(settings: AttachSettings, context: GuardContext): GuardKeeper | undefined {
  const { target, crds, guard, guardName } = settings;
  if (!target.service) return new RegisteredGuard(target.url, crds, guard, context);
  return guard ? new InstalledGuard(target.service, context, guardName) : undefined;
}

/** The CRD's spec without `conversion`, so that a new caBundle does not count as a change of schemas. */
function schemasOf({ spec }: Crd): Json {
  return { ...spec, conversion: null } as unknown as Json;
}
