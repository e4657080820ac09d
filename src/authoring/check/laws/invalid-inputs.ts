// The faults of the user's own objects, which are not those of the conversion.
import { versionNameOf } from '../../../convert/error.js';
import type { FieldPath } from '../../../json/field.js';
import { differences } from '../../../schema/differences.js';
import { shapeAt } from '../../../schema/places.js';
import { bodyOf } from '../../../steps/body.js';
import { closest } from '../../../text/suggest.js';
import { locationOf } from '../../annotations.js';
import type { InstrumentedConversion, VersionSchema } from '../../instrumented.js';
import { fieldNameOf } from '../../values.js';
import { idOf, type Finding } from '../finding.js';
import { labelled, type InputObject } from '../inputs.js';

const MAX_NAMES = 10;

export class InvalidInputs {
  readonly #instrumented: InstrumentedConversion;
  readonly #findings = new Map<string, Finding>();

  constructor(instrumented: InstrumentedConversion) {
    this.#instrumented = instrumented;
  }

  get findings(): Finding[] {
    return [...this.#findings.values()];
  }

  /** Whether the apiserver would take the object. If not, that is noted. */
  isValid(input: InputObject): boolean {
    const { object } = labelled(input);
    const { versions } = this.#instrumented;
    const version = versions.get(versionNameOf(object));
    if (!version) {
      const help = `correct its apiVersion, or add an edge; the versions are ${[...versions.keys()].join(', ')}`;
      this.#note(input, ['apiVersion'], {
        severity: 'error',
        field: '',
        message: 'neither the CRD nor an edge has this version',
        help,
      });
      return false;
    }
    this.#noteUnknownFields(input, version);
    const [violation] = version.validate(object);
    if (!violation) return true;
    const consequence = input.isStored ? 'its result is not validated' : 'it was not tried';
    // A CEL rule's messageExpression may quote a value.
    const cause = input.isStored && violation.rule ? `it breaks ${violation.rule.rule}` : violation.message;
    this.#note(input, violation.path, {
      severity: 'warning',
      field: fieldNameOf(violation.path, version.shape),
      message: `the object is invalid in ${version.name} already (${cause}), so ${consequence}`,
      help: `correct the ${input.isStored ? 'object' : 'manifest'}`,
    });
    return false;
  }

  #noteUnknownFields(input: InputObject, { name, shape, stored }: VersionSchema): void {
    const { object } = labelled(input);
    for (const { path, after } of differences(bodyOf(object), bodyOf(stored(object)), shape)) {
      if (after !== undefined || shapeAt(shape, path)) continue;
      const near = closest(String(path.at(-1)), shapeAt(shape, path.slice(0, -1))?.fields.keys() ?? []);
      this.#note(input, path, {
        severity: 'warning',
        field: fieldNameOf(path, shape),
        message: `the object has it, but ${name} has no such field`,
        help: near ? `did you mean ${near}?` : 'remove it from the object, or add it to the CRD',
      });
    }
  }

  #note(input: InputObject, path: FieldPath, text: Pick<Finding, 'severity' | 'field' | 'message' | 'help'>): void {
    const { object, label } = labelled(input);
    const from = versionNameOf(object);
    const key = `${from} ${text.field} ${text.message}`;
    const location = input.place && input.lineOf && locationOf({ file: input.place, line: input.lineOf(path) });
    const first = this.#findings.get(key) ?? {
      ...text,
      code: 'invalid-input',
      id: idOf('invalid-input', text.field),
      from,
      to: 'any',
      ...(location && { location }),
    };
    const { names = [], count = 0 } = first.seenIn ?? {};
    this.#findings.set(key, { ...first, seenIn: { names: [...names, label].slice(0, MAX_NAMES), count: count + 1 } });
  }
}
