import { readdirSync, readFileSync } from 'node:fs';
import { expect, test } from 'vitest';
import { loadConfig } from '../../src/config/load.js';
import { readCrds } from '../../src/files/crds.js';
import { parseJson } from '../../src/json/text.js';
import { parseYaml } from '../../src/yaml/text.js';
import { exampleNames, fromRoot } from '../support/shared.js';
import { describeCluster, useCluster } from './support.js';
import { useWebhooks } from './webhook.js';

describeCluster('the examples, applied with kubectl', () => {
  const cluster = useCluster();
  const serve = useWebhooks(cluster);

  async function kubectl(...args) {
    const { code, stdout, stderr } = await cluster.kubectl(...args);
    expect(code, stderr).toBe(0);
    return stdout;
  }

  // Most of the time goes in waiting for a new CRD. The XRD's example has a test of its own.
  test.concurrent.each(exampleNames.filter((name) => name !== 'crossplane'))(
    '%s: a write through any version loses nothing',
    async (example) => {
      const folder = fromRoot(`examples/${example}`);
      const find = (pattern) => `${folder}/${readdirSync(folder).find((file) => pattern.test(file))}`;
      await kubectl('apply', '--dry-run=server', '-f', find(/^crds?\.yaml/));
      const crds = await readCrds(find(/^crds?\.yaml/));
      await serve(await loadConfig(find(/^crdshift\.config/)), crds);

      for (const file of readdirSync(`${folder}/objects`).map((name) => `${folder}/objects/${name}`)) {
        const written: any = parseYaml(readFileSync(file, 'utf8'));
        const created: any = parseJson(await kubectl('create', '-o=json', '-f', file));
        expect(created.spec ?? {}).toMatchObject(written.spec ?? {});

        const { group, scope, names, versions } = crds.find(({ spec }) => spec.names.kind === written.kind)!.spec;
        const pathIn = (apiVersion) =>
          `/apis/${apiVersion}${scope === 'Cluster' ? '' : '/namespaces/default'}/${names.plural}/${written.metadata.name}`;
        for (const { name } of versions) {
          const { body } = await cluster.request('GET', pathIn(`${group}/${name}`));
          body.metadata.labels = { through: name };
          const { code, text } = await cluster.request('PUT', pathIn(body.apiVersion), body);
          expect(code, text).toBe(200);
        }
        expect((await cluster.request('GET', pathIn(written.apiVersion))).body.spec).toEqual(created.spec);
        await cluster.request('DELETE', pathIn(written.apiVersion));
      }
    },
  );
});
