import { expect, it } from 'vitest';
import { MetadataStats } from '../../src/lifecycle/doctor/metadata-stats.js';
import { gadgetCrd } from './gadgets.js';

it("quotes a manager's version, which any writer can choose, in the command that doctor suggests", () => {
  const stats = new MetadataStats(gadgetCrd('example.com', 'v1') as any, 'v1');
  const managedFields = [{ manager: 'a', apiVersion: 'example.com/v0; id' }];
  stats.add({ metadata: { name: 'a', resourceVersion: '1', managedFields } });
  expect([...stats.managers()][0]!.help).toContain("crdshift retire gadgets.example.com 'v0; id'");
});

it("advises no retirement of Crossplane's own API, and a new storage version before that of another", () => {
  const helpFor = (group: string) => {
    const crd: any = gadgetCrd(group, 'v1');
    const versions = crd.spec.versions.map((version) => ({ ...version, deprecated: version.storage }));
    const stats = new MetadataStats({ ...crd, spec: { ...crd.spec, versions } }, 'v1');
    const managedFields = [{ manager: 'crdshift', apiVersion: `${group}/v1` }];
    stats.add({ metadata: { name: 'a', resourceVersion: '1', managedFields } });
    return [...stats.managers()].map(({ help }) => help);
  };
  expect(helpFor('apiextensions.crossplane.io')).toEqual([]);
  expect(helpFor('example.com')).toEqual([expect.stringContaining('move them and the storage to a newer version')]);
});
