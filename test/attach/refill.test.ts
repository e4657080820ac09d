import { describe, expect, it } from 'vitest';
import { EMPTY_RECORD, withUnknownConfig } from '../../src/attach/record.js';
import { decideRefill, type ReplicaView } from '../../src/attach/refill.js';
import { runs } from '../support/property.js';
import { Random } from '../support/random.js';
import { Simulation } from './simulation.js';

function forEachSeed(count: number, test: (random: Random, label: string) => void): void {
  const { seed, numRuns } = runs(count);
  for (let run = 0; run < numRuns; run++) test(new Random(seed * 1_000_003 + run), `seed ${seed}, run ${run}`);
}

/** Starts, stops and kills replicas of these configs at random, and takes the apiserver away. */
function disturb(simulation: Simulation, random: Random, configs: string[], leaseShare: number): void {
  for (let event = 0; event < 14; event++) {
    const roll = random.next();
    if (roll < 0.45 || simulation.replicas.length === 0) {
      simulation.start(random.pick(configs), random.chance(leaseShare));
    } else if (roll < 0.7) {
      simulation.stop(random.pick(simulation.replicas));
    } else if (roll < 0.85) {
      simulation.kill(random.pick(simulation.replicas));
    } else {
      simulation.isApiServerUp = false;
      simulation.run(random.pick([1, 10, 120]));
      simulation.isApiServerUp = true;
    }
    simulation.run(random.pick([0.1, 0.5, 2, 6, 40]));
  }
}

describe.each([
  ['every replica has the Lease', 1],
  ['some replicas have the Lease', 0.6],
  ['no replica has the Lease', 0],
])('when %s', (_title, leaseShare) => {
  it('a refill comes only when another config has served and gone, and the cache ends up clean', () => {
    let refills = 0;
    forEachSeed(150, (random, label) => {
      const simulation = new Simulation(random);
      disturb(simulation, random, ['a', 'b', 'c'], leaseShare);
      simulation.start('a', random.chance(leaseShare));
      for (const replica of simulation.replicas) if (replica.config !== 'a') simulation.kill(replica);
      simulation.run(45);

      expect([...simulation.cache], label).toEqual(['a']);
      for (const refill of simulation.refills)
        expect(refill, label).toMatchObject({ wasNeeded: true, othersServing: [] });
      const settled = simulation.record;
      simulation.run(60);
      expect(simulation.record, label).toBe(settled);
      refills += simulation.refills.length;
    });
    expect(refills).toBeGreaterThan(0);
  });

  it('restarts, kills and outages cause no write after the first', () => {
    forEachSeed(50, (random, label) => {
      const simulation = new Simulation(random);
      disturb(simulation, random, ['a'], leaseShare);
      simulation.start('a', random.chance(leaseShare));
      simulation.run(60);
      expect([simulation.refills, simulation.record.revision], label).toEqual([[], 1]);
    });
  });

  it('one refill follows within 30 simulated seconds of the last clean exit, however long both configs served', () => {
    forEachSeed(50, (random, label) => {
      const simulation = new Simulation(random);
      for (const config of ['old', 'old', 'new', 'new', 'new']) {
        simulation.start(config, random.chance(leaseShare));
        simulation.run(1 + random.below(5));
      }
      for (const replica of simulation.replicas.filter(({ config }) => config === 'old')) {
        simulation.run(random.below(90));
        simulation.stop(replica);
      }
      expect(simulation.refills, label).toEqual([]);
      simulation.run(30);
      expect(simulation.refills, label).toHaveLength(1);
      simulation.run(90);
      expect(simulation.refills, label).toHaveLength(1);
    });
  });

  it('a replica that keeps no record is given time to go, and is followed by one refill', () => {
    forEachSeed(20, (random, label) => {
      const simulation = new Simulation(random);
      simulation.record = withUnknownConfig(simulation.record);
      simulation.start('a', random.chance(leaseShare));
      simulation.run(10);
      simulation.start('a', random.chance(leaseShare));
      simulation.run(18);
      expect(simulation.refills, label).toEqual([]);
      simulation.run(90);
      expect(simulation.refills, label).toHaveLength(1);
    });
  });
});

it('a refill waits for a ready replica, and for a replica with no Lease to have had time to object', () => {
  const cached = ['old', 'new'].map((id) => ({ id, lease: 'uid' }));
  const due: ReplicaView = {
    fingerprint: 'new',
    id: 'new',
    record: { ...EMPTY_RECORD, served: ['old', 'new'], cached },
    unchangedFor: 2000,
    phase: 'ready',
    lease: 'uid',
    announced: ['new'],
  };
  expect(decideRefill(due).action).toBe('refill');
  expect(decideRefill({ ...due, unchangedFor: 1000 }).action).toBe('wait');
  expect(decideRefill({ ...due, phase: 'unready' }).action).toBe('wait');
  expect(decideRefill({ ...due, announced: undefined }).action).toBe('wait');
});
