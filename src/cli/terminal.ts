import { InvalidArgumentError } from 'commander';

const STYLES = { bold: 1, dim: 2, red: 31, green: 32, yellow: 33 };

/** Colour for stdout: on a terminal or with FORCE_COLOR, and never with NO_COLOR. */
export function paint(style: keyof typeof STYLES, text: string): string {
  const { NO_COLOR, FORCE_COLOR, TERM } = process.env;
  const isWanted = FORCE_COLOR ? !/^(0|false)$/.test(FORCE_COLOR) : process.stdout.isTTY && TERM !== 'dumb';
  return isWanted && !NO_COLOR ? `\x1b[${STYLES[style]}m${text}\x1b[0m` : text;
}

/** Progress on stderr: one line that is redrawn on a terminal, and a line now and then in a log. */
export class StatusLine {
  #said = '';
  #count = '';
  #shownAt = performance.now();

  say(text: string): void {
    if (text === this.#said) return;
    this.end();
    this.#said = text;
    console.error(text);
    this.#shownAt = performance.now();
  }

  count(done: number, total: number | undefined, what = ''): void {
    this.#count = `  ${what && `${what}: `}${done}${total === undefined ? '' : ` of ${total}`} done`;
    if (performance.now() - this.#shownAt < (process.stderr.isTTY ? 100 : 5000)) return;
    this.#shownAt = performance.now();
    process.stderr.write(process.stderr.isTTY ? `\r${this.#count}\x1b[K` : `${this.#count}\n`);
  }

  /** Erases the line, for work that ends with a report of its own. */
  clear(): void {
    if (this.#count && process.stderr.isTTY) process.stderr.write('\r\x1b[K');
    this.#count = '';
  }

  end(): void {
    if (this.#count) process.stderr.write(process.stderr.isTTY ? `\r${this.#count}\x1b[K\n` : `${this.#count}\n`);
    this.#count = '';
  }
}

export function positiveInteger(text: string): number {
  if (/^[1-9]\d{0,8}$/.test(text)) return Number(text);
  throw new InvalidArgumentError('It must be a whole number, 1 or more.');
}
