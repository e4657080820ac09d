// What a field's name and description say about its values, where the types do not.
import type { JSONSchemaProps } from '../../schema/crd.js';
import { singular } from '../types/text.js';
import type { DraftStep, Versions } from './draft-step.js';

const SEPARATORS: Readonly<Record<string, string>> = { comma: ',', semicolon: ';', space: ' ' };
const SEPARATED =
  /\b(comma|semicolon|space)[-\s]+(?:separated|delimited)|(?:separated|delimited)\s+(?:by|with)\s+(?:a\s+)?(comma|semicolon|space)/i;

/** Each matches the spellings of one unit, at the end of a name. */
const UNITS = [
  /(?:Millis|Milli[sS]econds|Ms)$/,
  /(?:Seconds|Secs?)$/,
  /(?:Minutes|Mins)$/,
  /Hours$/,
  /Days$/,
  /Bytes$/,
  /K[Bb]$/,
  /M[Bb]$/,
  /G[Bb]$/,
  /T[Bb]$/,
  /KiB?$/,
  /MiB?$/,
  /GiB?$/,
  /TiB?$/,
];

const NEGATIVE = /(?:^(?:disabled?|skip|no)|Disabled?|Skip|No)(?![a-z])/;
const POSITIVE = /(?:^enabled?|Enabled?)(?![a-z])/;

/** The separator that the description of a text field names, as in "a comma-separated list". */
export function separatorOf({ description = '' }: JSONSchemaProps): string | undefined {
  const [, before, after] = SEPARATED.exec(description) ?? [];
  return SEPARATORS[(before ?? after ?? '').toLowerCase()];
}

/** Whether text that became a list held one item, as an enum does, or `host` beside `hosts`. */
export function holdsOneItem(text: JSONSchemaProps, [textName, listName]: Versions): boolean {
  return !!text.enum || (singular(textName) === textName && singular(listName) !== listName);
}

/** For a renamed field of one type, whose values would be wrong if they were only moved. */
export function draftNewMeaning({ type }: JSONSchemaProps, names: Versions): DraftStep[] {
  if (type === 'boolean') return draftNegation(names);
  if (type !== 'integer' && type !== 'number') return [];
  const [first, second] = names.map((name) => UNITS.find((unit) => unit.test(name)));
  if (!first || !second || first === second) return [];
  return [{ note: `${names.join(' and ')} name different units. Scale the value with cel` }];
}

function draftNegation(names: Versions): DraftStep[] {
  const others = names.filter((name) => !NEGATIVE.test(name));
  if (others.length !== 1) return [];
  if (!POSITIVE.test(others[0]!))
    return [{ note: `${names.join(' and ')} may be opposites. If so, negate it with cel` }];
  const note = 'the names are opposites. A missing field stays missing, so compare what that means in each version';
  return [{ rule: 'cel', args: [{ forward: '!self', backward: '!self' }], note }];
}
