// Finds the line of a finding, for a pull request.
import { relative } from 'node:path';
import { isMap, isSeq, LineCounter, type Document, type Node, type Scalar } from 'yaml';
import { XRD_KIND } from '../../crossplane/xrd.js';
import { findFiles } from '../../files/manifests.js';
import { readText } from '../../files/text.js';
import { addDocumentMarkers } from '../../files/documents.js';
import { valueAt, type FieldPath } from '../../json/field.js';
import { EACH_ITEM, parsePath } from '../../json/path.js';
import { get, isList, type Json } from '../../json/value.js';
import { readYaml } from '../../yaml/text.js';
import type { Location } from '../annotations.js';
import type { DiffFinding } from './finding.js';

interface CrdDocument {
  readonly file: string;
  readonly document: Document;
  readonly value: Json;
  readonly lines: LineCounter;
}

export class CrdLocations {
  readonly #documents = new Map<Json | undefined, CrdDocument>();

  /** `paths` are files and folders that have been read as CRDs before. */
  static async read(paths: Iterable<string>): Promise<CrdLocations> {
    const locations = new CrdLocations();
    for (const path of new Set(paths)) {
      for (const file of (await findFiles(path, /\.(ya?ml|json)$/i)).filter((each) => !each.endsWith('.pb'))) {
        const lines = new LineCounter();
        for (const { document, value } of readYaml(addDocumentMarkers(await readText(file)), { lineCounter: lines })) {
          if (!['CustomResourceDefinition', XRD_KIND].includes(get(value, 'kind') as string)) continue;
          locations.#documents.set(valueAt(value, ['metadata', 'name']), {
            file: relative('.', file),
            document,
            value,
            lines,
          });
        }
      }
    }
    return locations;
  }

  /** The line of the finding's field or, where that is gone, of the nearest parent. */
  of(crdName: string, { to, field }: DiffFinding): Location | undefined {
    const found = this.#documents.get(crdName);
    if (!found) return undefined;
    const versions = valueAt(found.value, ['spec', 'versions']);
    const index = isList(versions) ? versions.findIndex((version) => get(version, 'name') === to) : -1;
    const inSchema = (field ? parsePath(field) : []).flatMap((segment) => {
      if (typeof segment === 'string') return ['properties', segment];
      return segment === EACH_ITEM ? 'items' : 'additionalProperties';
    });
    const inVersion = inSchema.length > 0 ? ['schema', 'openAPIV3Schema', ...inSchema] : ['name'];
    const offset = offsetOf(found.document, index < 0 ? ['spec'] : ['spec', 'versions', index, ...inVersion]);
    return { file: found.file, line: found.lines.linePos(offset).line };
  }
}

/** Where the last key of the path that the document has begins. */
function offsetOf(document: Document, path: FieldPath): number {
  let node: unknown = document.contents;
  let offset = 0;
  for (const step of path) {
    const pair = isMap(node) ? node.items.find(({ key }) => (key as Scalar).value === step) : undefined;
    node = isSeq(node) ? node.items[step as number] : pair?.value;
    if (!node) break;
    offset = ((pair?.key ?? node) as Node).range?.[0] ?? offset;
  }
  return offset;
}
