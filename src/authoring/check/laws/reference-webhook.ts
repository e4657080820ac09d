import { bodyOf } from '../../../steps/body.js';
import { CrdshiftError, messageOf } from '../../../errors.js';
import { parseJson } from '../../../json/text.js';
import { valueAt } from '../../../json/field.js';
import { isObject, type Json, type JsonObject } from '../../../json/value.js';
import { postReview } from '../../../wire/post.js';
import type { TrialRunner } from '../collector.js';
import { differences } from '../../../schema/differences.js';
import { isEmpty, fieldNameOf, show } from '../../values.js';
import { observe } from '../finding.js';
import { tryConvert, type InstrumentedConversion, type Route } from '../../instrumented.js';

/** An existing conversion webhook, whose answers `check` compares with ours. */
export interface ReferenceWebhook {
  readonly url: string;
  /** The PEM certificate of the CA that signed the webhook's certificate. */
  readonly ca?: string | undefined;
  /** The name in its certificate, if that is not the URL's, as behind `kubectl port-forward`. */
  readonly serverName?: string | undefined;
}

/** Compares our answer with the other webhook's, as the apiserver would store the two. */
export function comparingWith(
  webhook: ReferenceWebhook,
  instrumented: InstrumentedConversion,
  { from, to }: Route,
): TrialRunner {
  return async ({ object }) => {
    const source = from.stored(instrumented.withoutRemainder(object));
    const ours = tryConvert(instrumented.stepsOnly, source, from, to);
    if (!ours) return [];
    const response = await review(webhook, source, to.apiVersion);
    const theirs = valueAt(response, ['convertedObjects', 0]);
    if (!isObject(theirs)) {
      const message = `the webhook refuses what we convert: ${show(valueAt(response, ['result', 'message']))}`;
      const observation = observe(
        'warning',
        'webhook-differs',
        '',
        message,
        'if no such object can exist, give samples',
      );
      return [{ ...observation, withoutValues: 'the webhook refuses what we convert' }];
    }
    const [expected, found] = [theirs, ours].map((each) => bodyOf(to.stored(instrumented.withoutRemainder(each))));
    return differences(expected, found, to.shape).map(({ path, before, after }) => {
      // Go leaves empty values out, and other webhooks keep a remainder of their own.
      const isMinor = (isEmpty(before) && isEmpty(after)) || (path[1] === 'annotations' && after === undefined);
      const message = `the webhook gives ${show(before)}, and we give ${show(after)}`;
      const observation = observe(
        isMinor ? 'warning' : 'error',
        'webhook-differs',
        fieldNameOf(path, to.shape),
        message,
        'change the steps, or the other webhook, whichever is wrong',
      );
      return {
        ...observation,
        withoutValues: 'the webhook gives another value',
        path,
        key: `${observation.key} ${isMinor}`,
      };
    });
  };
}

async function review(webhook: ReferenceWebhook, object: JsonObject, desiredAPIVersion: string): Promise<Json> {
  const { url, ca, serverName } = webhook;
  try {
    const options = { ca, servername: serverName, signal: AbortSignal.timeout(30_000) };
    const { status, body } = await postReview(url, object, desiredAPIVersion, options);
    if (status >= 500) return { result: { message: `HTTP ${status}` } };
    const response = status === 200 ? valueAt(parseJson(body), ['response']) : undefined;
    if (!response) throw new Error(`it answered HTTP ${status} with no ConversionReview`);
    return response;
  } catch (cause) {
    const help =
      'give its whole https URL, path included, with --webhook-ca and, if its certificate has another name, --webhook-name';
    throw new CrdshiftError('check-failed', `cannot use the webhook: ${messageOf(cause)}`, { where: url, help, cause });
  }
}
