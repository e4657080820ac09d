// Writes build/crdshift: a copy of the Node that runs this script, with crdshift inside. Run `npm run build:binary`.
import { execFileSync } from 'node:child_process';
import {
  chmodSync,
  copyFileSync,
  mkdirSync,
  mkdtempSync,
  readFileSync,
  renameSync,
  rmSync,
  writeFileSync,
} from 'node:fs';
import { createRequire } from 'node:module';
import { join } from 'node:path';
import { ownFilesIn } from '../src/own-files.js';
import { bundleAssets, bundleStart, ROOT } from './bundle.js';
import { collectLicenses } from './licenses.js';

/** postject sets a flag after this text, which tells Node to run the embedded script. */
const FUSE = 'NODE_SEA_FUSE_fce680ab2cc467b6e072b8b5df1996b2';
const OUTPUT = join(ROOT, 'build');

const { inject } = createRequire(import.meta.url)('postject') as {
  inject: (file: string, name: string, data: Buffer, options: object) => Promise<void>;
};

function run(program: string, ...args: string[]): void {
  execFileSync(program, args, { stdio: 'pipe' });
}

/** Returns the blob that Node reads, and the licences of what is in it. */
async function makeBlob(work: string): Promise<{ blob: Buffer; licenses: string }> {
  let count = 0;
  const save = (text: string): string => {
    const file = join(work, String(count++));
    writeFileSync(file, text);
    return file;
  };
  const bundles = await bundleAssets();
  const files = ['package.json', ...['charts', 'proto', 'schemas'].flatMap(ownFilesIn)];
  const assets = {
    ...Object.fromEntries([...bundles].map(([name, { code }]) => [name, save(code)])),
    ...Object.fromEntries(files.map((file) => [file, join(ROOT, file)])),
    'files.json': save(JSON.stringify(files)),
  };
  const output = join(work, 'blob');
  const settings = { main: save(await bundleStart()), output, assets, disableExperimentalSEAWarning: true };
  run(process.execPath, '--experimental-sea-config', save(JSON.stringify(settings)));
  const licenses = collectLicenses([...bundles.values()].flatMap(({ inputs }) => inputs));
  return { blob: readFileSync(output), licenses };
}

async function makeExecutable(file: string, blob: Buffer): Promise<void> {
  const isMac = process.platform === 'darwin';
  copyFileSync(process.execPath, file);
  chmodSync(file, 0o755);
  if (isMac) run('codesign', '--remove-signature', file);
  await inject(file, 'NODE_SEA_BLOB', blob, { sentinelFuse: FUSE, machoSegmentName: 'NODE_SEA' });
  // On Apple silicon, macOS runs nothing unsigned.
  if (isMac) run('codesign', '--sign', '-', file);
}

if (!readFileSync(process.execPath).includes(FUSE)) {
  console.error(`${process.execPath} cannot be made into one file, since it loads Node from a shared library.
Run this with a build from nodejs.org, such as those that nvm and actions/setup-node install.`);
  process.exit(2);
}

mkdirSync(OUTPUT, { recursive: true });
const work = mkdtempSync(join(OUTPUT, '.work-'));
try {
  const { blob, licenses } = await makeBlob(work);
  await makeExecutable(join(work, 'crdshift'), blob);
  writeFileSync(join(OUTPUT, 'LICENSES.txt'), `${licenses}\n`);
  renameSync(join(work, 'crdshift'), join(OUTPUT, 'crdshift'));
  console.log(`Wrote build/crdshift for ${process.platform} ${process.arch}, with Node ${process.versions.node}`);
} finally {
  rmSync(work, { recursive: true, force: true });
}
