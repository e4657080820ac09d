import { added, defineConversion, move } from 'crdshift';
import type { CronJob } from './cronjob.types.js';

const FIELDS = ['minute', 'hour', 'dayOfMonth', 'month', 'dayOfWeek'] as const;
type Schedule = Partial<Record<(typeof FIELDS)[number], string>>;

function parseSchedule(text: string): Schedule {
  const parts = text.split(' ');
  if (parts.length !== 5)
    throw new Error(`spec.schedule needs five fields with one space between, not ${parts.length}`);
  return Object.fromEntries(FIELDS.map((field, index) => [field, parts[index] === '*' ? undefined : parts[index]]));
}

function printSchedule(schedule: Schedule): string {
  return FIELDS.map((field) => schedule[field] ?? '*').join(' ');
}

// Server-side apply sends fragments, so any field may be absent, and must then stay so.
export default defineConversion<CronJob>({
  crd: './crd.yaml',
  // v1's schema allows any text, so `crdshift check` is told what a schedule looks like.
  samples: { v1: { 'spec.schedule': ['* * * * *', '30 2 * * *', '*/5 0-6 1,15 JAN MON-FRI'] } },
})
  .between('v1', 'v2', {
    description: '`spec.schedule` becomes one field for each part of the cron text. A `*` is left out.',
    forward: ({ spec, ...job }) => ({
      ...job,
      spec: spec && { ...spec, schedule: spec.schedule === undefined ? undefined : parseSchedule(spec.schedule) },
    }),
    backward: ({ spec, ...job }) => ({
      ...job,
      spec: spec && { ...spec, schedule: spec.schedule && printSchedule(spec.schedule) },
    }),
  })
  .between(
    'v2',
    'v3',
    move('spec.suspend', 'spec.policy.paused'),
    move('spec.startingDeadlineSeconds', 'spec.policy.deadlineSeconds'),
    added('spec.timeZone'),
  );
