import { expect, it } from 'vitest';
import { MetadataStats } from '../../src/lifecycle/doctor/metadata-stats.js';
import { gadgetCrd } from './gadgets.js';

it("quotes a manager's version, which any writer can choose, in the command that doctor suggests", () => {
  const stats = new MetadataStats(gadgetCrd('example.com', 'v1') as any, 'v1');
  const managedFields = [{ manager: 'a', apiVersion: 'example.com/v0; id' }];
  stats.add({ metadata: { name: 'a', resourceVersion: '1', managedFields } });
  expect([...stats.managers()][0]!.help).toContain("crdshift retire gadgets.example.com 'v0; id'");
});
