import { Command } from 'commander';
import { afterEach, expect, it, vi } from 'vitest';
import { attachOptionsFrom } from '../../src/cli/attach-flags.js';
import addServe from '../../src/cli/serve.js';

afterEach(() => void vi.unstubAllEnvs());

function flagsOf(line: string) {
  const command = new Command().exitOverride().configureOutput({ writeErr() {} });
  addServe(command);
  return command
    .action(() => {})
    .parse(line.split(' ').filter(Boolean), { from: 'user' })
    .opts<any>();
}
const parse = (line: string) => attachOptionsFrom(flagsOf(line), ['as.example.com', 'bs.example.com']);

it("attaches all of the config's CRDs to a Service, with a Secret named after it", () => {
  expect(parse('--service hooks/widgets')).toEqual({
    crds: ['as.example.com', 'bs.example.com'],
    takeOver: [],
    target: { service: { namespace: 'hooks', name: 'widgets', port: 443, path: '/convert' } },
    certificate: { from: 'own-secret', name: 'widgets-tls' },
    lifetimes: { certificate: 365 * 86_400_000, authority: 3650 * 86_400_000 },
  });
});

it('needs no Secret for a URL, and adds the path unless the URL has one', () => {
  expect(parse('--url https://localhost:9443')).toMatchObject({
    target: { url: 'https://localhost:9443/convert' },
    certificate: { from: 'memory' },
  });
  expect(parse('--url https://localhost/tunnel --cert-dir certs')).toMatchObject({
    target: { url: 'https://localhost/tunnel' },
    certificate: { from: 'folder', path: 'certs' },
  });
});

it('reads variables', () => {
  vi.stubEnv('CRDSHIFT_SERVICE', 'a/b:8443')
    .stubEnv('CRDSHIFT_CRDS', 'bs.example.com')
    .stubEnv('CRDSHIFT_CA_LIFETIME', '1h30m')
    .stubEnv('CRDSHIFT_CONTEXT', 'staging');
  expect(parse('')).toMatchObject({
    crds: ['bs.example.com'],
    context: 'staging',
    target: { service: { port: 8443 } },
    lifetimes: { authority: 5_400_000 },
  });
});

it("reads variables for serve's own flags too, and lets a flag win", () => {
  vi.stubEnv('CRDSHIFT_MAX_BODY_BYTES', '1Mi')
    .stubEnv('CRDSHIFT_LOG_LEVEL', 'warn')
    .stubEnv('CRDSHIFT_PORT', 'tcp://a');
  expect(flagsOf('--port 1')).toMatchObject({ maxBodyBytes: 1 << 20, logLevel: 'warn', port: 1 });
});

it.each([
  ['', 'either --service or --url'],
  ['--service a/b --url https://localhost', 'either --service or --url'],
  ['--service widgets', 'NAMESPACE/NAME'],
  ['--service a/b:70000', 'NAMESPACE/NAME'],
  ['--url http://localhost', 'only an https URL'],
  ['--url https://localhost/?a', 'only an https URL'],
  ['--service a/b --crds cs.example.com', 'no conversion for cs.example.com'],
  ['--service a/b --take-over cs.example.com', 'not among the CRDs'],
  ['--service a/b --secret ../c', 'not the name of a Kubernetes object'],
  ['--service a/b --secret c --cert-dir d', 'only one place'],
  ['--service a/b --cert-lifetime 90d', 'Write a duration'],
  ['--service a/b --ca-lifetime 5s', 'Write a duration'],
])('refuses "%s"', (line, message) => {
  expect(() => parse(line)).toThrow(message);
});
