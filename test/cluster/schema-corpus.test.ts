import { request } from 'node:https';
import { buffer } from 'node:stream/consumers';
import { beforeAll, describe, expect, test } from 'vitest';
import { crdPath, CRDS_PATH } from '../../src/kube/names.js';
import { decodeCrds } from '../../src/wire/crd.js';
import { corpusCrd, corpusNames, corpusObjects } from '../support/corpus.js';
import { hasShared } from '../support/shared.js';
import { compare } from './schema-judge.js';
import { RELEASE, useCluster } from './support.js';

/** With no webhook to call, each version is served as it is, and stored in one that prunes nothing. */
function servedAlone(name: string): any {
  const { metadata, spec, ...crd } = corpusCrd(name);
  const schema = { openAPIV3Schema: { type: 'object', 'x-kubernetes-preserve-unknown-fields': true } };
  const versions = [
    ...spec.versions.map((version) => ({ ...version, served: true, storage: false, subresources: undefined })),
    { name: 'v99', served: false, storage: true, schema },
  ];
  return { ...crd, metadata: approved(metadata), spec: { ...spec, versions, conversion: undefined } };
}

const approved = ({ name }: { name: string }) => ({
  name,
  annotations: { 'api-approved.kubernetes.io': 'unapproved' },
});

describe.skipIf(RELEASE < 34 || !hasShared)('the corpus, in the apiserver (from 1.34)', () => {
  const cluster = useCluster();
  beforeAll(() => Promise.all(corpusNames.map((name) => cluster.installCrd(servedAlone(name)))));

  const asProtobuf = (path: string) => {
    const { url, ca, token } = cluster.plane;
    const accept = 'application/vnd.kubernetes.protobuf';
    const headers = { authorization: `Bearer ${token}`, accept };
    return new Promise<Buffer>((resolve, reject) =>
      request(url + path, { ca, headers }, (reply) => resolve(buffer(reply)))
        .on('error', reject)
        .end(),
    );
  };

  test('every object gets the same verdict, and is stored the same', async () => {
    const cases = corpusNames.flatMap((name) =>
      corpusObjects(name).map(({ object }) =>
        compare(cluster, servedAlone(name), { ...object, metadata: { name: 'a' } }),
      ),
    );
    const results = await Promise.all(cases);
    console.info(`${results.length} objects, ${results.filter(({ valid }) => valid).length} valid.`);
    expect(results.flatMap(({ difference }) => difference?.slice(0, 1500) ?? [])).toEqual([]);
    expect(results.filter(({ valid }) => valid).length).toBeGreaterThan(results.length / 2);
  });

  test('every CRD reads the same as protobuf and as JSON, alone and in a list', async () => {
    const webhook = {
      conversionReviewVersions: ['v1'],
      clientConfig: { service: { namespace: 'a', name: 'b', path: '/convert' } },
    };
    const crds = [];
    for (const name of corpusNames) {
      // Back to its own versions, with their subresources and columns.
      const { metadata, spec } = corpusCrd(name);
      const versions = [...spec.versions, { ...servedAlone(name).spec.versions.at(-1), storage: false }];
      const patch = { spec: { versions, conversion: { strategy: 'Webhook', webhook } } };
      expect((await cluster.request('PATCH', crdPath(metadata.name), patch)).code).toBe(200);
    }
    for (const { metadata } of corpusNames.map(corpusCrd)) {
      const { body } = await cluster.request('GET', crdPath(metadata.name));
      expect(decodeCrds(await asProtobuf(crdPath(metadata.name)))).toEqual([body]);
      crds.push(body);
    }
    crds.sort((a, b) => (a.metadata.name < b.metadata.name ? -1 : 1));
    expect(decodeCrds(await asProtobuf(CRDS_PATH))).toEqual(crds);
  });
});
