import type { Target } from '../../attach/target.js';
import type { KubeClient } from '../../kube/client.js';

/** The installed webhook that a hook looks at. */
export interface Webhook {
  readonly client: KubeClient;
  readonly target: Extract<Target, { service: object }>;
  readonly hasGuard: boolean;
  /** Prints a line of the result. */
  readonly say: (crd: string, text: string) => void;
}

export const REACH_HELP =
  'read the pods\' log, and let the apiserver reach their ports: see "Platforms" in docs/deploying.md';
