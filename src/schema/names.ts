/** The name syntaxes of Kubernetes. */

const LABEL = /^(?!-)[-a-z\d]+(?<!-)$/;

export function isDnsLabel(text: string): boolean {
  return text.length <= 63 && LABEL.test(text);
}

export function isDns1035Label(text: string): boolean {
  return isDnsLabel(text) && /^[a-z]/.test(text);
}

export function isDnsSubdomain(text: string): boolean {
  return text.length <= 253 && text.split('.').every((label) => LABEL.test(label));
}

export function isLabelValue(text: string): boolean {
  return text.length <= 63 && /^(?:[a-z\d](?:[-\w.]*[a-z\d])?)?$/i.test(text);
}

/** The key of a label: a name, after an optional domain and a slash. */
export function isQualifiedName(text: string): boolean {
  const slash = text.indexOf('/');
  const name = text.slice(slash + 1);
  return name !== '' && isLabelValue(name) && (slash < 0 || isDnsSubdomain(text.slice(0, slash)));
}

/** A prefix such as `generateName` may end in a dash. */
export function asPrefix(text: string): string {
  return text.replace(/.-$/s, 'a');
}
