import type { Agent } from 'node:http';
import type { RequestOptions } from 'node:https';
import type { Duplex } from 'node:stream';
import { checkServerIdentity, createSecureContext, type PeerCertificate } from 'node:tls';

/**
 * Returns a factory of keep-alive agents that reach a server through a proxy. client-node's agents are not reused
 * between requests, and have the faults that are worked around below.
 * A request's TLS options apply inside the tunnel only: an https:// proxy is verified by Node's own CAs.
 */
export async function loadAgents(proxy: string, server: string, serverName: string | undefined): Promise<() => Agent> {
  const { protocol, hostname } = new URL(server);
  const name = serverName || hostname.replace(/^\[|\]$/g, '');
  const options = {
    keepAlive: true,
    // The SOCKS agent would verify a server that has only an IP address as "localhost".
    checkServerIdentity: (_: string, certificate: PeerCertificate) => checkServerIdentity(name, certificate),
  };
  if (proxy.startsWith('socks')) {
    const { SocksProxyAgent } = await import('socks-proxy-agent');
    // Unless told, it guesses the protocol from the call stack.
    return () => Object.assign(new SocksProxyAgent(proxy, options), { protocol });
  }

  const { HttpProxyAgent, HttpsProxyAgent } = await import('hpagent');
  class Tunnel extends (protocol === 'https:' ? HttpsProxyAgent : HttpProxyAgent) {
    override createConnection(
      request: RequestOptions,
      done?: (error: Error | null, socket: Duplex) => void,
    ): Duplex | null | undefined {
      // hpagent leaves an IPv6 address without brackets, and would throw on a bad key where nothing can catch it.
      const prepared = { ...request, host: hostname, secureContext: createSecureContext(request) };
      return super.createConnection(prepared, done);
    }
  }
  return () => new Tunnel({ ...options, proxy });
}
