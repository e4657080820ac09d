import { describe, splitApiVersion, versionNameOf } from '../../convert/error.js';
import { isXrd } from '../../crossplane/xrd.js';
import { CrdshiftError } from '../../errors.js';
import { GuardedKind } from '../../guard/kind.js';
import { mutate } from '../../guard/mutate.js';
import { validate } from '../../guard/validate.js';
import type { Phase } from '../../guard/webhooks.js';
import { type Decision, type Write } from '../../guard/write.js';
import { readAdmissionReview, writeAdmissionReview } from '../../wire/admission.js';
import type { Call, Webhook } from './webhook.js';

/** The lenient webhooks give up after 3 s, and the write would then be stored. */
const MAX_STEP_SECONDS = 1.5;
const DECIDE: Record<Phase, (kind: GuardedKind, write: Write) => Decision> = { mutate, validate };

/** Answers an AdmissionReview, from bytes to bytes. */
export async function answerAdmission(webhook: Webhook, phase: Phase, { body, share, started }: Call): Promise<Buffer> {
  const { registry, converter, reporter, limits } = webhook;
  const { uid, write } = readAdmissionReview(body, limits.maxDepth);
  if (!write) return writeAdmissionReview(uid, {});

  const { object } = write;
  const isDefinition = object.apiVersion === 'apiextensions.k8s.io/v1' || isXrd(object);
  if (isDefinition) return writeAdmissionReview(uid, webhook.admitDefinition?.(write) ?? {});
  const compiled = registry.find(splitApiVersion(object.apiVersion as string)[0], object.kind);
  // An HTTP error, so that a strict webhook fails and a lenient one is skipped.
  if (!compiled) throw new CrdshiftError('unknown-kind', 'this replica has no conversion for the kind of this object');
  if (webhook.unguarded.has(compiled.crd.metadata.name)) return writeAdmissionReview(uid, {});

  const seconds = Math.min(limits.stepTimeoutSeconds, MAX_STEP_SECONDS);
  const kind = new GuardedKind(compiled, (source, version) => converter.convert(source, version, seconds));
  let decision: Decision;
  try {
    decision = await converter.run(() => DECIDE[phase](kind, write));
  } catch (error) {
    // A bug in crdshift. The route logs it with the code `internal`.
    throw new Error(`cannot ${phase} ${describe(object, versionNameOf(object))}`, { cause: error });
  }
  reporter.admitted({ crd: compiled.crd, phase, object, decision, milliseconds: performance.now() - started });
  const reply = writeAdmissionReview(uid, decision);
  share.hold(Math.floor(reply.length / 2));
  return reply;
}
