import { CrdshiftError, type ConversionCode } from '../errors.js';
import type { Refusal } from '../refusal.js';
import { formatField } from '../json/field.js';
import { get, type Json } from '../json/value.js';
import { identityOf } from '../steps/body.js';

/** One object did not convert. The message is one line: kind, namespace/name, both versions, field and cause. */
export class ConversionError extends CrdshiftError {
  override readonly name: string = 'ConversionError';
  declare readonly code: ConversionCode;
  readonly object: {
    readonly group: string;
    readonly kind: string;
    readonly namespace?: string;
    readonly name?: string;
  };
  readonly from: string;
  readonly to: string;
  /** Empty if no one field is at fault. */
  readonly field: string;
  /** The cause alone. */
  readonly reason: string;
  /** The step at fault and its edge, if it was a step. */
  readonly step: string | undefined;

  /** @internal */
  constructor(refusal: Refusal, object: Json, version: string) {
    const apiVersion = get(object, 'apiVersion');
    const [group, from] = splitApiVersion(typeof apiVersion === 'string' ? apiVersion : '');
    const [, to] = splitApiVersion(version);
    const field = formatField(refusal.path);
    const reason = oneLine(refusal.message, 1000);
    const place = [describe(object, version), oneLine(field, 500)].filter(Boolean).join(': ');
    const note = [refusal.code, refusal.step].filter(Boolean).join(' in ');
    super(refusal.code, `${place}: ${reason} [${note}]`, { cause: refusal.cause });
    this.object = { group, ...identityOf(object) };
    this.from = from;
    this.to = to;
    this.field = field;
    this.reason = reason;
    this.step = refusal.step;
  }
}

/** An object and where it is going, as in `Widget default/a, v1 -> v2`. */
export function describe(object: Json, version: string): string {
  const { kind, namespace, name = '(unnamed)' } = identityOf(object);
  const apiVersion = get(object, 'apiVersion');
  const from = typeof apiVersion === 'string' ? splitApiVersion(apiVersion)[1] : '(no version)';
  return oneLine(
    `${kind || 'Object'} ${namespace ? `${namespace}/` : ''}${name}, ${from} -> ${splitApiVersion(version)[1]}`,
    600,
  );
}

/** The group is empty for a bare version. */
export function splitApiVersion(apiVersion: string): [group: string, version: string] {
  const slash = apiVersion.lastIndexOf('/');
  return [apiVersion.slice(0, Math.max(slash, 0)), apiVersion.slice(slash + 1)];
}

/** The version of an object, or of a record in its managedFields. Empty if it names none. */
export function versionNameOf({ apiVersion }: { readonly apiVersion?: Json | undefined }): string {
  return splitApiVersion(typeof apiVersion === 'string' ? apiVersion : '')[1];
}

function oneLine(text: string, maxLength: number): string {
  const shortened = text.length > maxLength ? `${text.slice(0, maxLength)}…` : text;
  return shortened.replace(/[\s\p{Cc}]+/gu, ' ').trim();
}
