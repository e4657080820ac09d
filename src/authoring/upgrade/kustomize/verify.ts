// Has the real kustomize build each overlay before and after the change, and compares the results.
import { availableParallelism } from 'node:os';
import { withCleanup } from '../../../files/cleanup.js';
import { counted } from '../../../text/wording.js';
import type { ManifestConverter } from '../converter.js';
import type { Report } from '../report.js';
import type { SourceFile } from '../repository/source-file.js';
import { cannotRewrite } from './change.js';
import { build, findCommand, type Command } from './command.js';
import { compareBuilds } from './compare.js';
import { closureOf, transforms, type Kustomization } from './kustomization.js';
import { Stage } from './stage.js';
import { findUnfollowed } from './unfollowed.js';

export interface Verification {
  readonly converter: ManifestConverter;
  readonly report: Report;
  /** The new content of each file that changes. */
  readonly contents: ReadonlyMap<SourceFile, Buffer>;
  readonly leavesObjects: (kustomization: Kustomization) => boolean;
  readonly onProgress?: ((done: number, total: number) => void) | undefined;
}

/** With neither field, the builds agree. */
interface Outcome {
  readonly fault?: string | undefined;
  readonly unverified?: string;
}

/** Starting kustomize costs more than a small build, and a large build takes quadratic time. */
const MAX_BATCH_BYTES = 16 << 10;

/** The kustomizations that read one of these files, themselves or through what they include. */
export function affectedBy(all: readonly Kustomization[], contents: Verification['contents']): Kustomization[] {
  const readsOne = ({ files }: Kustomization): boolean => [...files].some((file) => contents.has(file));
  return all.filter((each) => !each.isComponent && closureOf(each).some(readsOne));
}

export async function verify(affected: readonly Kustomization[], verification: Verification): Promise<void> {
  const { converter, report, contents, onProgress } = verification;
  const refuseIfUnfollowed = (overlay: Kustomization, obstacle: string): void => {
    const setting = findUnfollowed(overlay, converter);
    if (!setting) return;
    const reason = `${setting} may no longer fit, and the build cannot be verified: ${obstacle}`;
    const help = 'make it build with kustomize alone, or take that setting out for this run and then adapt it by hand';
    report.add(overlay.settings.place, { problem: cannotRewrite(reason, help) });
  };
  // A base that only lists resources is covered by the overlays that include it.
  const included = new Set(affected.flatMap(({ bases }) => bases));
  const queue = affected.filter((each) => {
    const [obstacle] = closureOf(each).flatMap(({ obstacles }) => obstacles);
    if (obstacle) report.notes.add(`${each.source.path}: not verified: ${obstacle}`);
    if (obstacle) refuseIfUnfollowed(each, obstacle);
    return !obstacle && (transforms(each) || !included.has(each));
  });
  if (!queue.length) return;
  const command = await findCommand();
  if (!command) {
    report.notes.add(
      `Not verified: ${counted(queue.length, 'kustomization')}. Neither kustomize nor kubectl is on PATH.`,
    );
    for (const each of queue) refuseIfUnfollowed(each, 'neither kustomize nor kubectl is on PATH');
    return;
  }

  const stage = new Stage();
  const pending = inBatches(queue, verification).values();
  const outcomes = new Map<Kustomization, Outcome>();
  const work = async (): Promise<void> => {
    for (const batch of pending) {
      const together = await compare(batch, command, stage, verification);
      // Overlays can get in each other's way, so only a build of one alone counts against it.
      const isSettled = batch.length === 1 || !(together.fault ?? together.unverified);
      for (const each of batch) {
        outcomes.set(each, isSettled ? together : await compare([each], command, stage, verification));
      }
      onProgress?.(outcomes.size, queue.length);
    }
  };
  const compareAll = async (): Promise<void> => {
    stage.fill(queue, contents);
    await Promise.all(Array.from({ length: availableParallelism() }, work));
  };
  // The copies may hold the secrets of a generator.
  await withCleanup(compareAll, () => stage.remove());
  for (const each of queue) {
    const { fault, unverified } = outcomes.get(each) ?? {};
    const help = 'change what sets these fields so that a patch does it, and convert again';
    if (unverified) report.notes.add(`${each.source.path}: not verified: ${unverified}`);
    // A base need not build alone, and the overlays that include it have its settings too.
    if (unverified && !included.has(each)) refuseIfUnfollowed(each, unverified);
    if (fault) report.add(each.settings.place, { problem: cannotRewrite(stage.withRealPaths(fault), help) });
  }
  const verified = [...outcomes.values()].filter(({ unverified }) => !unverified).length;
  if (verified) report.notes.add(`Verified ${counted(verified, 'kustomization')} with ${command.join(' ')}.`);
}

function inBatches(overlays: readonly Kustomization[], { leavesObjects }: Verification): Kustomization[][] {
  const batches: Kustomization[][] = [];
  let room = 0;
  for (const overlay of overlays) {
    const files = closureOf(overlay).flatMap((each) => [...each.files]);
    const size = leavesObjects(overlay) ? Infinity : files.reduce((sum, { bytes }) => sum + bytes.length, 0);
    if (size > room) {
      batches.push([]);
      room = MAX_BATCH_BYTES;
    }
    batches.at(-1)?.push(overlay);
    room -= size;
  }
  return batches;
}

async function compare(
  overlays: readonly Kustomization[],
  command: Command,
  stage: Stage,
  { converter, leavesObjects }: Verification,
): Promise<Outcome> {
  const folders = overlays.map(({ folder }) => folder);
  const before = await build(command, stage.combine(folders));
  if (before instanceof Error) return { unverified: `it did not build before the change: ${before.message}` };
  const after = await build(command, stage.combine(folders.map((folder) => stage.pathOf(folder))));
  if (after instanceof Error) return { fault: `it would no longer build: ${after.message}` };
  return { fault: compareBuilds(before, after, converter, overlays.some(leavesObjects)) };
}
