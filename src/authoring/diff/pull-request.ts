import { relative } from 'node:path';
import type { Annotation } from '../annotations.js';
import { CrdLocations } from './locations.js';
import { detailsOf, headlineOf, type DiffReport } from './report.js';
import type { Files, Sides } from './sources.js';

/** The findings and the rollout plans, each at its line of the CRD's file, or else at the top of the config. */
export async function annotationsOf({ crds }: DiffReport, files: Files, after: Sides): Promise<Annotation[]> {
  const ofConfig = [...after.values()]
    .map(({ config }) => config?.conversion.options.crd)
    .filter((path) => typeof path === 'string');
  const locations = await CrdLocations.read(files.crds === undefined ? ofConfig : [files.crds]);
  const inConfig = files.config === undefined ? undefined : { file: relative('.', files.config), line: 1 };
  const fallback = inConfig ?? { file: relative('.', files.crds!), line: 1 };
  return crds.flatMap(({ crd, findings, rollout }): Annotation[] => {
    const annotations = findings.map((finding) => ({
      severity: finding.severity,
      code: finding.code,
      subject: crd,
      message: [headlineOf(finding), ...detailsOf(finding)].join('\n'),
      location:
        (['conversion', 'config-mismatch'].includes(finding.code) ? inConfig : locations.of(crd, finding)) ?? fallback,
    }));
    if (!rollout || rollout.steps.length < 2) return annotations;
    const message = rollout.steps.map((step, index) => `${index + 1}. ${step}`).join('\n');
    return [...annotations, { severity: 'note', code: 'rollout', subject: crd, message, location: fallback }];
  });
}
