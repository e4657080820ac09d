import { once } from 'node:events';
import { connect, createServer } from 'node:net';

/** Stands in for kube-proxy: hands each connection to a Service's address to the next pod that is in service. */
export async function runService<Pod extends { port: number; inService: boolean }>(
  address: string,
  port: number,
  pods: Pod[],
  targetPortOf = (pod: Pod) => pod.port,
) {
  let turn = 0;
  const server = createServer({ noDelay: true }, (caller) => {
    const endpoints = pods.filter((pod) => pod.inService);
    if (endpoints.length === 0) return void caller.destroy();
    const callee = connect({
      host: '127.0.0.1',
      port: targetPortOf(endpoints[turn++ % endpoints.length]!),
      noDelay: true,
    });
    caller.on('error', () => callee.destroy()).pipe(callee);
    callee.on('error', () => caller.destroy()).pipe(caller);
  });
  await once(server.listen(port, address), 'listening');
  return server;
}
