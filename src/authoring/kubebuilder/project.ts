// What `init --kubebuilder` writes.
import { join } from 'node:path';
import { readOwnFile } from '../../own-files.js';
import type { Crd } from '../../schema/crd.js';
import { printYamlConfig } from '../init/config-yaml.js';
import {
  crdFileFrom,
  draftsOf,
  EDITOR_SCHEMA,
  printTypeScriptFiles,
  projectOf,
  stemOf,
  type Project,
} from '../init/project.js';
import type { Component } from './component.js';
import { printEnvtestHelper } from './envtest.js';
import { printGuard } from './guard.js';
import { printKustomization, REFERENCES } from './kustomization.js';
import { printRbac } from './rbac.js';
import type { Scaffold } from './scaffold.js';
import { printWorkload } from './workload.js';

export const CRD_FOLDER = 'config/crd/bases';
/** The config is in here too, since kustomize reads no file outside a component. */
export const COMPONENT_FOLDER = 'config/crdshift';
export const ENVTEST_FILE = 'test/crdshift/envtest.go';

export function draftKubebuilderProject(
  found: readonly Crd[],
  crdPath: string,
  { root, certificate }: Scaffold,
  language: 'yaml' | 'ts',
): Project {
  const drafts = draftsOf(found);
  const crds = [...drafts.keys()];
  const crdFile = crdFileFrom(join(root, COMPONENT_FOLDER), crdPath);
  const component: Component = {
    crds: crds.map(({ metadata }) => metadata.name),
    instance: stemOf(crds),
    configFile: `crdshift.config.${language}`,
    certificate,
  };
  const config =
    language === 'ts'
      ? printTypeScriptFiles(found, drafts, crdFile)
      : {
          [component.configFile]: printYamlConfig(drafts, crdFile, './config.schema.json'),
          // A copy, so that the config names no path of one person's machine.
          'config.schema.json': readOwnFile(EDITOR_SCHEMA),
        };
  const files = Object.entries({
    ...config,
    'kustomization.yaml': printKustomization(component),
    'kustomizeconfig.yaml': REFERENCES,
    'workload.yaml': printWorkload(component),
    'rbac.yaml': printRbac(component),
    'guard.yaml': printGuard(component),
  });
  return projectOf(drafts, {
    ...Object.fromEntries(files.map(([name, text]) => [`${COMPONENT_FOLDER}/${name}`, text])),
    [ENVTEST_FILE]: printEnvtestHelper(component.crds, `${COMPONENT_FOLDER}/${component.configFile}`),
  });
}
