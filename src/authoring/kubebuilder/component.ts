/** What differs from one kustomize component to another. */
export interface Component {
  /** The names of the CRDs. */
  readonly crds: readonly string[];
  /** Tells the pods from those of another operator in the namespace. */
  readonly instance: string;
  readonly configFile: string;
  readonly hasCertManager: boolean;
}

/** The scaffold's Certificate for webhooks, and its Secret, which kustomize does not rename. */
export const SCAFFOLD_CERTIFICATE = 'serving-cert';
export const SCAFFOLD_SECRET = 'webhook-server-cert';

/** Texts as a YAML flow sequence. */
export function listText(items: readonly string[]): string {
  return `[${items.map((item) => JSON.stringify(item)).join(', ')}]`;
}
