import { InvalidArgumentError, type Command, type Option } from 'commander';
import type { AttachOptions } from '../attach/attach.js';
import type { CertificateChoice } from '../attach/sources.js';
import type { Target } from '../attach/target.js';
import { CrdshiftError } from '../errors.js';
import type { ClusterOptions } from '../kube/kubeconfig.js';
import { parseDuration } from '../text/duration.js';
import { addClusterFlags } from './cluster-flags.js';

export interface AttachFlags extends ClusterOptions {
  readonly crds?: readonly string[];
  readonly service?: { readonly namespace: string; readonly name: string; readonly port: number };
  readonly url?: string;
  readonly takeOver?: readonly string[];
  readonly secret?: string;
  readonly existingSecret?: string;
  readonly withInjector?: boolean;
  readonly guardName?: string;
  readonly certLifetime: number;
  readonly caLifetime: number;
  /** `serve` defines these two flags, which also apply without `--attach`. */
  readonly path: string;
  readonly certDir?: string | undefined;
}

const MIN_LIFETIME_MS = 30_000;
const MAX_LIFETIME_MS = 876_000 * 3_600_000;

/** The flags of `serve` that go with `--attach`. */
export function addAttachFlags(command: Command): Command {
  const lifetime = (flags: string, description: string, fallback: string): Option =>
    command.createOption(flags, description).argParser(parseLifetime).default(parseLifetime(fallback), fallback);

  command
    .optionsGroup('With --attach:')
    .option('--crds <names>', 'the CRDs to attach, with commas between (default: all in the config)', parseNames)
    .option('--service <namespace/name[:port]>', 'the Service in front of this server', parseService)
    .option('--url <url>', 'instead of a Service, the URL at which the apiserver reaches this process', parseUrl)
    .option('--take-over <names>', 'the CRDs that may be taken from another webhook', parseNames)
    .option('--secret <name>', 'the Secret to issue certificates into (default: SERVICE-tls)', parseName)
    .option('--existing-secret <name>', 'a Secret whose certificate someone else keeps', parseName)
    .option('--with-injector', "let a CA injector write that Secret's CA to the CRDs too")
    .option('--guard-name <name>', "of the guard's configurations (default: crdshift.NAMESPACE.SERVICE)", parseName)
    .addOption(lifetime('--cert-lifetime <duration>', 'of the certificates that it issues', '8760h'))
    .addOption(lifetime('--ca-lifetime <duration>', 'of the CAs that it issues', '87600h'));
  return addClusterFlags(command);
}

/** `configured` names the CRDs that the config has conversions for. */
export function attachOptionsFrom(flags: AttachFlags, configured: readonly string[]): AttachOptions {
  const { crds = configured, takeOver = [], kubeconfig, context } = flags;
  const unknown = crds.filter((name) => !configured.includes(name));
  if (unknown.length > 0) {
    throw new CrdshiftError('invalid-wiring', `the config has no conversion for ${unknown.join(', ')}`, {
      where: '--crds',
      help: `attaching would break that CRD; the config converts ${configured.join(', ')}`,
    });
  }
  const stray = takeOver.find((name) => !crds.includes(name));
  if (stray) {
    const help = `name any of ${crds.join(', ')}`;
    throw badUsage(`--take-over names ${stray}, which is not among the CRDs to attach`, help);
  }
  if (flags.withInjector && !(flags.existingSecret && flags.service)) {
    throw badUsage('--with-injector needs --existing-secret and --service', 'name the Secret whose CA is injected');
  }
  const lifetimes = { certificate: flags.certLifetime, authority: flags.caLifetime };
  return {
    crds,
    takeOver,
    kubeconfig,
    context,
    lifetimes,
    guardName: flags.guardName,
    target: targetOf(flags),
    certificate: certificateChoiceOf(flags),
  };
}

function targetOf({ service, url, path, withInjector }: AttachFlags): Target {
  if (service && !url) return { service: { ...service, path }, ...(withInjector && { withInjector }) };
  if (!url || service) {
    throw badUsage(
      '--attach needs either --service or --url',
      'in a pod, --service NAMESPACE/NAME; on your machine, --url https://HOST:9443',
    );
  }
  const { origin, pathname } = new URL(url);
  // With a path of its own, the URL may be a tunnel's or a proxy's.
  return { url: origin + (pathname === '/' ? path : pathname) };
}

function certificateChoiceOf({ secret, existingSecret, certDir, service }: AttachFlags): CertificateChoice {
  if ([secret, existingSecret, certDir].filter(Boolean).length > 1) {
    throw badUsage(
      'the certificate can come from only one place',
      'pass one of --secret, --existing-secret and --cert-dir',
    );
  }
  if (certDir) return { from: 'folder', path: certDir };
  if (existingSecret) return { from: 'existing-secret', name: existingSecret };
  const name = secret ?? (service && `${service.name}-tls`);
  return name ? { from: 'own-secret', name } : { from: 'memory' };
}

function parseName(text: string): string {
  if (/^[a-z0-9]([-.a-z0-9]{0,251}[a-z0-9])?$/.test(text)) return text;
  throw new InvalidArgumentError(`"${text}" is not the name of a Kubernetes object.`);
}

export function parseNames(text: string, earlier: readonly string[] = []): string[] {
  return [...new Set([...earlier, ...text.split(',').map((name) => parseName(name.trim()))])];
}

export function parseService(text: string): AttachFlags['service'] {
  const [, namespace, name, port = '443'] = /^([-a-z0-9]{1,63})\/([-a-z0-9]{1,63})(?::([1-9]\d*))?$/.exec(text) ?? [];
  if (namespace && name && Number(port) <= 65_535) return { namespace, name, port: Number(port) };
  throw new InvalidArgumentError('Write NAMESPACE/NAME or NAMESPACE/NAME:PORT.');
}

function parseUrl(text: string): string {
  if (/^https:\/\/[^@?#]+$/.test(text) && URL.canParse(text)) return text;
  throw new InvalidArgumentError('The apiserver takes only an https URL with no user, query or fragment.');
}

/** Parses a Go duration, as cert-manager does, to milliseconds. */
function parseLifetime(text: string): number {
  const total = Number(parseDuration(text) ?? 0n) / 1e6;
  if (total >= MIN_LIFETIME_MS && total <= MAX_LIFETIME_MS) return total;
  throw new InvalidArgumentError('Write a duration from 30s to 876000h, such as 2160h or 1h30m.');
}

function badUsage(message: string, help: string): CrdshiftError {
  return new CrdshiftError('bad-usage', message, { help });
}
