/** Settings for fast-check. CRDSHIFT_FUZZ=100 makes every property run 100 times as long, and CRDSHIFT_SEED moves it. */
export const SCALE = Number(process.env.CRDSHIFT_FUZZ ?? 1);
export const SEED = Number(process.env.CRDSHIFT_SEED ?? 1);

export const runs = (count: number) => ({ seed: SEED, numRuns: Math.ceil(count * SCALE) });
