/** What differs from one kustomize component to another. */
export interface Component {
  /** The names of the CRDs. */
  readonly crds: readonly string[];
  /** Tells the pods from those of another operator in the namespace. */
  readonly instance: string;
  readonly configFile: string;
  /** Without one, the pods issue their own. */
  readonly certificate: Certificate | undefined;
}

/** The project's cert-manager Certificate for webhooks. */
export interface Certificate {
  readonly name: string;
  /** kustomize does not rename it. */
  readonly secret: string;
}

/** Texts as a YAML flow sequence. */
export function listText(items: readonly string[]): string {
  return `[${items.map((item) => JSON.stringify(item)).join(', ')}]`;
}
