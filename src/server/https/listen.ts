import { once } from 'node:events';
import type { AddressInfo, Server } from 'node:net';
import { CrdshiftError, messageOf } from '../../errors.js';

/** Returns the port. With no host it listens on every address, IPv6 included where there is any. */
export async function listen(server: Server, host: string | undefined, port: number, flag: string): Promise<number> {
  try {
    await once(server.listen(port, host), 'listening');
    return (server.address() as AddressInfo).port;
  } catch (cause) {
    throw new CrdshiftError('listen-failed', `cannot listen on port ${port}: ${messageOf(cause)}`, {
      help: `choose another port with ${flag}, or another address with --host`,
      cause,
    });
  }
}
