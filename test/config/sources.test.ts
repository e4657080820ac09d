import { join } from 'node:path';
import { expect, test, vi } from 'vitest';
import { collectSources } from '../../src/config/sources.js';
import { folder } from '../support/server.js';

// File modes do not stop root, as whom tests often run.
vi.mock('node:fs', async (importOriginal) => {
  const fs = await importOriginal<typeof import('node:fs')>();
  function readFileSync(...args: Parameters<typeof fs.readFileSync>) {
    if (String(args[0]).endsWith('private.json')) throw new Error('EACCES: permission denied');
    return fs.readFileSync(...args);
  }
  return { ...fs, readFileSync };
});

test('a file that the config names and may not read does not stop the server', () => {
  const config = "try { readFileSync('./private.json'); } catch {}";
  const dir = folder({ 'crdshift.config.ts': config, 'private.json': '{}' });
  expect(collectSources(join(dir, 'crdshift.config.ts'))).toEqual([config, '']);
});
