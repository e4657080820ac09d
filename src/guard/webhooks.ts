// When the apiserver calls the guard. charts/crdshift/templates/guard.yaml renders the same, and a test compares the two.
import { LAST_APPLIED } from '../convert/last-applied.js';
import { CROSSPLANE_GROUP, XRD_PLURAL } from '../crossplane/xrd.js';
import { RemainderAnnotations } from '../remainder/annotations.js';
import type { JsonObject } from '../json/value.js';

export const PHASES = ['mutate', 'validate'] as const;
export type Phase = (typeof PHASES)[number];

/** Where a phase is served, given the path or the URL of conversion. */
export function guardPathOf(conversionPath: string, phase: Phase): string {
  return `${conversionPath.replace(/\/$/, '')}/${phase}`;
}

export function strictWebhookNameOf(crdName: string): string {
  return `strict.${crdName}`;
}

const STRICT_TIMEOUT_SECONDS = 10;
/** Every write may wait this long while the pods hang. */
const LENIENT_TIMEOUT_SECONDS = 3;

/**
 * The webhooks of one phase for one CRD. The strict one is called only if a write changes entries or the version of the
 * last-applied manifest, and that write fails while the pods are down. The lenient one is then skipped.
 * `xrdName` is given if Crossplane generates the CRD. The annotations in `stashKeys` count as entries.
 */
export function webhooksFor(
  crdName: string,
  phase: Phase,
  clientConfig: JsonObject,
  xrdName?: string,
  stashKeys: readonly string[] = [],
): JsonObject[] {
  const [plural = '', ...rest] = crdName.split('.');
  const group = rest.join('.');
  const { strict, lenient } = conditionsFor(crdName, group, plural, xrdName, stashKeys)[phase];
  const webhook = (name: 'strict' | 'lenient', expression: string): JsonObject => ({
    name: name === 'strict' ? strictWebhookNameOf(crdName) : `lenient.${crdName}`,
    admissionReviewVersions: ['v1'],
    clientConfig,
    failurePolicy: name === 'strict' ? 'Fail' : 'Ignore',
    timeoutSeconds: name === 'strict' ? STRICT_TIMEOUT_SECONDS : LENIENT_TIMEOUT_SECONDS,
    sideEffects: 'None',
    // With Equivalent, the apiserver would convert first, and the fields would be gone before the call.
    matchPolicy: 'Exact',
    // A later webhook may drop the annotations again.
    ...(phase === 'mutate' && name === 'lenient' && { reinvocationPolicy: 'IfNeeded' }),
    rules: [
      {
        apiGroups: [group],
        apiVersions: ['*'],
        resources: [plural, `${plural}/status`],
        operations: ['CREATE', 'UPDATE'],
        // The default. Without it, each server-side apply of the chart would count as a change to `rules`.
        scope: '*',
      },
    ],
    matchConditions: [{ name, expression }],
  });
  return [webhook('strict', strict), webhook('lenient', lenient)];
}

/** Whether a webhook that `webhooksFor` or the chart has made counts this annotation as an entry. */
export function countsAsEntry({ matchConditions }: JsonObject, stashKey: string): boolean {
  const conditions = (matchConditions ?? []) as readonly { readonly expression: string }[];
  return conditions.some(({ expression }) => expression.includes(JSON.stringify(stashKey)));
}

function conditionsFor(
  crdName: string,
  group: string,
  plural: string,
  xrdName: string | undefined,
  stashKeys: readonly string[],
): Record<Phase, { strict: string; lenient: string }> {
  const isOwnKind = "k.startsWith(request.kind.kind.lowerAscii() + '.')";
  const isOurs = xrdName ? `(k.startsWith('${xrdName.split('.', 1)[0]}.') || ${isOwnKind})` : isOwnKind;
  const isOwnEntry = `k.contains('${RemainderAnnotations.suffixFor(group)}') && ${isOurs}`;
  const isEntry = stashKeys.length > 0 ? `(k in ${JSON.stringify(stashKeys)} || ${isOwnEntry})` : isOwnEntry;
  // An apply of `annotations: {}` that removes the last annotation leaves null.
  const annotated = (object: string): string =>
    `${object} != null && has(${object}.metadata.annotations) && ${object}.metadata.annotations != null`;
  const hasEntry = (object: string, condition: string = ''): string =>
    `(${annotated(object)} && ${object}.metadata.annotations.exists(k, ${condition}${isEntry}))`;
  const hasOtherEntry = (object: string, other: string): string => {
    const theirs = `${other}.metadata.annotations`;
    return hasEntry(
      object,
      `!(${annotated(other)} && k in ${theirs} && ${theirs}[k] == ${object}.metadata.annotations[k]) && `,
    );
  };
  const changesEntries = `(${hasOtherEntry('object', 'oldObject')} || ${hasOtherEntry('oldObject', 'object')})`;

  const isStatus = `(has(request.subResource) && request.subResource != '')`;
  // Nothing may keep a finalizer on a deleted object. A client can put a deletionTimestamp into the new object.
  const isKept =
    'has(object.metadata.finalizers) && object.metadata.finalizers != null && f in object.metadata.finalizers';
  const removesFinalizer = `oldObject.metadata.?finalizers.orValue([]).exists(f, !(${isKept}))`;
  const isGoing = `(oldObject != null && has(oldObject.metadata.deletionTimestamp) && ${removesFinalizer})`;
  // `retire` clears entries under crdshift's field manager, as someone who may change the CRD.
  const definition = xrdName
    ? `group('${CROSSPLANE_GROUP}').resource('${XRD_PLURAL}').name('${xrdName}')`
    : `group('apiextensions.k8s.io').resource('customresourcedefinitions').name('${crdName}')`;
  const mayPatchCrd = `authorizer.${definition}.check('patch').allowed()`;
  const isRetire = `(has(request.options.fieldManager) && request.options.fieldManager.startsWith('crdshift') && ${mayPatchCrd})`;
  // Someone who could set the status anyway may create an object with its entries, as a restore does.
  const mayUpdateStatus = `authorizer.group('${group}').resource('${plural}').subresource('status').namespace(has(request.namespace) ? request.namespace : '').check('update').allowed()`;
  const isRestore = `(oldObject == null && ${mayUpdateStatus})`;

  const mayFail = `!${isStatus} && !${isGoing} && !${isRetire}`;
  const hasEntries = `(${hasEntry('oldObject')} || ${hasEntry('object')})`;
  const applied = (object: string): string => `${object}.metadata.?annotations[?'${LAST_APPLIED}'].orValue('')`;
  // kubectl sorts the manifest's keys.
  const appliesOwnVersion = (object: string): string =>
    `${applied(object)}.startsWith('{"apiVersion":"' + object.apiVersion + '"')`;
  const appliesNewVersion = `(${annotated('oldObject')} && ${annotated('object')} && ${applied('oldObject')} != '' && ${appliesOwnVersion('object')} && !${appliesOwnVersion('oldObject')})`;
  return {
    mutate: {
      strict: `(${changesEntries} || ${appliesNewVersion}) && ${mayFail} && !${isRestore}`,
      lenient: `oldObject != null && (${isStatus} ? ${changesEntries} : ${hasEntries}) && !${isRetire}`,
    },
    validate: { strict: `${changesEntries} && ${mayFail}`, lenient: `!${changesEntries} || ${isStatus} || ${isGoing}` },
  };
}
