import { existsSync, readdirSync } from 'node:fs';
import { fileURLToPath } from 'node:url';

export const fromRoot = (path = '') => fileURLToPath(new URL(`../../${path}`, import.meta.url));

/** Other people's CRDs and fixtures, read in place from a folder beside the checkout. */
export const shared = (path = '') => fromRoot(`../shared/${path}`);

/** The global set-up says so if not. */
export const hasShared = existsSync(shared('corpus'));

/** The folders of examples/ that hold a conversion and its objects. */
export const exampleNames = readdirSync(fromRoot('examples')).filter((name) =>
  existsSync(fromRoot(`examples/${name}/objects`)),
);
