import { expect, it } from 'vitest';
import { Census } from '../../src/lifecycle/doctor/census.js';
import { gadgetCrd } from './gadgets.js';

it("quotes a manager's version, which any writer can choose, in the command that doctor suggests", () => {
  const census = new Census(gadgetCrd('example.com', 'v1') as any, 'v1');
  const managedFields = [{ manager: 'a', apiVersion: 'example.com/v0; id' }];
  census.add({ metadata: { name: 'a', resourceVersion: '1', managedFields } });
  expect([...census.managers()][0]!.help).toContain("crdshift retire gadgets.example.com 'v0; id'");
});
