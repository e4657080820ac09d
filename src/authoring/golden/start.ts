// The golden folder that `init` starts.
import { CompiledConversion } from '../../convert/compiled.js';
import { defineConversion } from '../../convert/define.js';
import type { PathPattern } from '../../json/path.js';
import type { Crd } from '../../schema/crd.js';
import { stringifyYaml } from '../../yaml/text.js';
import { focusOf } from '../check/trials.js';
import { makeExample } from '../example.js';
import { InstrumentedConversion } from '../instrumented.js';
import { shapeAt } from '../../schema/places.js';

const HEADER = `# Made up from the schema: put in real values, or add real manifests as NAME.in.yaml. Then run
# \`crdshift check --golden golden --update\`, and read the NAME.VERSION.out.yaml files that it writes.
`;

/** By path, one case for each CRD: an object of a served version, with the fields that the others change. */
export async function draftGoldenFolder(crds: readonly Crd[]): Promise<Map<string, string>> {
  const files = new Map<string, string>();
  for (const crd of crds.filter(({ spec }) => spec.versions.length > 1)) {
    const { compiled, routes, versions } = new InstrumentedConversion(
      new CompiledConversion(defineConversion({ crd }), crd),
    );
    const served = crd.spec.versions.filter((version) => version.served);
    // Users come from the version that is not stored.
    const from = versions.get((served.find(({ storage }) => !storage) ?? served[0] ?? crd.spec.versions[0]!).name)!;
    const fields = routes
      .filter((route) => route.from === from)
      .flatMap((route) => {
        const isGone = (path: PathPattern): boolean => shapeAt(route.to.shape, path) === undefined;
        // A field that the other version lacks says more than one with a new limit.
        return focusOf(route)
          .filter((path) => path[0] !== 'status' || isGone(path))
          .sort((a, b) => Number(isGone(b)) - Number(isGone(a)));
      });
    const statusLast = fields.toSorted((a, b) => Number(a[0] === 'status') - Number(b[0] === 'status'));
    const example = (await makeExample(compiled, from, statusLast)) ?? from.blank;
    const isShared = crds.some((other) => other !== crd && other.spec.names.kind === crd.spec.names.kind);
    const stem = isShared ? crd.metadata.name : crd.spec.names.kind.toLowerCase();
    files.set(`golden/${stem}.in.yaml`, HEADER + stringifyYaml(example));
  }
  return files;
}
