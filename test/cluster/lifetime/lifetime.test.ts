import { expect, test } from 'vitest';
import { SCALE, SEED } from '../../support/property.js';
import { describeCluster, useCluster } from '../support.js';
import { Api } from './api.js';
import { eventsOf } from './events.js';
import { Lifetime } from './lifetime.js';
import { faultsOf, summaryOf } from './report.js';

/** A long run has two lifetimes side by side. */
const LIFETIMES = SCALE > 1 ? [1, 2] : [1];
/** In each lifetime, at the start and after each of its 11 events. */
const WRITES = SCALE > 1 ? Math.ceil(20 * SCALE) : 12;

describeCluster('no value is lost without a word', () => {
  const cluster = useCluster();

  test.concurrent.for(LIFETIMES)('in lifetime %i of a CRD', { timeout: 600_000 * SCALE }, async (index, { expect }) => {
    const life = new Lifetime(cluster, new Api(`life${index}.example.com`), SEED * 2 + index);
    const rerun = `CRDSHIFT_SEED=${SEED} CRDSHIFT_FUZZ=${SCALE}, lifetime ${index}`;
    try {
      await life.installation.install();
      await life.writeAtRandom(WRITES);
      for (const event of eventsOf(life.random)) {
        await event(life);
        await life.writeAtRandom(WRITES);
      }
    } catch (cause) {
      throw new Error(`${rerun} stopped after: ${life.events.join('; ')}\n${faultsOf(life)}`, { cause });
    } finally {
      await life.installation.stop();
      if (SCALE > 1 || faultsOf(life)) console.log(rerun, summaryOf(life));
    }
    if (faultsOf(life)) expect.fail(`${rerun}\n${faultsOf(life)}`);
    const { operations, writes } = summaryOf(life);
    const refused = Object.entries(writes).filter(([outcome]) => outcome.includes('refused'));
    expect(refused.reduce((sum, [, count]) => sum + count, 0)).toBeLessThan(operations / 5);
  });

  test.concurrent('but the ledger finds losses without the remainder', async () => {
    const life = new Lifetime(cluster, new Api('lossy.example.com', false), SEED);
    try {
      await life.installation.install();
      await life.writeAtRandom(20);
    } finally {
      await life.installation.stop();
    }
    expect(faultsOf(life)).toMatch(/lost: spec\..* is neither shown nor carried/);
  });
});
