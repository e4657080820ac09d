import { existsSync } from 'node:fs';
import { join, posix } from 'node:path';
import { CrdshiftError } from '../../errors.js';
import { readText } from '../../files/text.js';
import { get, isList } from '../../json/value.js';
import { parseYaml } from '../../yaml/text.js';

/** What the component has to know of a kubebuilder project. */
export interface Scaffold {
  readonly root: string;
  /** The kustomization that `make deploy` builds. */
  readonly file: string;
  /** If so, that kustomization has cert-manager inject its CA into every webhook configuration, and so into the guard. */
  readonly hasCertManager: boolean;
}

export async function readScaffold(root: string): Promise<Scaffold> {
  const file = join(root, 'config/default/kustomization.yaml');
  if (!existsSync(file)) {
    throw new CrdshiftError('bad-usage', 'this is not a kubebuilder project, since the file does not exist', {
      where: file,
      help: "run this in the project's root folder, or name that with --dir",
    });
  }
  const text = await readText(file);
  try {
    const resources = get(parseYaml(text), 'resources');
    if (!isList(resources)) {
      const help = "restore kubebuilder's list, which has ../crd and ../manager";
      throw new CrdshiftError('bad-usage', 'the kustomization has no list of resources', { help });
    }
    const folders = resources.filter((each) => typeof each === 'string');
    return { root, file, hasCertManager: folders.some((each) => posix.basename(each) === 'certmanager') };
  } catch (error) {
    throw error instanceof CrdshiftError ? error.within(file) : error;
  }
}
