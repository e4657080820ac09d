import { InvalidArgumentError, type Command } from 'commander';
import type { RunningConfig } from '../attach/rollout.js';
import { fingerprintOf } from '../config/fingerprint.js';
import { unloadCompiler } from '../config/jiti.js';
import { findConfig, loadConfig } from '../config/load.js';
import { prepareConversions, type Prepared } from '../config/prepare.js';
import { CrdshiftError } from '../errors.js';
import { DEFAULT_LIMITS } from '../server/review/limits.js';
import { createLog, LOG_LEVELS } from '../server/telemetry/log.js';
import { DEFAULTS, type ServeOptions } from '../server/options.js';
import type { NewConfig } from '../server/reload.js';
import { startServer } from '../server/serve.js';
import { surviveStrayPromises } from '../server/strays.js';
import { addAttachFlags, attachOptionsFrom, type AttachFlags } from './attach-flags.js';
import { withVariables } from './variables.js';

type Flags = Omit<ServeOptions, 'conversions'> &
  AttachFlags & { readonly config?: string; readonly attach?: boolean; readonly dev?: true | string };

export default function (command: Command): void {
  const limit = (name: keyof typeof DEFAULT_LIMITS): string => `(default: ${DEFAULT_LIMITS[name]})`;
  withVariables(command)
    .option('--config <file>', 'the conversions (default: crdshift.config.{ts,mts,js,mjs,yaml})')
    .option('--host <address>', 'the address to listen on (default: all)')
    .option('--port <port>', 'for reviews, over HTTPS', parsePort, DEFAULTS.port)
    .option('--path <path>', 'where reviews are posted', parsePath, DEFAULTS.path)
    .option('--cert-dir <dir>', `holds tls.crt and tls.key, which may change (default: ${DEFAULTS.certDir})`)
    .option('--metrics-port <port>', 'for /healthz, /readyz and /metrics, over HTTP', parsePort, DEFAULTS.metricsPort)
    .option(
      '--client-ca <file>',
      'accept only clients with a certificate from this CA, such as a proxy: the apiserver has none',
    )
    .option('--client-name <name>', 'and with this name')
    .option('--drain-seconds <n>', 'how long to go on serving after SIGTERM', parseNumber, DEFAULTS.drainSeconds)
    .addOption(
      command.createOption('--log-level <level>', 'debug adds a line per review').choices(LOG_LEVELS).default('info'),
    )
    .option('--no-guard', 'serve no admission, and register none')
    .option('--guard-port <port>', 'a second HTTPS port with the same routes, for admission (default: none)', parsePort)
    .option(
      '--dev [manifest]',
      'listen on loopback with a development certificate, print a curl line to try, and reload a changed config',
    )
    .option('--attach', 'point the CRDs at this server, and take their schemas from the cluster')
    .optionsGroup('Limits:')
    .option('--max-body-bytes <n>', 'of one request (default: 128Mi)', parseBytes)
    .option('--max-in-flight-bytes <n>', 'of all requests in progress (default: 144Mi)', parseBytes)
    .option('--max-depth <n>', `how deeply an object may nest ${limit('maxDepth')}`, parseNumber)
    .option('--header-timeout-seconds <n>', `for the headers to arrive ${limit('headerTimeoutSeconds')}`, parseNumber)
    .option('--body-timeout-seconds <n>', `for the body to arrive ${limit('bodyTimeoutSeconds')}`, parseNumber)
    .option(
      '--step-timeout-seconds <n>',
      `fail an object whose step is stuck this long ${limit('stepTimeoutSeconds')}`,
      parseNumber,
    );

  addAttachFlags(command)
    .addHelpText(
      'after',
      `
Examples:
  crdshift serve --dev objects/sample.yaml
  crdshift serve --cert-dir /etc/tls
  crdshift serve --attach --url https://127.0.0.1:9443`,
    )
    .action(run);
}

async function run(given: Flags, command: Command): Promise<void> {
  const dev = isOn(command, 'dev') ? given.dev : undefined;
  const flags = { ...given, attach: isOn(command, 'attach'), dev, guard: !isOn(command, 'no-guard') };
  const stray = (['crds', 'service', 'url', 'takeOver', 'secret', 'existingSecret'] as const).find((key) => flags[key]);
  if (stray && !flags.attach) {
    const flag = command.options.find((option) => option.attributeName() === stray)?.long;
    throw new CrdshiftError('bad-usage', `${flag} has no effect without --attach`, { help: 'add --attach' });
  }

  const configFile = flags.config ?? findConfig();
  // Behind a Service, each replica would reload at another time.
  const reloads = (flags.dev || flags.url) && !flags.service;
  const watcher = reloads ? new (await import('../config/watch.js')).ConfigWatcher(configFile) : undefined;
  const load = async (): Promise<NewConfig> => {
    const prepared = await prepareConversions(await (watcher?.load() ?? loadConfig(configFile)), {
      live: flags.attach,
    });
    const running = flags.attach ? identifyConfig(prepared, configFile, command.parent?.version() ?? '') : undefined;
    return { prepared, running };
  };
  const { prepared, running } = await load();
  if (!watcher) unloadCompiler();
  const attachment = running
    ? {
        ...attachOptionsFrom(flags, [...prepared.conversions.keys()]),
        guard: flags.guard,
        config: running,
      }
    : undefined;
  let showCurl: ((port: number, path: string) => void) | undefined;
  if (flags.dev && !attachment) {
    const { prepareDevelopment } = await import('./development.js');
    showCurl = await prepareDevelopment(prepared.compiled, flags.certDir ?? DEFAULTS.certDir, flags.dev);
  }
  const host = flags.host ?? (flags.dev ? '127.0.0.1' : undefined);
  const log = createLog(flags.logLevel ?? DEFAULTS.logLevel);
  const server = await startServer(prepared, { ...flags, host, log }, attachment);
  surviveStrayPromises(log);
  showCurl?.(server.port, flags.path);

  // Exit explicitly, since a config may have left a timer running.
  process.on('SIGTERM', () => void server.close().then(() => process.exit(0)));
  process.on('SIGINT', () => process.exit(130));

  if (!watcher) return;
  for (;;) {
    await watcher.changed();
    await server.reload(load());
  }
}

function identifyConfig({ conversions }: Prepared, configFile: string, release: string): RunningConfig {
  const fingerprints = new Map<string, string>();
  for (const [name, conversion] of conversions) fingerprints.set(name, fingerprintOf(conversion, configFile));
  return { conversions, fingerprints, release };
}

/** Commander takes a switch as on if its variable is set at all, even to `false`. */
function isOn(command: Command, flag: 'attach' | 'dev' | 'no-guard'): boolean {
  const option = command.options.find((each) => each.name() === flag)!;
  const source = command.getOptionValueSource(option.attributeName());
  return source === 'env' ? !/^(0|false|no|off|)$/i.test(process.env[option.envVar!] ?? '') : source === 'cli';
}

function parseNumber(text: string): number {
  if (/^\d+(\.\d+)?$/.test(text)) return Number(text);
  throw new InvalidArgumentError('Write a number, 0 or more.');
}

function parsePort(text: string): number {
  if (/^\d+$/.test(text) && Number(text) <= 65_535) return Number(text);
  // Kubernetes sets CRDSHIFT_PORT for a Service of that name.
  const hint = text.startsWith('tcp://') ? ' Set enableServiceLinks: false in the pod.' : '';
  throw new InvalidArgumentError(`Write a port from 0 to 65535.${hint}`);
}

function parsePath(text: string): string {
  if (/^\/[-\w.~/]*$/.test(text)) return text;
  throw new InvalidArgumentError('Write a path such as /convert, of letters, digits and - _ . ~ /');
}

function parseBytes(text: string): number {
  const units: Partial<Record<string, number>> = { Ki: 2 ** 10, Mi: 2 ** 20, Gi: 2 ** 30 };
  const [, digits, unit = ''] = /^(\d+)(Ki|Mi|Gi)?$/.exec(text) ?? [];
  if (digits) return Number(digits) * (units[unit] ?? 1);
  throw new InvalidArgumentError('Write a number of bytes, or one with Ki, Mi or Gi.');
}
