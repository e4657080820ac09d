import { styleText } from 'node:util';
import { destination, pino, stdTimeFunctions, type Logger } from 'pino';

export const LOG_LEVELS = ['debug', 'info', 'warn', 'error', 'silent'] as const;
export type LogLevel = (typeof LOG_LEVELS)[number];

const COLOURS: Partial<Record<string, 'red' | 'yellow'>> = { error: 'red', warn: 'yellow' };

type Write = (fields: object, message: string) => void;
/** A pino logger, or anything like one. */
export type Log = Readonly<Record<Exclude<LogLevel, 'silent'>, Write>>;

/** JSON lines on stderr, or plain ones if that is a terminal. */
export function createLog(level: LogLevel): Logger {
  const options = {
    level,
    base: null,
    timestamp: stdTimeFunctions.isoTime,
    formatters: { level: (label: string) => ({ level: label }) },
  };
  const terminal = { write: (line: string) => void process.stderr.write(readable(line)) };
  return pino(options, process.stderr.isTTY ? terminal : destination({ dest: 2, sync: true }));
}

function readable(line: string): string {
  const { level, time, msg, ...fields } = JSON.parse(line) as Record<'level' | 'time' | 'msg', string>;
  const paint = (style: 'dim' | 'red' | 'yellow', text: string): string =>
    process.stderr.hasColors() ? styleText(style, text) : text;
  const details = Object.entries(fields).map(([name, value]) => ` ${name}=${JSON.stringify(value)}`);
  const severity = paint(COLOURS[level] ?? 'dim', level.padEnd(5));
  const message = msg.replace(/\p{Cc}/gu, ' ');
  return `${paint('dim', time.slice(11, 19))} ${severity} ${message}${paint('dim', details.join(''))}\n`;
}
