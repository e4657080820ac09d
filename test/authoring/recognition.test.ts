import { defineConversion } from 'crdshift';
import { expect, test } from 'vitest';
import { nearMiss } from '../../src/authoring/recognition.js';
import { prepareConversions } from '../../src/config/prepare.js';
import { crdOf } from '../support/schemas.js';

test.each([
  ['AcmeMachineTemplate', false],
  ['AcmeDataTemplateList', false],
  ['AcmeDataTemplat', true],
  ['AcmeDtaaTemplate', true],
  ['acmedatatemplates', true],
])('whether %s is a misspelt AcmeDataTemplate: %s', async (kind, isTypo) => {
  const crd = crdOf('AcmeDataTemplate', { v1: {}, v2: {} });
  const { compiled } = await prepareConversions(defineConversion({ crd }).between('v1', 'v2'));
  expect(nearMiss({ apiVersion: 'example.com/v1', kind }, compiled) !== undefined).toBe(isTypo);
});
