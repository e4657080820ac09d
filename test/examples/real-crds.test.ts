// The examples' configs, and the same conversions in YAML, on the CRDs and objects that their projects publish.
import { readdirSync, readFileSync } from 'node:fs';
import { beforeAll, describe, expect, test } from 'vitest';
import { loadConfig } from '../../src/config/load.js';
import { parseYamlDocuments } from '../../src/yaml/text.js';
import { runOn } from '../support/conversions.js';
import { corpusCrd, corpusObjects } from '../support/corpus.js';
import { fromRoot, hasShared, shared } from '../support/shared.js';

const configsOf = (example: string, name: string) => [`examples/${example}`, `test/rules/upstream/${name}.yaml`];

function useExample(config: string, name: string, adapt = (crd) => crd) {
  const example = {} as Awaited<ReturnType<typeof runOn>>;
  beforeAll(async () => {
    const [conversion] = await loadConfig(fromRoot(config));
    Object.assign(example, await runOn(adapt(corpusCrd(name)), conversion));
  });
  test('its valid published objects lose nothing', () => {
    const valid = corpusObjects(name).filter(({ object }) => example.validate(object).length === 0);
    expect(valid.length).toBeGreaterThanOrEqual(corpusObjects(name).length / 2);
    for (const { object } of valid) example.expectLossless(object);
  });
  return example;
}

test('the whole Certificate config is at most 20 lines', () => {
  const config = readFileSync(fromRoot('examples/certificate/crdshift.config.ts'), 'utf8');
  expect(config.trimEnd().split('\n').length).toBeLessThanOrEqual(20);
});

describe.skipIf(!hasShared).each(configsOf('certificate/crdshift.config.ts', 'cert-manager-certificate'))(
  '%s',
  (config) => {
    const certificate = useExample(config, 'cert-manager-certificate');

    const [organizations, uris, emails] = [['Example'], ['spiffe://a'], ['a@example.com']];
    const [subject, privateKey] = [{ countries: ['PT'] }, { rotationPolicy: 'Always' }];
    const sans = { uriSANs: uris, emailSANs: emails };
    const newSubject = { ...subject, organizations };

    test.each([
      ['rsa', 'pkcs1', 'RSA', 'PKCS1'],
      ['ecdsa', 'pkcs8', 'ECDSA', 'PKCS8'],
      ['Ed25519', 'other', 'Ed25519', 'other'],
    ])('follows the mapping between all versions, for %s', (keyAlgorithm, keyEncoding, algorithm, encoding) => {
      const oldKey = { privateKey, keySize: 256, keyAlgorithm, keyEncoding };
      const newKey = { privateKey: { ...privateKey, size: 256, algorithm, encoding } };
      const specs = Object.entries({
        v1alpha2: { subject, organization: organizations, ...oldKey, ...sans },
        v1alpha3: { subject: newSubject, ...oldKey, ...sans },
        v1beta1: { subject: newSubject, ...newKey, ...sans },
        v1: { subject: newSubject, ...newKey, uris, emailAddresses: emails },
      });
      for (const [from, spec] of specs) {
        for (const [to, expected] of specs) expect(certificate.view(from, to, { spec }).spec).toEqual(expected);
      }
    });

    test('unlike upstream, moves zero values and leaves no empty parents', () => {
      const [old, current] = [
        { keySize: 0, organization: [] },
        { privateKey: { size: 0 }, subject: { organizations: [] } },
      ];
      expect(certificate.view('v1alpha2', 'v1', { spec: old }).spec).toEqual(current);
      expect(certificate.view('v1', 'v1alpha2', { spec: current }).spec).toEqual(old);
      expect(certificate.view('v1alpha2', 'v1', { spec: {} }).spec).toEqual({});
    });

    const golden = shared('corpus/cert-manager-certificate/golden');
    const certificatesIn = (file) =>
      parseYamlDocuments(readFileSync(`${golden}/${file}`, 'utf8').replace(/(\dh)0m0s/g, '$1'))
        .flatMap((document: any) => document.items ?? document)
        .filter(({ kind }) => kind === 'Certificate');
    // Go's marks on what it writes.
    const unmarked = ({ status, metadata: { creationTimestamp: _null, ...metadata }, ...rest }) =>
      Object.keys(status ?? {}).length ? { ...rest, metadata, status } : { ...rest, metadata };

    test.each(hasShared ? readdirSync(golden).filter((file) => file.endsWith('.out.yaml')) : [])('gives %s', (file) => {
      const [name, version] = file.split('.');
      const converted = certificatesIn(`${name}.in.yaml`).map((object) => certificate.convert(object, version));
      expect(converted).not.toEqual([]);
      expect(converted.map(unmarked)).toEqual(certificatesIn(file).map(unmarked));
    });
  },
);

describe.skipIf(!hasShared).each(configsOf('placement/crdshift.config.ts', 'ocm-placement'))('%s', (config) => {
  const placement = useExample(config, 'ocm-placement');
  const builtIn = (name) => ({ scoreCoordinate: { type: 'BuiltIn', builtIn: name } });
  const specOf = (...configurations) => ({ prioritizerPolicy: { configurations } });

  test('name becomes scoreCoordinate, unless that is set, and nothing changes going down', () => {
    const spec = specOf({ name: 'Balance' }, { name: 'Balance', ...builtIn('Steady') }, { weight: 2 });
    const current = specOf(builtIn('Balance'), builtIn('Steady'), { weight: 2 });
    expect(placement.view('v1alpha1', 'v1beta1', { spec }).spec).toEqual(current);
    expect(placement.view('v1beta1', 'v1alpha1', { spec: current }).spec).toEqual(current);
  });
});

describe.skipIf(!hasShared).each(configsOf('koordinator/crdshift.config.yaml', 'koordinator-device'))(
  '%s',
  (config) => {
    const device = useExample(config, 'koordinator-device', (crd) => {
      const [only] = crd.spec.versions;
      return { ...crd, spec: { ...crd.spec, versions: [only, { ...only, name: 'v1alpha2', storage: false }] } };
    });
    const specOf = (resources) => ({ devices: [{ health: true, resources }] });

    test('the six keys are renamed, and no other', () => {
      const names = ['rdma', 'fpga', 'gpu', 'gpu-core', 'gpu-memory', 'gpu-memory-ratio'];
      const under = (prefix) => Object.fromEntries(names.map((name, index) => [`${prefix}/${name}`, index]));
      const other = { 'kubernetes.io/gpu-model': '1' };
      const spec = specOf({ ...under('kubernetes.io'), ...other });
      expect(device.view('v1alpha1', 'v1alpha2', { spec }).spec).toEqual(
        specOf({ ...under('koordinator.sh'), ...other }),
      );
    });

    test('of both spellings, the example keeps the new one, and upstream both', () => {
      const spec = specOf({ 'kubernetes.io/gpu': 1, 'koordinator.sh/gpu': 2 });
      expect(device.view('v1alpha1', 'v1alpha2', { spec }).spec).toEqual(
        config.startsWith('examples') ? specOf({ 'koordinator.sh/gpu': 2 }) : spec,
      );
    });
  },
);

// The tutorial's CRD has no v3, which stays a waypoint.
describe.skipIf(!hasShared).each(configsOf('cronjob/crdshift.config.ts', 'kubebuilder-cronjob'))('%s', (config) => {
  const cronJob = useExample(config, 'kubebuilder-cronjob');

  test('the schedule has five parts, and * is left out', () => {
    const [text, fields] = [
      { schedule: '*/5 * 1 * 0' },
      { schedule: { minute: '*/5', dayOfMonth: '1', dayOfWeek: '0' } },
    ];
    expect(cronJob.view('v1', 'v2', { spec: text }).spec).toEqual(fields);
    expect(cronJob.view('v2', 'v1', { spec: fields }).spec).toEqual(text);
    expect(() => cronJob.view('v1', 'v2', { spec: { schedule: '@hourly' } })).toThrow(/five fields|5 parts/);
  });
});
