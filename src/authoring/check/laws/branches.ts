// Warns where server-side apply can send a field without the one that a `when` reads to decide what becomes of it.
import { formatPath, type PathPattern } from '../../../json/path.js';
import { inLine, isScalar, shapeAt } from '../../../schema/places.js';
import type { Shape } from '../../../schema/shape.js';
import type { FieldRead, Route } from '../../instrumented.js';
import type { Remark } from '../finding.js';

export function findUnsteadyBranches({ from, direct }: Route): Remark[] {
  const findings = new Map<string, Remark>();
  for (const { rule, here, runs, conditions } of direct?.rules ?? []) {
    if (!runs || !rule.changesData || !here) continue;
    for (const { step, reads } of conditions) {
      const apart = reads.find((read) => !comesWith(read, here, from.shape));
      if (!apart || findings.has(step)) continue;
      findings.set(step, {
        severity: 'warning',
        code: 'fragment',
        rule,
        field: formatPath(here),
        message: `${step} reads ${formatPath(apart.path)}, which a fragment may lack, and it then takes another branch than its whole object`,
        help: 'this matters if two managers apply these fields; x-kubernetes-map-type: atomic on their parent keeps them together',
      });
    }
  }
  return [...findings.values()];
}

/** Whether every fragment that has `field` also has what the condition reads, as far as the whole object has it. */
function comesWith({ path, isPresenceOnly }: FieldRead, field: PathPattern, root: Shape): boolean {
  const holdsField = (parent: PathPattern): boolean => parent.length <= field.length && inLine(parent, field);
  if (isPresenceOnly && holdsField(path)) return true;
  return path.some((_, index) => {
    const parent = path.slice(0, index + 1);
    const shape = shapeAt(root, parent);
    if (!shape) return false;
    // An item of a list-map always comes with its keys.
    const isKey = shape.listKeys?.includes(path[index + 2] as string) && parent.length < field.length;
    return (shape.atomic || isScalar(shape) || isKey) && holdsField(parent);
  });
}
