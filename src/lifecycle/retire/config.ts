import { loadConfig } from '../../config/load.js';
import { prepareConversions } from '../../config/prepare.js';
import type { Conversion } from '../../convert/define.js';
import { CrdshiftError } from '../../errors.js';
import type { Crd } from '../../schema/crd.js';

/** The config's conversion for a CRD of the cluster. */
export async function loadConversionOf({ metadata: { name } }: Crd, file: string | undefined): Promise<Conversion> {
  const { conversions } = await prepareConversions(await loadConfig(file), { live: true });
  const conversion = conversions.get(name);
  if (conversion) return conversion;
  throw new CrdshiftError('invalid-config', `the config has no conversion for ${name}`, {
    where: file,
    help: `pass --config with the one that the webhook runs; this one is for ${[...conversions.keys()].join(', ')}`,
  });
}
