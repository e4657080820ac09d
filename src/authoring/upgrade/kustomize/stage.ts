import { mkdirSync, mkdtempSync, realpathSync, rmSync, symlinkSync, writeFileSync } from 'node:fs';
import { tmpdir } from 'node:os';
import { dirname, join, parse, relative } from 'node:path';
import type { SourceFile } from '../repository/source-file.js';
import { closureOf, type Kustomization } from './kustomization.js';

/** A private temporary folder in which kustomize can build the new files before any is written. */
export class Stage {
  readonly #root: string = realpathSync(mkdtempSync(join(tmpdir(), 'crdshift-')));

  /** Copies all that these kustomizations read, with the new content where there is one. */
  fill(overlays: readonly Kustomization[], contents: ReadonlyMap<SourceFile, Buffer>): void {
    const parts = [...new Set(overlays.flatMap(closureOf))];
    for (const file of new Set(parts.flatMap(({ files }) => [...files]))) {
      writeFileSync(withParent(this.pathOf(file.real)), contents.get(file) ?? file.bytes);
    }
    for (const [link, target] of new Map(parts.flatMap(({ links }) => [...links]))) {
      symlinkSync(this.pathOf(target), withParent(this.pathOf(link)));
    }
  }

  pathOf(real: string): string {
    return join(this.#root, 'files', relative(parse(real).root, real));
  }

  /** A message with the real paths in place of the copies. */
  withRealPaths(message: string): string {
    return message.replaceAll(join(this.#root, 'files'), '');
  }

  /** One folder that builds all of these. Each gets a name suffix, so that their objects do not collide. */
  combine(folders: readonly string[]): string {
    if (folders.length === 1) return folders[0]!;
    const top = mkdtempSync(join(this.#root, 'batch-'));
    const write = (folder: string, settings: object): void =>
      writeFileSync(withParent(join(folder, 'kustomization.yaml')), JSON.stringify(settings));
    const resources = folders.map((folder, index) => {
      const name = `part${index}`;
      write(join(top, name), { resources: [relative(join(top, name), folder)], nameSuffix: `-${name}` });
      return name;
    });
    write(top, { resources });
    return top;
  }

  remove(): void {
    rmSync(this.#root, { recursive: true, force: true });
  }
}

function withParent(path: string): string {
  mkdirSync(dirname(path), { recursive: true });
  return path;
}
