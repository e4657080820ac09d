import { rankOf, type Crd } from '../../schema/crd.js';

export function versionNamesOf(crd: Crd): string[] {
  return crd.spec.versions.map(({ name }) => name);
}

export function hasVersion(crd: Crd, version: string): boolean {
  return versionNamesOf(crd).includes(version);
}

export function withoutVersion(crd: Crd, version: string): Crd {
  return { ...crd, spec: { ...crd.spec, versions: crd.spec.versions.filter(({ name }) => name !== version) } };
}

export function storageOf(crd: Crd): string {
  return crd.spec.versions.find((version) => version.storage)!.name;
}

/** The versions, other than the storage version, that etcd may still hold. */
export function oldStoredOf(crd: Crd): string[] {
  return (crd.status?.storedVersions ?? []).filter((version) => version !== storageOf(crd));
}

/** The served versions. The storage version comes first, since reading it needs no conversion. */
export function servedOf(crd: Crd): string[] {
  const served = crd.spec.versions.filter((version) => version.served);
  return served.sort((a, b) => Number(!a.storage) - Number(!b.storage)).map((version) => version.name);
}

export function hasWebhook(crd: Crd): boolean {
  return crd.spec.conversion?.strategy === 'Webhook';
}

export function isOlder(version: string, than: string): boolean {
  return rankOf(version) < rankOf(than);
}
