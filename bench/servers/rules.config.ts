import { at, defineConversion, split } from 'crdshift';

const schedule = split(' ', { fields: ['minute', 'hour', 'dayOfMonth', 'month', 'dayOfWeek'], blank: '*' });

export default defineConversion({ crd: process.env.BENCH_CRD! }).between('v1', 'v2', at('spec.schedule', schedule));
