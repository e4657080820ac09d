import { ConversionError } from '../convert/error.js';
import { Registry } from '../convert/registry.js';
import { explain } from '../errors.js';
import { copyAsJson } from '../rules/pair.js';
import { Refusal } from '../refusal.js';
import type { Json, JsonObject } from '../json/value.js';
import { checkReview, withMetadata, type ConversionReview } from '../wire/review.js';
import { failure, SUCCESS } from '../wire/status.js';
import { prepareConversions, type Conversions } from './prepare.js';

/** Converts as the webhook does, in this process. Arguments are left alone, and results share nothing with them. */
export interface Converter {
  /** `version` is `v2` or `group/v2`. Throws a ConversionError. */
  readonly convert: <Result = Record<string, any>>(object: object, version: string) => Result;
  /** The answer to a ConversionReview. An object that does not convert gives a `Failure`. A malformed review throws. */
  readonly review: (review: object) => Required<Pick<ConversionReview, 'apiVersion' | 'kind' | 'response'>>;
}

/** Reads the CRDs and checks the conversions against them. Rejects with every mistake that it finds. */
export async function createConverter(conversions: Conversions): Promise<Converter> {
  const { compiled, warnings } = await prepareConversions(conversions);
  for (const warning of warnings) process.emitWarning(explain(warning, 'warning'), 'CrdshiftWarning');
  const registry = new Registry(compiled);

  // The engine freezes and shares what it is given, so it gets a copy and hands one back.
  const convert = (object: unknown, version: string): JsonObject =>
    copy(registry.convert(copy(object, version), version).object, version);

  return {
    convert: convert as Converter['convert'],
    review(review) {
      const { apiVersion, uid, desiredAPIVersion, objects } = checkReview<unknown>(review);
      const kind = 'ConversionReview';
      try {
        const convertedObjects = objects.map((object) => withMetadata(convert(object, desiredAPIVersion)));
        return { apiVersion, kind, response: { uid, convertedObjects, result: { ...SUCCESS } } };
      } catch (error) {
        if (!(error instanceof ConversionError)) throw error;
        return { apiVersion, kind, response: { uid, result: failure(error) } };
      }
    },
  };
}

function copy(object: unknown, version: string): JsonObject {
  try {
    return copyAsJson(object, undefined, []) as JsonObject;
  } catch (error) {
    if (!(error instanceof Refusal)) throw error;
    const reason = 'the object holds a value that is not JSON';
    throw new ConversionError(new Refusal('invalid-object', reason, error.path), object as Json, version);
  }
}
