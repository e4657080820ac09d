import type { Server } from 'node:net';
import { afterAll } from 'vitest';
import { runPod, runService, type Pod } from './stand-in.js';
import type { Cluster } from './support.js';

/** Loading the apiserver's OpenAPI is most of what a run of Helm costs. chart-objects.test.ts validates the objects. */
export const NO_VALIDATION = '--disable-openapi-validation';

/** Stands in for the kubelet and kube-proxy, for Deployments that have a Service of the same name. */
export function useWorkloads(cluster: Cluster) {
  const started: Pod[] = [];
  const proxies: Server[] = [];
  afterAll(async () => {
    for (const proxy of proxies) proxy.close();
    await Promise.all(started.map((pod) => pod.stop('SIGKILL')));
  });
  const get = async (path: string) => (await cluster.request('GET', path)).body;

  return (namespace: string, name: string) => {
    const pods: Pod[] = [];
    return {
      pods,
      /** Starts a pod of the Deployment as it is now. */
      async start(image?: string[]) {
        const { spec } = await get(`/apis/apps/v1/namespaces/${namespace}/deployments/${name}`);
        const pod = await runPod(cluster, namespace, spec.template.spec, image);
        pods.push(pod);
        started.push(pod);
        return pod;
      },
      /** Until this is called for a port of the Service, the apiserver cannot reach it. */
      async route(portName: 'webhook' | 'guard') {
        const { spec } = await get(`/api/v1/namespaces/${namespace}/services/${name}`);
        const { port, targetPort } = spec.ports.find((each) => each.name === portName);
        const targetPortOf = (pod: Pod) => (targetPort === 'guard' ? pod.guardPort : pod.port);
        proxies.push(await runService(spec.clusterIP, port, pods, targetPortOf));
      },
      stop: () => Promise.all(pods.map((pod) => pod.stop('SIGKILL'))),
    };
  };
}
