// Drafts what a config that already exists lacks.
import { readFile } from 'node:fs/promises';
import { basename } from 'node:path';
import { configsIn, loadConfig } from '../../config/load.js';
import { prepareConversions } from '../../config/prepare.js';
import { CrdshiftError } from '../../errors.js';
import type { Crd } from '../../schema/crd.js';
import { printConversion, printEdge } from './config-text.js';
import { printYamlConversion, printYamlEdge } from './config-yaml.js';
import type { DraftEdge } from './draft-step.js';
import { draftEdges } from './edges.js';

export function findConfigIn(dir: string): string | undefined {
  const found = configsIn(dir);
  if (found.length < 2) return found[0];
  const names = found.map((file) => basename(file));
  throw new CrdshiftError('invalid-config', `there are several configs: ${names.join(', ')}`, {
    where: dir,
    help: 'keep one of them, or choose another folder with --dir',
  });
}

/** The edges that are missing, and their text in the config's own language. */
export async function draftMissingEdges(
  crds: readonly Crd[],
  crdFile: string,
  configFile: string,
): Promise<{ edges: DraftEdge[]; text: string }> {
  const { conversions } = await prepareConversions(await loadConfig(configFile), { live: true });
  const isYaml = configFile.endsWith('.yaml');
  const drafts = crds.map((crd) => ({ crd, edges: draftEdges(crd, conversions.get(crd.metadata.name)?.edges) }));
  const lacking = drafts.filter(({ edges }) => edges.length);
  const moreEdges = lacking
    .filter(({ crd }) => conversions.has(crd.metadata.name))
    .flatMap(({ crd, edges }) => [
      `  ${isYaml ? '#' : '//'} ${crd.metadata.name}`,
      ...edges.map(isYaml ? printYamlEdge : printEdge),
    ]);
  const moreConversions = lacking
    .filter(({ crd }) => !conversions.has(crd.metadata.name))
    .map(({ crd, edges }) =>
      isYaml ? `---\n${printYamlConversion(crd, edges, crdFile)}` : printConversion(crd, edges, crdFile),
    );
  // The edges come first, since they continue the config's last document.
  const texts = [
    ...(isYaml ? continuing(await readFile(configFile, 'utf8'), moreEdges) : moreEdges),
    ...moreConversions,
  ];
  return { edges: drafts.flatMap(({ edges }) => edges), text: texts.join('\n') };
}

/** Fits printed edges to the end of a YAML config: on a line of their own, and indented as its last edges are. */
function continuing(config: string, edges: readonly string[]): string[] {
  const lastEdges = config.slice(config.lastIndexOf('\nbetween:') + 1);
  const margin = /^( *)-\s/m.exec(lastEdges)?.[1] ?? '  ';
  return [...(config.endsWith('\n') ? [] : ['']), ...edges.map((text) => text.replace(/^ {2}/gm, margin))];
}
