import { ConversionError } from 'crdshift';

const isEntry = (key: string) => key.includes('.crdshift1/');

/** The annotations that hold the remainder. */
export const entriesOf = (object: any): Record<string, string> =>
  Object.fromEntries(Object.entries<string>(object.metadata?.annotations ?? {}).filter(([key]) => isEntry(key)));

/** The object with these entries in place of its own. */
export function withEntries(object: any, entries: Record<string, string>) {
  const { annotations: old = {}, ...metadata } = object.metadata ?? {};
  const annotations = { ...Object.fromEntries(Object.entries(old).filter(([key]) => !isEntry(key))), ...entries };
  return { ...object, metadata: Object.keys(annotations).length ? { ...metadata, annotations } : metadata };
}

export function unlessRefused(convert: () => any) {
  try {
    return convert();
  } catch (error) {
    if (error instanceof ConversionError && ['step-failed', 'wrong-type'].includes(error.code)) return undefined;
    throw error;
  }
}
