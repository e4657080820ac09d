import { encodeReview, PROTOBUF } from '../test/support/protobuf.js';
import { convert, singles } from './compare.js';
import { drive } from './load.js';
import { bodyOf, cronJob, reviewOf, withoutManagedFields } from './objects.js';
import { crdshift, using, writeWorkFile, type Launch } from './process.js';
import type { Samples } from './samples.js';
import { CRD, CRD_FILE, SUBJECTS } from './subjects.js';

const objects = Array.from({ length: 100 }, (_, serial) => cronJob(serial, 10));

/** The CronJob with two more versions between its own. */
function threeHops(): Launch {
  const [v1, v2] = CRD.spec.versions;
  const versions = [v1, v2, ...['v1a', 'v1b'].map((name) => ({ ...v1, name, storage: false }))];
  const crd = writeWorkFile('hops.json', JSON.stringify({ ...CRD, spec: { ...CRD.spec, versions } }));
  const config = `import { at, defineConversion, split } from 'crdshift';
    const fields = ['minute', 'hour', 'dayOfMonth', 'month', 'dayOfWeek'];
    export default defineConversion({ crd: ${JSON.stringify(crd)} })
      .between('v1', 'v1a').between('v1a', 'v1b').between('v1b', 'v2', at('spec.schedule', split(' ', { fields, blank: '*' })));`;
  return crdshift(writeWorkFile('hops.config.ts', config));
}

/** The worst case: a function rewrites every variable in the pod template, so all of it is checked and rebuilt. */
function everyVariable(): Launch {
  const config = `import { at, defineConversion, split } from 'crdshift';
    const fields = ['minute', 'hour', 'dayOfMonth', 'month', 'dayOfWeek'];
    const recase = { forward: (name) => name.toLowerCase(), backward: (name) => name.toUpperCase() };
    export default defineConversion({ crd: ${JSON.stringify(CRD_FILE)} }).between('v1', 'v2',
      at('spec.schedule', split(' ', { fields, blank: '*' })),
      at('spec.jobTemplate.spec.template.spec.containers[].env[].name', recase));`;
  return crdshift(writeWorkFile('variables.config.ts', config));
}

/** Other ways for one 10 kB object. The peer has only the first two. */
export async function measureVariants(samples: Samples, rounds: number): Promise<void> {
  // An explicit "*" is lost in v1's string, and so is saved in the remainder.
  const withRemainder = await using(SUBJECTS.rules, async (subject) => {
    const rich = await convert(subject, objects, 'v2');
    for (const { spec } of rich) spec.schedule.month = '*';
    return convert(subject, rich, 'v1');
  });
  const { peer, rules } = SUBJECTS;
  const variants: [string, Record<string, Launch>, Buffer[], string?][] = [
    ['As it is', { peer, rules }, singles(10)],
    ['Without managedFields', { peer, rules }, objects.map((object) => bodyOf([withoutManagedFields(object)]))],
    ['Restoring a remainder', { rules }, withRemainder.map((object) => bodyOf([object]))],
    ['Three hops', { rules: threeHops() }, singles(10)],
    ['Renaming all 48 variables of its template', { rules: everyVariable() }, singles(10)],
    ['Protobuf', { rules }, objects.map((object) => encodeReview(reviewOf([object]))), PROTOBUF],
  ];
  for (let round = 0; round < rounds; round++) {
    for (const [row, launches, bodies, type] of variants) {
      for (const [name, launch] of Object.entries(launches)) {
        await using(launch, async (subject) => {
          const load = { calls: name === 'peer' ? 1000 : 5000, connections: 4, type };
          await drive(subject, bodies, load);
          samples.add(`${row}: CPU, ms`, name, (await drive(subject, bodies, load)).cpu);
        });
      }
    }
  }
}
