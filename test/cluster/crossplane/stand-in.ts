// Does to XRDs, CRDs and claims what Crossplane's controllers do.
import { setTimeout as sleep } from 'node:timers/promises';
import { generatedCrdsOf } from '../../support/xrds.js';
import { crdPath, CRDS_PATH } from '../../../src/kube/names.js';
import { APPLY, type Cluster } from '../support.js';

export const XRDS = '/apis/apiextensions.crossplane.io/v1/compositeresourcedefinitions';
export const COMPOSITIONS = '/apis/apiextensions.crossplane.io/v1/compositions';

const OPEN = { type: 'object', 'x-kubernetes-preserve-unknown-fields': true };
const XRD_SPEC = {
  ...OPEN,
  properties: {
    scope: { type: 'string', default: 'LegacyCluster' },
    defaultCompositionUpdatePolicy: { type: 'string', default: 'Automatic' },
    defaultCompositeDeletePolicy: { type: 'string', default: 'Background' },
    // An XRD cannot say strategy None.
    conversion: { ...OPEN, properties: { strategy: { type: 'string', enum: ['Webhook'] } } },
  },
};

function crdOf(kind: string, spec: object) {
  const plural = `${kind.toLowerCase()}s`;
  const schema = { openAPIV3Schema: { type: 'object', properties: { spec } } };
  return {
    apiVersion: 'apiextensions.k8s.io/v1',
    kind: 'CustomResourceDefinition',
    metadata: { name: `${plural}.apiextensions.crossplane.io` },
    spec: {
      group: 'apiextensions.crossplane.io',
      scope: 'Cluster',
      names: { kind, plural },
      versions: [{ name: 'v1', served: true, storage: true, schema }],
    },
  };
}

/** The client-side syncer patches, so it deletes nothing, and it undoes each change to a composite. */
export async function startCrossplane(cluster: Cluster, { clientSide = false } = {}) {
  await cluster.installCrd(crdOf('CompositeResourceDefinition', XRD_SPEC));
  await cluster.installCrd(crdOf('Composition', OPEN));
  /** By object, the resourceVersions at its last reconciliation. */
  const reconciled = new Map<string, string>();
  const state = { isPaused: false, isStopped: false };

  /** Each CRD is replaced whole whenever it or its XRD has changed. */
  async function writeCrds(xrd: any) {
    for (const crd of generatedCrdsOf(xrd)) {
      const { name } = crd.metadata;
      const { code, body } = await cluster.request('GET', crdPath(name));
      const { resourceVersion } = body.metadata;
      if (reconciled.get(name) === `${xrd.metadata.resourceVersion} ${resourceVersion}`) continue;
      const whole = { ...crd, metadata: { ...crd.metadata, resourceVersion } };
      const reply = await (code === 404
        ? cluster.request('POST', `${CRDS_PATH}?fieldManager=crossplane`, crd)
        : cluster.request('PUT', `${crdPath(name)}?fieldManager=crossplane`, whole));
      if (reply.code < 300) reconciled.set(name, `${xrd.metadata.resourceVersion} ${resourceVersion}`);
    }
  }

  /** Applies each claim's spec and annotations to a composite of the same name, in the referenceable version. */
  async function syncClaims({ spec: { group, names, claimNames, versions } }: any) {
    const apiVersion = `${group}/${versions.find((version: any) => version.referenceable).name}`;
    const { body } = await cluster.request('GET', `/apis/${apiVersion}/${claimNames.plural}`);
    for (const { metadata, spec } of body?.items ?? []) {
      const { name, namespace, uid, resourceVersion, annotations = {} } = metadata;
      const path = `/apis/${apiVersion}/${names.plural}/${name}`;
      const claimRef = { apiVersion, kind: claimNames.kind, namespace, name };
      const bound = (await cluster.request('GET', path)).body?.spec?.claimRef;
      // Crossplane takes a composite whose claimRef names another version for someone else's.
      if (bound && bound.apiVersion !== apiVersion) continue;
      if (!clientSide && reconciled.get(uid) === `${apiVersion} ${resourceVersion}`) continue;

      const { compositeDeletePolicy: _a, resourceRef: _b, writeConnectionSecretToRef: _c, ...shared } = spec;
      const copied = Object.entries(annotations).filter(([key]) => !key.includes('kubernetes.io/'));
      const composite = {
        apiVersion,
        kind: names.kind,
        metadata: { name, annotations: Object.fromEntries(copied) },
        spec: { ...shared, claimRef },
      };
      if (clientSide) {
        if (bound) await cluster.request('PATCH', `${path}?fieldManager=crossplane`, composite);
        else await cluster.request('POST', `/apis/${apiVersion}/${names.plural}?fieldManager=crossplane`, composite);
        continue;
      }
      const query = '?force=true&fieldManager=apiextensions.crossplane.io/claim';
      const { code } = await cluster.request('PATCH', path + query, composite, APPLY);
      if (code < 300) reconciled.set(uid, `${apiVersion} ${resourceVersion}`);
    }
  }

  async function reconcile() {
    for (const xrd of (await cluster.request('GET', XRDS)).body.items) {
      await writeCrds(xrd);
      if (xrd.spec.claimNames) await syncClaims(xrd);
    }
  }

  const running = (async () => {
    for (; !state.isStopped; await sleep(100)) {
      if (!state.isPaused) await reconcile();
    }
  })();

  return {
    reconcile,
    async pause(isPaused: boolean) {
      state.isPaused = isPaused;
    },
    /** Crossplane's watches of a version end only with its process. This keeps none open. */
    async restart() {
      reconciled.clear();
    },
    stop() {
      state.isStopped = true;
      return running;
    },
  };
}
