import { existsSync, readdirSync } from 'node:fs';
import { fileURLToPath } from 'node:url';

export const fromRoot = (path = '') => fileURLToPath(new URL(`../../${path}`, import.meta.url));

/** Other people's CRDs and fixtures, read in place from a folder beside the checkout. */
export const shared = (path = '') => fromRoot(`../shared/${path}`);

export const hasShared = existsSync(shared('corpus'));
if (!hasShared) console.warn('Skipping the tests that read ../shared: that folder is absent.');

/** The folders of examples/. */
export const exampleNames = readdirSync(fromRoot('examples')).filter((name) => !name.includes('.'));
